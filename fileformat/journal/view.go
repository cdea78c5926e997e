package journal

import (
	"context"
	"errors"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// ErrChanged says that files were deleted during a listing, which must be made again.
var ErrChanged = pushdown.Errorf(pushdown.Aborted, "it keeps being overwritten while its files are listed; run the query again")

// View is a table's state at one entry. Take it before listing the table's files
// and confirm it afterwards: the listing less what it hides is then the table.
type View struct {
	journal Journal
	head    head
	// state is the head, or the commit that its leader has made for it.
	state entry
	// identity tells a local folder from a later one of the same name.
	identity   string
	unfinished bool
	hidden     map[string]File // by path in the store
}

// View reads the last entry. An earlier view, if not nil, shortens the search.
func (j Journal) View(ctx context.Context, earlier *View) (_ *View, err error) {
	v := &View{journal: j, hidden: map[string]File{}}
	if earlier != nil {
		v.head = earlier.head
	}
	if v.identity, err = j.identity(ctx); err != nil {
		return nil, err
	}
	for stale := true; stale; {
		if v.head, err = j.last(ctx, v.head); err != nil {
			return nil, err
		}
		v.state, err = j.decided(ctx, v.head)
		if stale = false; err == nil && v.state.Leader != nil { // which may have been dropped since it decided
			stale, err = j.has(ctx, j.entryPath(v.head.number+1))
		}
		if err != nil {
			return nil, err
		}
	}
	// Once they are deleted, another tool may use the names of removed files.
	if v.unfinished, err = j.unfinished(ctx, v.state); v.unfinished || v.state.Step != committed {
		v.hide(v.state.knownIn(v.identity, v.state.unwanted()))
	}
	return v, err
}

func (j Journal) identity(ctx context.Context) (string, error) {
	if !j.store.Local() {
		return "", nil
	}
	folder, _, err := j.store.Probe(ctx, j.folder)
	return folder.Version, err
}

// unfinished reports whether an entry's unwanted files may still be there, or its followers be waiting.
func (j Journal) unfinished(ctx context.Context, at entry) (bool, error) {
	if len(at.unwanted())+len(at.Followers) == 0 && (at.Operation.keepsTable() || at.Operation == Create) || at.Writer == "" {
		return false, nil
	}
	return j.has(ctx, j.marker(at.Writer))
}

func (v *View) hide(files []File) {
	for _, file := range files {
		v.hidden[v.journal.pathOf(file)] = file
	}
}

// Confirm hides the files that were added since the view was taken. It returns
// [ErrChanged] if any may have been deleted.
func (v *View) Confirm(ctx context.Context) error {
	last, err := v.journal.last(ctx, v.head)
	if err == nil {
		err = v.journal.between(ctx, v.head, last, func(later entry) error {
			if later.Step == prepared {
				v.hide(later.Added)
			}
			if later.Step == committed && len(later.Removed) > 0 {
				return ErrChanged
			}
			return nil
		})
	}
	if err == nil {
		err = v.checkNotErased(ctx)
	}
	if errors.Is(err, errErased) {
		return ErrChanged
	}
	return err
}

// checkNotErased fails if the table was dropped and its journal deleted.
func (v *View) checkNotErased(ctx context.Context) error {
	holds, err := v.journal.holds(ctx, v.head)
	if err == nil && v.head.number == 0 {
		var identity string
		identity, err = v.journal.identity(ctx)
		holds = identity == v.identity
	}
	if err == nil && !holds {
		return errErased
	}
	return err
}

// Current reports whether the view is still of the last entry. It is false in doubt, so
// that a new listing reports the cause.
func (v *View) Current(ctx context.Context) bool {
	if v.state.Leader != nil {
		if now, err := v.journal.decided(ctx, v.head); err != nil || now.Step == committed {
			return false
		}
	}
	newer, err := v.journal.has(ctx, v.journal.entryPath(v.head.number+1))
	return !newer && err == nil && v.checkNotErased(ctx) == nil
}

// Folder is the table's.
func (v *View) Folder() string { return v.journal.folder }

// Empty reports that the journal has no entry.
func (v *View) Empty() bool { return v.head.number == 0 }

// Same reports whether two views are of one entry.
func (v *View) Same(other *View) bool {
	return v.head.number == other.head.number && v.head.version == other.head.version && v.identity == other.identity &&
		v.state.Step == other.state.Step
}

// shows reports whether a commit is the one that the view is of.
func (v *View) shows(commit entry) bool {
	return v.state.Step == committed && v.state.Writer == commit.Writer
}

// Hides reports whether a listed file is no part of the table.
func (v *View) Hides(file storage.Object) bool {
	hidden, ok := v.hidden[file.Path]
	return ok && hidden.is(file)
}

// Table returns what the journal records of the table, or nil.
func (v *View) Table() *Table { return v.state.Table }

// Absent reports that the table is dropped, or not created yet.
func (v *View) Absent() bool { return v.state.Absent }

// Unfinished reports that hidden files may be in the table's folder.
func (v *View) Unfinished() bool { return v.unfinished }
