package follow

import (
	"context"
	"maps"
	"path"
	"slices"

	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// A commit that only merges files brings no new row. If the stream knows none of those
// files it reads the result. Otherwise it passes over that, and reads those that it lacks.

// mergedFile says that a known file's rows are now in another.
type mergedFile struct{ Key, Into pathKey }

// byFolder cuts a compaction into one for each folder, if it moved no row out of one. The
// stream's table may have only some of those folders.
func byFolder(whole tableformat.Commit) []tableformat.Commit {
	var parts []tableformat.Commit
	known := map[string]int{}
	partOf := func(name string) *tableformat.Commit {
		at, ok := known[path.Dir(name)]
		if !ok {
			at, parts = len(parts), append(parts, tableformat.Commit{SameRows: true})
			known[path.Dir(name)] = at
		}
		return &parts[at]
	}
	for _, name := range whole.Added {
		part := partOf(name)
		part.Added = append(part.Added, name)
	}
	for _, name := range whole.Removed {
		part := partOf(name)
		part.Removed = append(part.Removed, name)
	}
	for _, file := range whole.Retired {
		part := partOf(file.Path)
		part.Retired = append(part.Retired, file)
	}
	isOneWay := func(part tableformat.Commit) bool { return part.Added == nil || part.Removed == nil }
	if whole.Retired == nil || slices.ContainsFunc(parts, isOneWay) { // another tool's may move rows anywhere
		return []tableformat.Commit{whole}
	}
	return parts
}

func (h *history) merge(ctx context.Context, whole tableformat.Commit) error {
	for _, compaction := range byFolder(whole) {
		if slices.ContainsFunc(compaction.Removed, h.knows) {
			if err := h.recall(ctx, compaction); err != nil {
				return err
			}
			continue
		}
		isNew := !slices.ContainsFunc(compaction.Removed, func(name string) bool { return !h.appended[name] })
		for _, name := range compaction.Added {
			h.appended[name] = isNew
		}
	}
	return nil
}

// recall reads the unseen files of a compaction in place of its result.
func (h *history) recall(ctx context.Context, compaction tableformat.Commit) error {
	retired := map[string]storage.Object{}
	for _, file := range compaction.Retired {
		retired[file.Path] = file
		if same, err := h.isAsFound(ctx, file); err != nil {
			return err
		} else if !same {
			cause := dataLoss("file %q changed after the stream had found it, and was then merged by OPTIMIZE", file.Path)
			if err := h.doubt(cause, maybeNew, compaction.Added); err != nil || h.options.Repeat {
				return err
			}
		}
	}
	needed := slices.DeleteFunc(slices.Clone(compaction.Removed), func(name string) bool {
		if h.knows(name) {
			return len(retired) == 0 || !h.isPending(name)
		}
		return len(retired) > 0 && !h.covers(name)
	})
	found, err := parallel.Map(ctx, h.store.Workers(), needed, func(name string) (storage.Entry, error) {
		if file, ok := retired[name]; ok {
			return h.findRetired(ctx, file)
		}
		return h.findRetained(ctx, name, compaction)
	})
	if err != nil {
		return err
	}
	if lost := slices.IndexFunc(found, func(file storage.Entry) bool { return file.Path == "" }); lost >= 0 {
		cause := dataLoss("file %q was compacted with others and deleted before the stream read it", needed[lost])
		if err := h.doubt(cause, surelyNew, compaction.Added); err != nil || h.options.Repeat {
			return err
		}
	}
	for _, file := range found {
		if file.Path != "" && !h.knows(file.Path) {
			h.settled[file.Path], h.recalled = true, append(h.recalled, file)
			h.versions[file.Path] = file.Version
		}
	}
	h.pass(compaction.Added...)
	for _, file := range compaction.Retired {
		if len(compaction.Added) > 0 {
			h.merged = append(h.merged, mergedFile{keyOf(file.Path), keyOf(compaction.Added[0])})
		}
	}
	return nil
}

// covers is false for a file that the paths or globs of the stream's table leave out.
func (s *stream) covers(file string) bool {
	options := s.table.Options
	return !options.Defines() || slices.ContainsFunc(options.Locations(), func(given string) bool {
		name, err := s.store.Relative(given)
		return err == nil && listing.Covers(name, file)
	})
}

// isAsFound is false for a retired file that only has the name of a known one. Tools that
// number their files use a name again as soon as it is free.
func (h *history) isAsFound(ctx context.Context, file storage.Object) (bool, error) {
	if version, isRecalled := h.versions[file.Path]; isRecalled {
		return version == file.Version, nil
	}
	known, seen := h.seen[keyOf(file.Path)]
	if !seen || known.Size < 0 || known.Version == digest(file.Version) {
		return true, nil
	}
	kept, err := h.findRetired(ctx, file)
	if kept.Path == "" {
		return false, err
	}
	return h.holds(ctx, kept.Object, known)
}

// findRetained gives no path for a file that is gone.
func (h *history) findRetained(ctx context.Context, name string, compaction tableformat.Commit) (storage.Entry, error) {
	stored, err := h.store.Stat(ctx, name)
	if err == nil && slices.Contains(compaction.Retained, name) {
		return tableformat.LoggedFile(name, stored.Size, stored.Modified), nil
	} else if pushdown.CodeOf(err) == pushdown.NotFound {
		err = nil
	}
	return storage.Entry{}, err
}

// findRetired gives no path for a file that has expired. One is moved only after its commit,
// so it is looked for in its old place first.
func (s *stream) findRetired(ctx context.Context, file storage.Object) (storage.Entry, error) {
	now, err := s.store.Stat(ctx, file.Path)
	kept, found := now.Object, err == nil && now.Version == file.Version
	if !found && (err == nil || pushdown.CodeOf(err) == pushdown.NotFound) {
		kept, found, err = s.store.Retired(ctx, file)
	}
	if !found {
		return storage.Entry{}, err
	}
	file.Modified, file.Changed = kept.Modified, 0
	return storage.Entry{Object: file, Name: path.Base(file.Path)}, nil
}

// addMerged counts a merged file as present while its result is. Rows of it that come
// again are then duplicates, and no sign of another tool's compaction.
func (p presence) addMerged(logged map[pathKey]pathKey, more []mergedFile) {
	into := make(map[pathKey]pathKey, len(logged))
	maps.Copy(into, logged)
	for _, file := range more {
		into[file.Key] = file.Into
	}
	var find func(key pathKey) string
	find = func(key pathKey) string {
		if next, ok := into[key]; ok && p[key] == "" {
			delete(into, key)
			p[key] = find(next)
		}
		return p[key]
	}
	for key := range into {
		find(key)
	}
}
