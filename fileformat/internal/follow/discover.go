package follow

import (
	"cmp"
	"context"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// checkedEnds is how much of each end of a file with a footer goes into its checksum.
// The footer describes the rest.
const checkedEnds = 1 << 20

// discover lists the table, and logs the files that are new and complete.
func (s *stream) discover(ctx context.Context) error {
	s.excused, s.skipped, s.waiting = &excused{}, nil, nil
	snapshot, files, err := s.look(ctx)
	if pushdown.CodeOf(err) == pushdown.NotFound {
		return s.explainAbsence(ctx, err)
	} else if err != nil {
		return err
	}
	listed := snapshot.Manifest()
	s.skipped = listed.Skipped
	var fresh, altered, unsampled []storage.Entry
	for _, file := range files {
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
	s.last.open = slices.Concat(fresh, altered, unsampled)
	if s.location != s.here && len(s.seen) > 0 && len(fresh) == len(listed.Files) {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"it is no longer where the stream read it, and has none of the files read so far; restore its location, or create the stream anew")
	}
	if err := s.record(s.sampleHeads(ctx, affordable(unsampled)), s.location, s.commits); err != nil {
		return err
	}
	var next change
	again, err := s.checkAltered(ctx, listed.Format, altered, &next)
	if err != nil {
		return err
	}
	found := history{stream: s, reached: s.commits}
	// A DELETE may bring no file, and only the gateway's own journal tells of it.
	if len(fresh) > 0 || listed.Log == nil && (s.followed == nil || !snapshot.Same(s.followed)) {
		if fresh, err = found.sift(ctx, snapshot, fresh); err != nil {
			return err
		}
	}
	fresh = append(fresh, again...)
	takes := len(fresh) > 0 || len(s.copies) > 0 && time.Now().Unix() >= s.last.copiesDue
	if takes {
		if err := s.take(ctx, listed, fresh, &found, &next); err != nil {
			return err
		}
	}
	if err := s.report(); err != nil {
		return err
	}
	if next.seen = append(next.seen, s.excused.reported...); !found.isTaken(next) {
		return s.record(next, s.here, s.commits)
	}
	next.seen, next.merged = append(next.seen, found.passed...), found.merged
	if err := s.record(next, s.here, found.reached); err != nil {
		return err
	}
	if s.followed, s.promised = snapshot, found.ahead; takes {
		s.last.copiesDue = s.firstExpiry()
	} else {
		s.last.present = nil
	}
	return nil
}

// take adds to a change the new files that are to be read, oldest first. Those that
// a commit appended are new whatever they hold.
func (s *stream) take(ctx context.Context, listed *tableformat.Manifest, fresh []storage.Entry, commits *history, next *change) error {
	appended := commits.appended
	slices.SortFunc(fresh, func(a, b storage.Entry) int {
		return cmp.Or(a.Modified.Compare(b.Modified), strings.Compare(a.Path, b.Path))
	})
	admitted, err := parallel.Map(ctx, s.store.Workers(), fresh, func(file storage.Entry) (*discovered, error) { return s.admit(ctx, listed.Format, file) })
	if err != nil {
		return err
	}
	for i, file := range fresh {
		if admitted[i] == nil {
			s.waiting = append(s.waiting, tableformat.Skipped{Path: file.Path, Reason: "it is incomplete or unreadable"})
		}
	}
	present := s.presence(listed, commits)
	if err := s.followRenames(fresh, admitted, present); err != nil {
		return err
	}
	var suspects, trusted []storage.Entry
	for i, file := range fresh {
		switch {
		case admitted[i] == nil, listed.Log != nil:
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
			s.waiting = append(s.waiting, tableformat.Skipped{Path: name, Reason: "it repeats files that a compaction may be about to delete"})
		}
	}
	for _, file := range trusted {
		if key := keyOf(file.Path); found.files[key] == nil && file.Changed != 0 {
			next.fingerprints = append(next.fingerprints, fingerprint{Key: key, Changed: file.Changed})
		}
	}
	return nil
}

func (s *stream) hasSamples() bool {
	return slices.ContainsFunc(s.fingerprints, func(file fingerprint) bool { return len(file.Sample) > 0 })
}

// lacksSample is false for the files of a table whose log tells of rewrites.
func (s *stream) lacksSample(key pathKey, file storage.Entry) bool {
	return file.Err == nil && !tableformat.IsLogged(file.Object) && !s.fingerprint(key).Sampled
}

// explainAbsence returns nil if a table that is not found has only had its files
// deleted, so that others may come.
func (s *stream) explainAbsence(ctx context.Context, cause error) error {
	gone := pushdown.Errorf(pushdown.NotFound, "its folder or file has gone; restore it, or drop the stream: %w", cause)
	folder, paths := s.table.Tracker.At.Path, s.table.Options.Locations()
	if s.location != s.here || len(paths) > 1 || len(paths) == 1 && folder != "" {
		return gone
	}
	if len(paths) == 1 {
		folder, _ = s.store.Relative(paths[0]) // the listing got past this
		if at := strings.IndexAny(folder, "*?[{"); at >= 0 {
			folder = path.Dir(folder[:at] + "*")
		}
	}
	if _, err := s.store.List(ctx, folder); err == nil {
		return nil
	}
	if _, err := s.store.List(ctx, storage.Root); err == nil && !s.store.Local() {
		return pushdown.Vanished{Cause: gone} // a bucket has no empty folders
	}
	return gone
}

// admit describes a new file, or returns nil if it must wait or is passed over.
func (s *stream) admit(ctx context.Context, of *format.Format, file storage.Entry) (_ *discovered, err error) {
	found, ready := discoveredOf(file.Object), false
	switch {
	case file.Err != nil && filestore.ModifiedWithin(file.Object, filestore.LinePatience): // it may be about to get its name
	case file.Err != nil:
		err = s.unreadable(file.Object, file.Err, "mend or remove it")
	case tableformat.IsLogged(file.Object):
		read, err := s.store.Footer(ctx, of, file.Object, nil)
		if err == nil {
			found.Rows = read.Rows()
		} else if code := pushdown.CodeOf(err); code != pushdown.DataLoss && code != pushdown.FailedPrecondition {
			return nil, err
		}
		return &found, nil // it is committed, so a fault is for its batch to report
	case filestore.HasFooters(of):
		found.Rows, ready, err = s.countRows(ctx, of, file.Object)
	case file.Size > 0: // an empty file has no rows yet
		var unfinished bool
		unfinished, err = s.store.IsUnfinished(ctx, of, file.Object)
		ready = !unfinished
	}
	if err == nil && ready && s.store.Local() {
		found.Content, err = s.checksum(ctx, file.Object)
	}
	switch {
	case err != nil && !s.store.HasMoved(ctx, file.Object):
		return nil, err
	case err != nil || !ready:
		return nil, nil //nolint:nilnil // a file that waits is no error
	}
	return &found, nil
}

// countRows reports a file as ready once it has its footer.
func (s *stream) countRows(ctx context.Context, of *format.Format, file storage.Object) (rows int64, ready bool, err error) {
	damage, known := s.damaged.Get(file.Key())
	if !known {
		var read *filestore.Footer
		if read, damage = s.store.Footer(ctx, of, file, nil); damage == nil {
			return read.Rows(), true, nil
		} else if pushdown.CodeOf(damage) != pushdown.DataLoss {
			return 0, false, damage
		}
		s.damaged.Put(file.Key(), damage, 0)
	}
	if filestore.ModifiedWithin(file, filestore.WriterPatience) {
		return 0, false, nil
	}
	if writing, err := s.store.HasWriter(ctx, file); writing || err != nil {
		return 0, false, err
	}
	return 0, false, s.unreadable(file, dataLoss("%w, and nothing has written to it for %.0f minutes", damage, filestore.WriterPatience.Minutes()), "replace or remove it")
}

// checkAltered fails for a seen file whose content is not what it was, or returns
// it if it is to be read again.
func (s *stream) checkAltered(ctx context.Context, of *format.Format, files []storage.Entry, next *change) (again []storage.Entry, err error) {
	const waits, settled, repeats = 0, 1, 2
	var firstLooks sync.Map // the identities of files that a commit had the stream pass over
	outcomes, err := parallel.Map(ctx, s.store.Workers(), files, func(file storage.Entry) (_ int, err error) {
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
		case err != nil && s.store.HasMoved(ctx, file.Object):
			return waits, nil
		case err != nil:
			return waits, err
		case file.Size < known.Size && s.mayBeReturning(ctx, of, file.Object):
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
			known, latest := s.seen[key], s.fingerprint(key)
			if first, ok := firstLooks.Load(file.Path); ok {
				known = first.(identity)
			}
			known.Version, latest.Changed = digest(file.Version), file.Changed
			next.seen, next.fingerprints = append(next.seen, seenFile{key, known}), append(next.fingerprints, latest)
		}
	}
	return again, nil
}

func (s *stream) identify(ctx context.Context, file storage.Object) (_ identity, err error) {
	found := discoveredOf(file)
	if s.store.Local() && !tableformat.IsLogged(file) {
		found.Content, err = s.checksum(ctx, file)
	}
	return found.identity(), err
}

// mayBeReturning reports whether a file that shrank may be on its way back, as
// when it is copied over with the same content.
func (s *stream) mayBeReturning(ctx context.Context, of *format.Format, file storage.Object) bool {
	if writing, _ := s.store.HasWriter(ctx, file); writing || s.store.HasMoved(ctx, file) {
		return true
	}
	if !filestore.ModifiedWithin(file, filestore.LinePatience) {
		return false
	}
	if filestore.HasFooters(of) {
		_, err := s.store.Footer(ctx, of, file, nil)
		return err != nil
	}
	unfinished, _ := s.store.IsUnfinished(ctx, of, file)
	return unfinished || file.Size == 0
}

// isUntouched reports whether a file is sure to be as it was, without a look inside.
func (s *stream) isUntouched(key pathKey, file storage.Object, known identity) bool {
	changed := s.fingerprint(key).Changed
	return digest(file.Version) == known.Version && (changed == 0 || changed == file.Changed)
}

// holds reports whether a file still has the content that was discovered.
func (s *stream) holds(ctx context.Context, file storage.Object, known identity) (bool, error) {
	switch {
	case file.Size != known.Size:
		return false, nil
	case s.isUntouched(keyOf(file.Path), file, known), tableformat.IsLogged(file):
		return true, nil
	case known.Content == 0:
		return false, nil
	}
	sum, err := s.checksum(ctx, file)
	return err == nil && sum == known.Content, err
}

// checksum tells a local file that was touched or copied from one that was rewritten.
func (s *stream) checksum(ctx context.Context, file storage.Object) (sum uint64, err error) {
	err = s.store.Read(ctx, storage.Entry{Object: file}, func(content io.ReaderAt) error {
		spans := [][2]int64{{0, file.Size}}
		if filestore.HasFooters(listing.FormatByName(file.Path)) && file.Size > 2*checkedEnds {
			spans = [][2]int64{{0, checkedEnds}, {file.Size - checkedEnds, file.Size}}
		}
		high, low := crc32.NewIEEE(), crc32.New(crc32.MakeTable(crc32.Castagnoli))
		buffer := make([]byte, min(file.Size+1, 32<<10))
		for _, span := range spans {
			for at := span[0]; at < span[1]; at += checkedEnds {
				_, err := io.CopyBuffer(io.MultiWriter(high, low), io.NewSectionReader(content, at, min(checkedEnds, span[1]-at)), buffer)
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
		moved := s.fingerprint(old)
		moved.Key, moved.Changed = keyOf(fresh[i].Path), fresh[i].Changed
		next.seen, next.fingerprints = append(next.seen, seenFile{moved.Key, file.identity()}), append(next.fingerprints, moved)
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
