package fileformat

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// filesPartition is the one partition of a file table's offsets. It counts the
// files in the order that they were discovered.
const filesPartition = "files"

// stream reads a table's files as they come.
type stream struct {
	ledger
	source *Source
	// table is the last snapshot that served a batch.
	table *table
	// lister lists past the cache, and is no one else's.
	lister  *tracker
	here    uint64 // as a ledger's location
	options pushdown.StreamOptions
	excused *excused
	// skipped and waiting are the files that the last listing left unread.
	skipped []Skipped
	waiting []Skipped
	// damaged has the waiting Parquet files, so that no version is read twice.
	damaged *cache[fileVersion, error]
	// sampled spares a file that waits, or stops the stream, from being read at each listing.
	sampled *cache[fileVersion, *sampledFile]
}

var _ pushdown.Streamer = (*table)(nil)

// OpenStream implements [pushdown.Streamer].
func (t *table) OpenStream(_ context.Context, options pushdown.StreamOptions) (pushdown.Stream, error) {
	shared := t.tracker
	source := shared.source
	s := &stream{
		ledger: ledger{log: options.Log, committed: options.Committed[filesPartition]}, source: source, table: t, options: options,
		lister:  newTracker(source, shared.at, shared.options),
		here:    digest(fmt.Sprintf("%q %q %q %q", source.roots[0], shared.at.path, shared.options.paths, shared.options.partitions)) | 1,
		damaged: newCache[fileVersion, error](source.options.CacheBytes / 16),
		sampled: newCache[fileVersion, *sampledFile](source.options.CacheBytes / 16),
	}
	if err := s.load(); err != nil {
		return nil, err
	}
	if _, before := source.streamed.LoadOrStore(shared.key, true); !before && t.isText() {
		s.shared().distrust.Store(true) // its sample may hold an unfinished file
		s.shared().snapshots.expire()
	}
	return s, nil
}

// shared returns the tracker that queries of the table use.
func (s *stream) shared() *tracker {
	known := s.table.tracker
	return s.source.tables.obtain(known.key, func() *tracker { return known })
}

func (s *stream) named(err error) error {
	if err == nil {
		return nil
	}
	return inTable(s.table.Name().Table, err)
}

func offsetOf(files int64) pushdown.Offset { return pushdown.Offset{filesPartition: files} }

func (s *stream) Initial(context.Context) (pushdown.Offset, error) { return offsetOf(s.committed), nil }

func (s *stream) Latest(ctx context.Context) (pushdown.Offset, error) {
	if workers := s.source.background.ctx.Value(workersKey{}); workers != nil {
		ctx = context.WithValue(ctx, workersKey{}, workers)
	}
	if err := s.load(); err != nil {
		return nil, err
	}
	before := s.end()
	err := s.discover(ctx)
	if s.end() > before {
		s.shared().snapshots.expire() // the batch is bound to the table's columns, which its files may change
	}
	if err != nil && !errors.As(err, new(pushdown.Vanished)) {
		return nil, s.named(err)
	}
	return offsetOf(s.end()), s.named(err)
}

func (s *stream) Cut(_ context.Context, start, end pushdown.Offset, ration pushdown.Ration) (pushdown.Offset, error) {
	if ration.Rows > 0 && s.table.format != formatParquet {
		return nil, pushdown.Errorf(pushdown.InvalidArgument,
			"max_rows cannot bound the batches of table %q, as a %s file does not say how many rows it has; use max_files",
			s.table.Name().Table, s.table.format)
	}
	files, err := s.between(start[filesPartition], end[filesPartition])
	if err != nil {
		return nil, err
	}
	var taken, rows int64
	for _, file := range files {
		if rows += file.Rows; taken > 0 && (taken == ration.Files || ration.Rows > 0 && rows > ration.Rows) {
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
	files, err := inParallel(ctx, logged, func(file discovered) (storage.Entry, error) { return s.locate(ctx, file) })
	if err != nil {
		return nil, s.named(err)
	}
	files = slices.DeleteFunc(files, func(file storage.Entry) bool { return file.Path == "" })
	slices.SortFunc(files, func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
	whole, err := s.snapshotFor(ctx, files)
	if err != nil {
		return nil, s.named(err)
	}
	s.table = whole
	batch, err := whole.only(files)
	if err != nil {
		return nil, s.named(err)
	}
	if err := s.report(); err != nil {
		return nil, err
	}
	unsampled := slices.DeleteFunc(slices.Clone(files), func(file storage.Entry) bool { return !s.lacksSample(keyOf(file.Path), file) })
	return batch, s.record(change{traces: s.sampleHeads(ctx, unsampled)}, s.location, s.commits)
}

// locate finds a discovered file as it is now. One that is passed over has no path.
func (s *stream) locate(ctx context.Context, file discovered) (storage.Entry, error) {
	object := file.object()
	now, err := s.source.store.Stat(ctx, object.Path)
	same, how := false, pushdown.Public("changed")
	switch {
	case pushdown.CodeOf(err) == pushdown.NotFound:
		how, err = "was removed", nil
	case err != nil || now.Folder || now.Err != nil:
	case strings.HasPrefix(object.Version, loggedVersion):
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
	return storage.Entry{}, s.lost(file.object(), dataLoss("file %q %s before its batch was committed", object.Path, how),
		"restore it, or if its rows have moved to another file, go on with on_data_loss = 'repeat', which reads that")
}

// snapshotFor returns a snapshot whose columns allow for some files.
func (s *stream) snapshotFor(ctx context.Context, files []storage.Entry) (*table, error) {
	shared := s.shared()
	whole, err := shared.current(ctx)
	if err == nil && !whole.lists(files) {
		shared.snapshots.expire()
		whole, err = shared.current(ctx)
	}
	if err != nil && len(files) == 0 && ctx.Err() == nil {
		return s.table, nil // with every file deleted, the columns are the last known
	}
	if err == nil && whole.outgrownBy(ctx, files) {
		shared.snapshots.expire()
		return shared.current(ctx)
	}
	return whole, err
}

func (t *table) lists(files []storage.Entry) bool {
	return !slices.ContainsFunc(files, func(file storage.Entry) bool {
		at, found := slices.BinarySearchFunc(t.listing.files, file.Path, func(listed storage.Entry, path string) int {
			return strings.Compare(listed.Path, path)
		})
		_, unfinished := t.unfinished[file.Path]
		return !found || unfinished || t.listing.files[at].Version != file.Version
	})
}

// outgrownBy has the next snapshot sample those files that a sampled schema lacks
// columns of. Any other fault of theirs fails the scan that meets it.
func (t *table) outgrownBy(ctx context.Context, files []storage.Entry) bool {
	if t.merged == nil || t.schemaNote == "" {
		return false
	}
	misfits, _ := inParallel(ctx, files, func(file storage.Entry) (bool, error) {
		read, err := t.tracker.source.footer(ctx, file.Object, nil)
		return err == nil && t.checkFit(file.Path, read) != nil, nil
	})
	return slices.Contains(misfits, true)
}

// only returns a table of some files, in order of path, with this one's columns.
func (t *table) only(files []storage.Entry) (*table, error) {
	batch := &table{
		whole: t, tracker: t.tracker, options: t.options, format: t.format, text: t.text, logged: t.logged, listing: t.listing,
		layout: t.layout, schema: t.schema, keys: t.keys, sample: t.sample, merged: t.merged, schemaNote: t.schemaNote,
	}
	batch.listing.files = files
	return batch, batch.placePartitions(batch.groupFiles())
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
		warnings = append(warnings, "skipped "+describeSkipped(s.skipped))
	}
	if len(s.waiting) > 0 {
		warnings = append(warnings, "waiting for "+describeSkipped(s.waiting))
	}
	return warnings
}

func (s *stream) Close() error { return nil }
