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
	h.reached, h.settled, h.appended = tableformat.Positions{}, map[string]bool{}, map[string]bool{}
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
		if commit.SameRows && slices.ContainsFunc(commit.Removed, h.knows) {
			err = h.recall(ctx, commit)
		} else {
			err = h.replace(commit.Added, commit.Removed)
		}
	}
	fresh = slices.DeleteFunc(fresh, func(file storage.Entry) bool { return removed[file.Path] || h.settled[file.Path] })
	return append(fresh, h.recalled...), err
}

func (h *history) knows(name string) bool {
	_, seen := h.seen[keyOf(name)]
	return seen || h.settled[name]
}

func (h *history) pass(names ...string) {
	for _, name := range names {
		if !h.knows(name) {
			h.settled[name], h.passed = true, append(h.passed, seenFile{keyOf(name), identity{Size: -1}})
		}
	}
}

// replace judges a commit that may have changed rows.
func (h *history) replace(added, removed []string) error {
	old := slices.IndexFunc(removed, h.knows)
	unseen := slices.IndexFunc(added, func(name string) bool { return !h.knows(name) })
	if old < 0 || unseen < 0 {
		return nil
	}
	rows, pending := maybeNew, h.pending()
	if slices.ContainsFunc(removed, func(name string) bool { return !h.knows(name) || pending[keyOf(name)] }) {
		rows = surelyNew
	}
	return h.doubt(dataLoss("a commit replaced file %q, which the stream had found, with file %q", removed[old], added[unseen]), rows, added)
}

// doubt judges files that may hold rows which were read already.
func (h *history) doubt(cause error, rows novelty, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), h.knows)
	if !h.options.Repeat {
		h.pass(names...)
	}
	return h.rewritten(cause, rows, names...)
}

// recall reads the unseen files of a compaction in place of its result.
func (h *history) recall(ctx context.Context, compaction tableformat.Commit) error {
	var recalled []storage.Entry
	var deleted string
	for _, name := range compaction.Removed {
		if h.knows(name) {
			continue
		}
		stored, err := h.store.Stat(ctx, name)
		if err != nil && pushdown.CodeOf(err) != pushdown.NotFound {
			return err
		}
		if err == nil && slices.Contains(compaction.Retained, name) {
			recalled = append(recalled, tableformat.LoggedFile(name, stored.Size, stored.Modified))
		} else {
			deleted = name
		}
	}
	if deleted != "" {
		cause := dataLoss("file %q was compacted with others and deleted before the stream read it", deleted)
		if err := h.doubt(cause, surelyNew, compaction.Added); err != nil || h.options.Repeat {
			return err
		}
	}
	for _, file := range recalled {
		h.settled[file.Path], h.recalled = true, append(h.recalled, file)
	}
	h.pass(compaction.Added...)
	return nil
}
