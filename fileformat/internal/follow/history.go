package follow

import (
	"context"
	"maps"
	"slices"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// history follows the commits that brought a listing's new files. One that
// replaces files which the stream has seen may bring their rows again.
type history struct {
	*stream
	reached tableformat.Positions
	passed  []seenFile
	// settled are the paths that count as seen from here on.
	settled map[string]bool
	// appended are the paths whose rows a commit says are new.
	appended map[string]bool
	// recalled are files that left the table before they were discovered, but
	// whose rows are to be had nowhere else.
	recalled []storage.Entry
	versions map[string]string // of those, by path
	merged   []mergedFile
	// ahead are the appended paths that came after the listing.
	ahead       []string
	uncommitted map[pathKey]bool // once it is needed
}

// sift returns the files to read, of those that are not seen yet.
func (h *history) sift(ctx context.Context, snapshot tableformat.Snapshot, fresh []storage.Entry) ([]storage.Entry, error) {
	log, ok := snapshot.(tableformat.History)
	if !ok {
		return fresh, nil
	}
	changes, err := log.Changes(ctx, h.reached, len(h.seen) > 0)
	if err != nil {
		return nil, err
	}
	h.reached, h.settled, h.appended, h.versions = tableformat.Positions{}, map[string]bool{}, map[string]bool{}, map[string]string{}
	for _, name := range h.promised {
		h.appended[name] = true
	}
	maps.Copy(h.reached, h.commits)
	maps.Copy(h.reached, changes.Reached)
	if changes.Gap != nil {
		var names []string
		for _, file := range fresh {
			names = append(names, file.Path)
		}
		err = h.doubt(dataLoss("%w, so file %q may hold rows that were read already", changes.Gap, names[0]), surelyNew, names)
	}
	removed := map[string]bool{} // the listing may be older than the last commits
	for i := 0; err == nil && i < len(changes.Commits); i++ {
		commit := changes.Commits[i]
		for _, name := range commit.Removed {
			removed[name] = true
		}
		for _, name := range commit.Added {
			removed[name], h.appended[name] = false, commit.NewRows
		}
		switch {
		case commit.SameRows:
			err = h.merge(ctx, commit)
		case commit.Edited:
			err = h.edit(commit)
		default:
			err = h.replace(nil, commit)
		}
	}
	for name, isRemoved := range removed {
		if _, listed := snapshot.Manifest().Find(name); h.appended[name] && !isRemoved && !listed {
			h.ahead = append(h.ahead, name)
		}
	}
	fresh = slices.DeleteFunc(fresh, func(file storage.Entry) bool { return removed[file.Path] || h.settled[file.Path] })
	return append(fresh, h.recalled...), err
}

// isTaken reports whether a change has every recalled file. Until one does, the same
// commits must be followed again, as no listing will show the others.
func (h *history) isTaken(next change) bool {
	taken := map[pathKey]bool{}
	for _, file := range next.files {
		taken[keyOf(file.Object().Path)] = true
	}
	for _, file := range next.seen {
		taken[file.Key] = true
	}
	return !slices.ContainsFunc(h.recalled, func(file storage.Entry) bool {
		_, seen := h.seen[keyOf(file.Path)]
		return !seen && !taken[keyOf(file.Path)]
	})
}

func (h *history) knows(name string) bool {
	_, seen := h.seen[keyOf(name)]
	return seen || h.settled[name]
}

func (h *history) isPending(name string) bool {
	if h.uncommitted == nil {
		h.uncommitted = h.pending()
	}
	return h.uncommitted[keyOf(name)]
}

func (h *history) pass(names ...string) {
	for _, name := range names {
		if !h.knows(name) {
			h.settled[name], h.passed = true, append(h.passed, seenFile{keyOf(name), identity{Size: -1}})
		}
	}
}

// replace judges a commit that may have changed rows. It finds a cause if it is given none.
func (h *history) replace(cause error, commit tableformat.Commit) error {
	old := slices.IndexFunc(commit.Removed, h.knows)
	unseen := slices.IndexFunc(commit.Added, func(name string) bool { return !h.knows(name) })
	if old < 0 || unseen < 0 {
		return nil
	}
	if cause == nil {
		cause = dataLoss("a commit replaced file %q, which the stream had found, with file %q", commit.Removed[old], commit.Added[unseen])
	}
	rows := maybeNew
	if slices.ContainsFunc(commit.Removed, func(name string) bool { return !h.knows(name) || h.isPending(name) }) {
		rows = surelyNew
	}
	return h.doubt(cause, rows, commit.Added)
}

// doubt judges files that may hold rows which were read already.
func (h *history) doubt(cause error, rows novelty, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), h.knows)
	if !h.options.Repeat {
		h.pass(names...)
	}
	return h.rewritten(cause, rows, names...)
}

// edit judges a commit that updated or deleted rows.
func (h *history) edit(commit tableformat.Commit) error {
	known := slices.IndexFunc(commit.Removed, h.knows)
	// Before its first listing, or where it has part of a table, the rows may be none of the stream's.
	if len(commit.Removed) == 0 || known < 0 && (h.location != h.here || h.table.Options.Defines()) {
		return nil
	}
	cause := dataLoss("rows of file %q were updated or deleted, and a stream gives only new rows", commit.Removed[max(known, 0)])
	switch {
	case known >= 0 && len(commit.Added) > 0:
		return h.replace(cause, commit)
	case !h.options.SkipLost:
		return dataLoss("%w. To go on with the table as it now is, set on_data_loss = 'repeat'", cause)
	}
	h.excuse(pushdown.Loss{Reason: cause.Error()})
	return nil
}
