package fileformat

import (
	"cmp"
	"context"
	"hash/crc32"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// checkedEnds is how much of each end of a Parquet file goes into its checksum.
// The footer describes the rest.
const checkedEnds = 1 << 20

// discover lists the table, and logs the files that are new and complete.
func (s *stream) discover(ctx context.Context) error {
	s.excused, s.skipped, s.waiting = &excused{}, nil, nil
	listed, err := s.lister.list(ctx)
	if pushdown.CodeOf(err) == pushdown.NotFound {
		return s.explainAbsence(ctx, err)
	} else if err != nil {
		return err
	}
	s.lister.latest = &table{listing: listed} // which shortens the next search of its logs
	s.skipped = listed.skipped
	var fresh, altered, unsampled []storage.Entry
	for _, file := range listed.files {
		key := keyOf(file.Path)
		switch known, ok := s.seen[key]; {
		case !ok:
			fresh = append(fresh, file)
		case file.Err == nil && !s.isUntouched(key, file.Object, known):
			altered = append(altered, file)
		case s.lacksSample(key, file):
			unsampled = append(unsampled, file)
		}
	}
	if s.location != s.here && len(s.seen) > 0 && len(fresh) == len(listed.files) {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"it is no longer where the stream read it, and has none of the files read so far; restore its location, or create the stream anew")
	}
	if err := s.record(change{traces: s.sampleHeads(ctx, affordable(unsampled))}, s.location, s.commits); err != nil {
		return err
	}
	var next change
	again, err := s.checkAltered(ctx, listed.format, altered, &next)
	if err != nil {
		return err
	}
	found := history{stream: s, marks: s.commits}
	if len(fresh) > 0 {
		if fresh, err = found.sift(ctx, listed, fresh); err != nil {
			return err
		}
	}
	if fresh = append(fresh, again...); len(fresh)+len(s.copies) > 0 {
		if err := s.take(ctx, listed, fresh, found.appended, &next); err != nil {
			return err
		}
	}
	if err := s.report(); err != nil {
		return err
	}
	next.seen = slices.Concat(next.seen, found.passed, s.excused.reported)
	return s.record(next, s.here, found.marks)
}

// take adds to a change the new files that are to be read, oldest first. Those that
// a commit appended are new whatever they hold.
func (s *stream) take(ctx context.Context, listed listing, fresh []storage.Entry, appended map[string]bool, next *change) error {
	slices.SortFunc(fresh, func(a, b storage.Entry) int {
		return cmp.Or(a.Modified.Compare(b.Modified), strings.Compare(a.Path, b.Path))
	})
	admitted, err := inParallel(ctx, fresh, func(file storage.Entry) (*discovered, error) { return s.admit(ctx, listed.format, file) })
	if err != nil {
		return err
	}
	for i, file := range fresh {
		if admitted[i] == nil {
			s.waiting = append(s.waiting, Skipped{file.Path, "it is incomplete or unreadable"})
		}
	}
	present := presenceOf(listed.files)
	if err := s.followRenames(fresh, admitted, present); err != nil {
		return err
	}
	var suspects, trusted []storage.Entry
	for i, file := range fresh {
		switch {
		case admitted[i] == nil, listed.delta != nil:
		case appended[file.Path] || !s.hasSamples():
			trusted = append(trusted, file)
		default:
			suspects = append(suspects, file)
		}
	}
	searched, err := s.sample(ctx, suspects, true)
	if err != nil {
		return err
	}
	found := s.newArrivals(present)
	for i, file := range suspects {
		found.left[file.Path] = searched[i] == nil
	}
	heads, _ := s.sample(ctx, affordable(trusted), false) // as in sampleHeads
	sampled := slices.DeleteFunc(slices.Concat(searched, heads), func(file *sampledFile) bool { return file == nil })
	if err := found.judge(sampled, appended, next); err != nil {
		return err
	}
	for i, file := range admitted {
		switch name := fresh[i].Path; {
		case file == nil:
		case found.passed[name]:
			next.seen = append(next.seen, seenFile{keyOf(name), file.identity()})
		case !found.left[name]:
			next.files = append(next.files, *file)
		case found.files[keyOf(name)] != nil:
			s.waiting = append(s.waiting, Skipped{name, "it repeats files that a compaction may be about to delete"})
		}
	}
	for _, file := range trusted {
		if key := keyOf(file.Path); found.files[key] == nil && file.Changed != 0 {
			next.traces = append(next.traces, trace{Key: key, Changed: file.Changed})
		}
	}
	return nil
}

func (s *stream) hasSamples() bool {
	return slices.ContainsFunc(s.traces, func(file trace) bool { return file.Sample[0] != 0 })
}

// lacksSample is false for the files of a Delta table, whose log tells of rewrites.
func (s *stream) lacksSample(key pathKey, file storage.Entry) bool {
	return file.Err == nil && !strings.HasPrefix(file.Version, loggedVersion) && !s.trace(key).Sampled
}

// explainAbsence returns nil if a table that is not found has only had its files
// deleted, so that others may come.
func (s *stream) explainAbsence(ctx context.Context, cause error) error {
	gone := pushdown.Errorf(pushdown.NotFound, "its folder or file has gone; restore it, or drop the stream: %w", cause)
	folder, paths := s.lister.at.path, slices.AppendSeq(slices.Clone(s.lister.options.paths), maps.Values(s.lister.options.partitions))
	if s.location != s.here || len(paths) > 1 || len(paths) == 1 && folder != "" {
		return gone
	}
	if len(paths) == 1 {
		folder, _ = s.source.roots.relative(paths[0]) // the listing got past this
		if at := strings.IndexAny(folder, "*?[{"); at >= 0 {
			folder = path.Dir(folder[:at] + "*")
		}
	}
	if _, err := s.source.store.List(ctx, folder); err == nil {
		return nil
	}
	if _, err := s.source.store.List(ctx, storage.Root); err == nil && s.source.connections != nil {
		return pushdown.Vanished{Cause: gone} // a bucket has no empty folders
	}
	return gone
}

// admit describes a new file, or returns nil if it must wait or is passed over.
func (s *stream) admit(ctx context.Context, format string, file storage.Entry) (_ *discovered, err error) {
	found, ready := discoveredOf(file.Object), false
	switch {
	case file.Err != nil && modifiedWithin(file.Object, linePatience): // it may be about to get its name
	case file.Err != nil:
		err = s.unreadable(file.Object, file.Err, "mend or remove it")
	case strings.HasPrefix(file.Version, loggedVersion):
		read, err := s.source.footer(ctx, file.Object, nil)
		if err == nil {
			found.Rows = read.rows()
		} else if code := pushdown.CodeOf(err); code != pushdown.DataLoss && code != pushdown.FailedPrecondition {
			return nil, err
		}
		return &found, nil // it is committed, so a fault is for its batch to report
	case format == formatParquet:
		found.Rows, ready, err = s.countRows(ctx, file.Object)
	case file.Size > 0: // an empty file has no rows yet
		var unfinished bool
		unfinished, err = s.source.isUnfinished(ctx, format, file.Object)
		ready = !unfinished
	}
	if err == nil && ready && s.source.connections == nil {
		found.Content, err = s.checksum(ctx, file.Object)
	}
	switch {
	case err != nil && !s.source.hasMoved(ctx, file.Object):
		return nil, err
	case err != nil || !ready:
		return nil, nil //nolint:nilnil // a file that waits is no error
	}
	return &found, nil
}

func (f *footer) rows() (rows int64) {
	for _, group := range f.groups {
		rows += group.Rows
	}
	return rows
}

// countRows reports a Parquet file as ready once it has its footer.
func (s *stream) countRows(ctx context.Context, file storage.Object) (rows int64, ready bool, err error) {
	damage, known := s.damaged.get(versionOf(file))
	if !known {
		var read *footer
		if read, damage = s.source.footer(ctx, file, nil); damage == nil {
			return read.rows(), true, nil
		} else if pushdown.CodeOf(damage) != pushdown.DataLoss {
			return 0, false, damage
		}
		s.damaged.put(versionOf(file), damage, 0)
	}
	if modifiedWithin(file, writerPatience) {
		return 0, false, nil
	}
	if writing, err := s.source.hasWriter(ctx, file); writing || err != nil {
		return 0, false, err
	}
	return 0, false, s.unreadable(file, dataLoss("%w, and nothing has written to it for %.0f minutes", damage, writerPatience.Minutes()), "replace or remove it")
}

// checkAltered fails for a seen file whose content is not what it was, or returns
// it if it is to be read again.
func (s *stream) checkAltered(ctx context.Context, format string, files []storage.Entry, next *change) (again []storage.Entry, err error) {
	const waits, settled, repeats = 0, 1, 2
	var firstLooks sync.Map // the identities of files that a commit had the stream pass over
	outcomes, err := inParallel(ctx, files, func(file storage.Entry) (_ int, err error) {
		known, same := s.seen[keyOf(file.Path)], false
		if known.Size < 0 {
			known, err = s.identify(ctx, file.Object)
			firstLooks.Store(file.Path, known)
			same = err == nil
		} else {
			same, err = s.holds(ctx, file.Object, known)
		}
		switch {
		case same:
			return settled, nil
		case err != nil && s.source.hasMoved(ctx, file.Object):
			return waits, nil
		case err != nil:
			return waits, err
		case file.Size < known.Size && s.mayBeReturning(ctx, format, file.Object):
			return waits, nil
		}
		cause := dataLoss("file %q changed after the stream had found it, and new rows belong in a new file", file.Path)
		if err := s.rewritten(cause, maybeNew, versionName(file.Object)); err != nil || !s.options.Repeat {
			return settled, err
		}
		return repeats, nil
	})
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		switch key := keyOf(file.Path); outcomes[i] {
		case repeats:
			again = append(again, file)
		case settled: // so that this version is not looked at again
			known, traced := s.seen[key], s.trace(key)
			if first, ok := firstLooks.Load(file.Path); ok {
				known = first.(identity)
			}
			known.Version, traced.Changed = digest(file.Version), file.Changed
			next.seen, next.traces = append(next.seen, seenFile{key, known}), append(next.traces, traced)
		}
	}
	return again, nil
}

func (s *stream) identify(ctx context.Context, file storage.Object) (_ identity, err error) {
	found := discoveredOf(file)
	if s.source.connections == nil && !strings.HasPrefix(file.Version, loggedVersion) {
		found.Content, err = s.checksum(ctx, file)
	}
	return found.identity(), err
}

// mayBeReturning reports whether a file that shrank may be on its way back, as
// when it is copied over with the same content.
func (s *stream) mayBeReturning(ctx context.Context, format string, file storage.Object) bool {
	if writing, _ := s.source.hasWriter(ctx, file); writing || s.source.hasMoved(ctx, file) {
		return true
	}
	if !modifiedWithin(file, linePatience) {
		return false
	}
	if format == formatParquet {
		_, err := s.source.footer(ctx, file, nil)
		return err != nil
	}
	unfinished, _ := s.source.isUnfinished(ctx, format, file)
	return unfinished || file.Size == 0
}

// isUntouched reports whether a file is sure to be as it was, without a look inside.
func (s *stream) isUntouched(key pathKey, file storage.Object, known identity) bool {
	changed := s.trace(key).Changed
	return digest(file.Version) == known.Version && (changed == 0 || changed == file.Changed)
}

// holds reports whether a file still has the content that was discovered.
func (s *stream) holds(ctx context.Context, file storage.Object, known identity) (bool, error) {
	switch {
	case file.Size != known.Size:
		return false, nil
	case s.isUntouched(keyOf(file.Path), file, known), strings.HasPrefix(file.Version, loggedVersion):
		return true, nil
	case known.Content == 0:
		return false, nil
	}
	sum, err := s.checksum(ctx, file)
	return err == nil && sum == known.Content, err
}

// checksum tells a local file that was touched or copied from one that was rewritten.
func (s *stream) checksum(ctx context.Context, file storage.Object) (sum uint64, err error) {
	err = s.source.lend(ctx, storage.Entry{Object: file}, func(content io.ReaderAt) error {
		spans := [][2]int64{{0, file.Size}}
		if formatByName(file.Path) == formatParquet && file.Size > 2*checkedEnds {
			spans = [][2]int64{{0, checkedEnds}, {file.Size - checkedEnds, file.Size}}
		}
		high, low := crc32.NewIEEE(), crc32.New(crc32.MakeTable(crc32.Castagnoli))
		for _, span := range spans {
			for at := span[0]; at < span[1]; at += checkedEnds {
				_, err := io.Copy(io.MultiWriter(high, low), io.NewSectionReader(content, at, min(checkedEnds, span[1]-at)))
				if err = cmp.Or(err, ctx.Err()); err != nil {
					return err
				}
			}
		}
		sum = uint64(high.Sum32())<<32 | uint64(low.Sum32()) | 1
		return nil
	})
	return sum, err
}

// followRenames logs the local files that are seen ones under a new name: the same
// inode, time and content, and nothing left at the old path. It takes them out of admitted.
func (s *stream) followRenames(fresh []storage.Entry, admitted []*discovered, present presence) error {
	var next change
	renamed := map[pathKey]pathKey{}
	for i, file := range admitted {
		if file == nil || file.Content == 0 {
			continue
		}
		old, familiar := s.identities[file.identity()]
		if _, taken := renamed[old]; !familiar || taken || present[old] != "" && s.seen[old] == file.identity() {
			continue
		}
		moved := s.trace(old)
		moved.Key, moved.Changed = keyOf(fresh[i].Path), fresh[i].Changed
		next.seen, next.traces = append(next.seen, seenFile{moved.Key, file.identity()}), append(next.traces, moved)
		renamed[old], admitted[i] = moved.Key, nil
	}
	for _, known := range s.copies {
		moved := known
		if moved.Of, moved.In = cmp.Or(renamed[known.Of], known.Of), cmp.Or(renamed[known.In], known.In); moved != known {
			next.copies = append(next.copies, duplicate{sampledRow: known.sampledRow}, moved)
		}
	}
	return s.record(next, s.location, s.commits)
}
