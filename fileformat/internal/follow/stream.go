package follow

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/scan"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/cache"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// filesPartition is the one partition of a file table's offsets. It counts the
// files in the order that they were discovered.
const filesPartition = "files"

// stream reads a table's files as they come.
type stream struct {
	sourceLog
	store *filestore.Store
	// table is the last version that served a batch.
	table   *table.Table
	listing *table.Listing
	last    lastLook
	// activeAt is when the table was last found to have changed.
	activeAt time.Time
	// followed is the last listing whose commits were all judged, and promised are the
	// files that later ones had appended by then.
	followed tableformat.Snapshot
	promised []string
	here     uint64 // as the log's location
	options  pushdown.StreamOptions
	excused  *excused
	// skipped and waiting are the files that the last listing left unread.
	skipped, waiting []tableformat.Skipped
	// damaged has the waiting files that lack their footer, so that no version is read twice.
	damaged *cache.Cache[storage.Key, error]
	// sampled spares a file that waits, or stops the stream, from being read at each listing.
	sampled *cache.Cache[storage.Key, *sampledFile]
}

var _ pushdown.Resting = (*stream)(nil)

// Open returns a stream of a table's files. Each of its two caches takes up to cacheBytes.
func Open(t *table.Table, options pushdown.StreamOptions, cacheBytes int64) (pushdown.Stream, error) {
	s := &stream{
		sourceLog: sourceLog{log: options.Log, committed: options.Committed[filesPartition]}, store: t.Store, table: t, options: options,
		here:    digest(fmt.Sprintf("%q %q %q %q", t.Store.Roots[0], t.Tracker.At.Path, t.Options.Paths, t.Options.Partitions)) | 1,
		listing: t.Tracker.Shared().Listing(), activeAt: time.Now(),
		damaged: cache.New[storage.Key, error](cacheBytes),
		sampled: cache.New[storage.Key, *sampledFile](cacheBytes),
	}
	if err := s.load(); err != nil {
		return nil, err
	}
	t.MarkStreamed()
	return s, nil
}

func (s *stream) named(err error) error { return table.Fault(s.table.Name().Table, err) }

func offsetOf(files int64) pushdown.Offset { return pushdown.Offset{filesPartition: files} }

func (s *stream) Initial(context.Context) (pushdown.Offset, error) { return offsetOf(s.committed), nil }

func (s *stream) Latest(ctx context.Context) (pushdown.Offset, error) {
	if err := s.load(); err != nil {
		return nil, err
	}
	before := s.end()
	err := s.discover(ctx)
	if err != nil { // of which the listing may be the cause
		s.listing.Expire()
		s.last = lastLook{}
	}
	if s.end() > before { // the batch is bound to the table's columns, which its files may change
		if s.activeAt = time.Now(); s.store.Local() {
			_, _ = s.table.Tracker.Shared().Current(ctx) // the batch reports a failure
		} else {
			s.table.Tracker.Shared().Expire()
		}
	}
	if err != nil && !errors.As(err, new(pushdown.Vanished)) {
		return nil, s.named(err)
	}
	return offsetOf(s.end()), s.named(err)
}

func (s *stream) Cut(_ context.Context, start, end pushdown.Offset, limit pushdown.ReadLimit) (pushdown.Offset, error) {
	if limit.Rows > 0 && !s.table.HasFooters() {
		return nil, pushdown.Errorf(pushdown.InvalidArgument,
			"max_rows cannot bound the batches of table %q, as a %s file does not say how many rows it has; use max_files",
			s.table.Name().Table, s.table.Format.Name)
	}
	files, err := s.between(start[filesPartition], end[filesPartition])
	if err != nil {
		return nil, err
	}
	var taken, rows int64
	for _, file := range files {
		if rows += file.Rows; taken > 0 && (taken == limit.Files || limit.Rows > 0 && rows > limit.Rows) {
			break
		}
		taken++
	}
	return offsetOf(start[filesPartition] + taken), nil
}

func (s *stream) Between(ctx context.Context, start, end pushdown.Offset) (pushdown.Table, error) {
	logged, err := s.between(start[filesPartition], end[filesPartition])
	if err != nil {
		return nil, err
	}
	s.excused = &excused{}
	files, err := parallel.Map(ctx, s.store.Workers(), logged, func(file discovered) (storage.Entry, error) { return s.locate(ctx, file) })
	if err != nil {
		return nil, s.named(err)
	}
	files = slices.DeleteFunc(files, func(file storage.Entry) bool { return file.Path == "" })
	slices.SortFunc(files, func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
	whole, err := s.tableFor(ctx, files)
	if err != nil {
		return nil, s.named(err)
	}
	s.table = whole
	batch, err := whole.Only(files)
	if err != nil {
		return nil, s.named(err)
	}
	if err := s.report(); err != nil {
		return nil, err
	}
	unsampled := slices.DeleteFunc(slices.Clone(files), func(file storage.Entry) bool { return !s.lacksSample(keyOf(file.Path), file) })
	return scan.Table{Table: batch}, s.record(s.sampleHeads(ctx, unsampled), s.location, s.commits)
}

// locate finds a discovered file as it is now. One that is passed over has no path.
func (s *stream) locate(ctx context.Context, file discovered) (storage.Entry, error) {
	object := file.Object()
	now, err := s.store.Stat(ctx, object.Path)
	same, how := false, pushdown.Public("changed")
	switch {
	case pushdown.CodeOf(err) == pushdown.NotFound:
		how, err = "was removed", nil
	case err != nil || now.Folder || now.Err != nil:
	case tableformat.IsLogged(object):
		same = now.Size == object.Size
	default:
		same, err = s.holds(ctx, now.Object, file.identity())
		object.Version, object.Changed = now.Version, now.Changed
	}
	switch {
	case err != nil:
		return storage.Entry{}, err
	case same:
		return storage.Entry{Object: object, Name: path.Base(object.Path)}, nil
	}
	if retired, err := s.findRetired(ctx, file.Object()); err != nil || retired.Path != "" {
		return retired, err
	}
	if _, merged := s.merged[keyOf(object.Path)]; merged {
		return storage.Entry{}, s.lost(file.Object(), dataLoss("file %q was merged by OPTIMIZE, and deleted before its batch was committed", object.Path),
			"to lose no row, create the stream anew")
	}
	return storage.Entry{}, s.lost(file.Object(), dataLoss("file %q %s before its batch was committed", object.Path, how),
		"restore it, or if its rows have moved to another file, go on with on_data_loss = 'repeat', which reads that")
}

// tableFor returns a version of the table whose columns allow for some files.
func (s *stream) tableFor(ctx context.Context, files []storage.Entry) (*table.Table, error) {
	whole, err := s.table.Tracker.Shared().Covering(ctx, files)
	if err != nil && len(files) == 0 && ctx.Err() == nil {
		return s.table, nil // with every file deleted, the columns are the last known
	}
	return whole, err
}

func (s *stream) Commit(_ context.Context, offset pushdown.Offset) error {
	at := offset[filesPartition]
	if _, err := s.between(at, at); err != nil {
		return err
	}
	return s.commit(at)
}

// Warnings implements [pushdown.Warner].
func (s *stream) Warnings() (warnings []string) {
	if len(s.skipped) > 0 {
		warnings = append(warnings, "skipped "+tableformat.DescribeSkipped(s.skipped))
	}
	if len(s.waiting) > 0 {
		warnings = append(warnings, "waiting for "+tableformat.DescribeSkipped(s.waiting))
	}
	return warnings
}

func (s *stream) Close() error { return nil }
