package fileformat

import (
	"cmp"
	"context"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// checkedEnds is how much of each end of a Parquet file goes into its checksum.
// The footer describes the rest.
const checkedEnds = 1 << 20

// discover lists the table, and logs the files that are new and complete.
func (s *stream) discover(ctx context.Context) error {
	listed, err := s.lister.list(ctx)
	if pushdown.CodeOf(err) == pushdown.NotFound && s.isEmptied(ctx) {
		return nil
	} else if err != nil {
		return err
	}
	s.lister.latest = &table{listing: listed} // which shortens the next search of its logs
	var fresh, altered []storage.Entry
	for _, file := range listed.files {
		switch known, ok := s.seen[keyOf(file.Path)]; {
		case !ok:
			fresh = append(fresh, file)
		case file.Err == nil && known.Size >= 0 && known.Version != digest(file.Version):
			altered = append(altered, file)
		}
	}
	if s.location != s.here && len(s.seen) > 0 && len(fresh) == len(listed.files) {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"it is no longer where the stream read it, and has none of the files read so far; restore its location, or create the stream anew")
	}
	if err := s.checkAltered(ctx, listed.format, altered); err != nil {
		return err
	}
	found := history{stream: s, marks: s.commits}
	if len(fresh) > 0 {
		if fresh, err = found.sift(ctx, listed, fresh); err != nil {
			return err
		}
	}
	files, err := inParallel(ctx, fresh, func(file storage.Entry) (*discovered, error) { return s.admit(ctx, listed.format, file) })
	if err != nil {
		return err
	}
	order := make([]int, 0, len(files))
	for i, file := range files {
		if file != nil {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(fresh[a].Modified.Compare(fresh[b].Modified), strings.Compare(fresh[a].Path, fresh[b].Path))
	})
	admitted := make([]discovered, len(order))
	for i, at := range order {
		admitted[i] = *files[at]
	}
	admitted, renamed := s.withoutRenamed(listed, admitted)
	return s.record(admitted, append(found.passed, renamed...), s.here, found.marks)
}

// isEmptied reports whether a path that is not found only means that the table's
// files were deleted, so that others may come.
func (s *stream) isEmptied(ctx context.Context) bool {
	paths := len(s.lister.options.paths) + len(s.lister.options.partitions)
	if s.location != s.here || paths > 1 || paths == 1 && s.lister.at.path != "" {
		return false
	}
	_, err := s.source.store.List(ctx, storage.Root)
	return err == nil
}

// admit describes a new file, or returns nil if it must wait or is passed over.
func (s *stream) admit(ctx context.Context, format string, file storage.Entry) (_ *discovered, err error) {
	found, ready := discoveredOf(file.Object), false
	switch {
	case file.Err != nil && modifiedWithin(file.Object, linePatience): // it may be about to get its name
	case file.Err != nil:
		err = s.lost("%w; remove the file", file.Err)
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
	if s.skipLost || modifiedWithin(file, writerPatience) {
		return 0, false, nil
	}
	if writing, err := s.source.hasWriter(ctx, file); writing || err != nil {
		return 0, false, err
	}
	return 0, false, s.lost("%w; nothing has written to it for %.0f minutes, so replace or remove it", damage, writerPatience.Minutes())
}

// checkAltered fails for a seen file whose content is not what it was.
func (s *stream) checkAltered(ctx context.Context, format string, files []storage.Entry) error {
	settled, err := inParallel(ctx, files, func(file storage.Entry) (bool, error) {
		known := s.seen[keyOf(file.Path)]
		same, err := s.holds(ctx, file.Object, known)
		switch {
		case same || err == nil && s.skipLost:
			return true, nil
		case err != nil && s.source.hasMoved(ctx, file.Object):
			return false, nil
		case err != nil:
			return false, err
		case file.Size < known.Size && s.mayBeReturning(ctx, format, file.Object):
			return false, nil
		}
		return false, s.lost("file %q changed after the stream had found it, and a file is read only once; restore it and put new rows in a new file", file.Path)
	})
	for i := range settled {
		if key := keyOf(files[i].Path); settled[i] { // so that this version is not read again
			known := s.seen[key]
			known.Version = digest(files[i].Version)
			s.remember(key, known)
		}
	}
	return err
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

// holds reports whether a file still has the content that was discovered.
func (s *stream) holds(ctx context.Context, file storage.Object, known identity) (bool, error) {
	switch {
	case file.Size != known.Size:
		return false, nil
	case digest(file.Version) == known.Version, strings.HasPrefix(file.Version, loggedVersion):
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

// withoutRenamed sets apart the local files that are seen ones under a new name:
// the same inode, time and content, and nothing left at the old path.
func (s *stream) withoutRenamed(listed listing, files []discovered) (fresh []discovered, renamed []seenFile) {
	familiar := func(file discovered) bool { return file.Content != 0 && s.identities[file.identity()] }
	if !slices.ContainsFunc(files, familiar) {
		return files, nil
	}
	inPlace := map[identity]bool{}
	for _, file := range listed.files {
		inPlace[s.seen[keyOf(file.Path)]] = true
	}
	for _, file := range files {
		if familiar(file) && !inPlace[file.identity()] {
			renamed = append(renamed, seenFile{keyOf(file.object().Path), file.identity()})
		} else {
			fresh = append(fresh, file)
		}
	}
	return fresh, renamed
}
