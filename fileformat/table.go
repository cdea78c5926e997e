package fileformat

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/text"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// tracker follows one table as its files change.
type tracker struct {
	source    *Source
	at        location
	snapshots *refreshed[*table]
	latest    *table // used by one load at a time

	mu     sync.Mutex
	wanted map[string]bool // files that the schema's sample must include
}

// table is a snapshot of a table's files.
type table struct {
	tracker *tracker
	options *tableOptions
	// format is that of the data files, so it is Parquet for a Delta table.
	format string
	text   *text.Layout // nil for Parquet
	// logged is what a table's log says of its files, by path.
	logged map[string]*loggedFile

	listing    listing
	bytes      int64
	layout     partitioning.Layout
	partitions []partition
	blocks     [][]pushdown.Bounds // of each partition column, for each block of partitions
	schema     *arrow.Schema
	keys       []string // the partition columns as the schema spells them
	sample     []sampled
	wanted     int      // how many files the tracker wanted in the sample
	fitting    sync.Map // the shapes of files known to fit the schema
}

// loggedFile is a file's statistics from a log.
type loggedFile struct {
	rows int64 // negative if unknown
	// bounds have the table's types, and are only for pruning.
	bounds func(pushdown.Path) pushdown.Bounds
}

// partition is the files beneath one set of key=value folders.
type partition struct {
	name   string
	values []pushdown.Value
	files  []storage.Entry
}

func newTracker(source *Source, at location) *tracker {
	t := &tracker{source: source, at: at, wanted: map[string]bool{}}
	t.snapshots = newRefreshed(source.background, source.options.Refresh, t.load)
	return t
}

func (t *tracker) addToSample(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wanted[path] = true
}

func (t *tracker) load(ctx context.Context) (*table, error) {
	listed, err := t.source.listTable(ctx, t.at)
	if err != nil {
		return nil, err
	}
	if len(listed.files) == 0 {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "%q holds no Parquet files, so its columns are not known", t.at.path)
	}
	t.mu.Lock()
	wanted := maps.Clone(t.wanted)
	t.mu.Unlock()
	// The order of paths keeps each partition's files together.
	slices.SortFunc(listed.files, func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
	if t.latest != nil && t.latest.wanted == len(wanted) && t.latest.listing.sameFiles(listed) {
		return t.latest, nil
	}
	next := &table{tracker: t, options: &tableOptions{}, format: formatParquet, listing: listed, wanted: len(wanted), layout: partitioning.Layout{Base: t.at.path}}
	if err := next.findPartitions(); err != nil {
		return nil, err
	}
	if err := next.findSchema(ctx, wanted, t.latest); err != nil {
		return nil, err
	}
	t.latest = next
	t.source.tables.put(t.at, t, int64(len(listed.files)+len(next.partitions)+len(next.sample))*entryBytes)
	return next, nil
}

func (t *table) findPartitions() (err error) {
	files := t.listing.files
	var firsts []string
	for start, end := 0, 0; start < len(files); start = end {
		name := t.layout.Partition(files[start].Path)
		for end = start; end < len(files) && t.layout.Partition(files[end].Path) == name; end++ {
			t.bytes += files[end].Size
		}
		t.partitions = append(t.partitions, partition{name: name, files: files[start:end]})
		firsts = append(firsts, files[start].Path)
	}
	if t.layout, err = partitioning.Discover(t.layout.Base, firsts); err != nil {
		return err
	}
	for i, first := range firsts {
		if t.partitions[i].values, err = t.layout.Values(first); err != nil {
			return err
		}
	}
	slices.SortStableFunc(t.partitions, func(a, b partition) int { return slices.CompareFunc(a.values, b.values, nullsLast) })
	for block := range slices.Chunk(t.partitions, blockPartitions) {
		t.blocks = append(t.blocks, boundsOfBlock(block))
	}
	return nil
}

func nullsLast(a, b pushdown.Value) int {
	switch {
	case a.Null == b.Null:
		return a.Compare(b)
	case a.Null:
		return 1
	}
	return -1
}

func (t *table) findSchema(ctx context.Context, wanted map[string]bool, previous *table) (err error) {
	source, files := t.tracker.source, t.listing.files
	var earlier []sampled
	if previous != nil {
		earlier = previous.sample
	}
	sample := chooseSample(files, source.options.SchemaFiles, wanted)
	if t.sample, err = source.readSample(ctx, sample, files, earlier); err != nil {
		return err
	}
	fields, err := mergeSample(t.sample, t.layout)
	if err != nil {
		return err
	}
	t.schema = arrow.NewSchema(fields, nil)
	for _, column := range t.layout.Columns {
		t.keys = append(t.keys, fields[indexOf(fields, column.Name)].Name)
	}
	if previous == nil && len(sample) < len(files) {
		source.options.Log.Info().Str("table", path.Join(t.Name().Schema, t.Name().Table)).
			Int("files", len(files)).Int("sampled", len(sample)).Msg("schema merged from a sample of the files")
	}
	return nil
}

func (t *table) Name() pushdown.TableName { return t.tracker.at.name }
func (t *table) Schema() *arrow.Schema    { return t.schema }

func (t *table) Scan() pushdown.Scan {
	return &scan{table: t, source: t.tracker.source, schema: t.schema, kept: &keptPartitions{}}
}

// keyOf returns which partition column a path names, or -1.
func (t *table) keyOf(column pushdown.Path) int { return slices.Index(t.keys, column[0]) }

// size guesses the whole table's rows and row groups from the schema's sample.
func (t *table) size() (rows, rowGroups float64) {
	var bytes float64
	for _, file := range t.sample {
		rows, rowGroups, bytes = rows+float64(file.rows), rowGroups+float64(file.rowGroups), bytes+float64(file.Size)
	}
	return rows * (float64(t.bytes) / bytes), rowGroups * float64(len(t.listing.files)) / float64(len(t.sample))
}

// failed reports a problem with one of the table's files. The listing may be
// what is wrong, so the next query makes a new one.
func (t *table) failed(ctx context.Context, err error) error {
	if code := pushdown.CodeOf(err); ctx.Err() == nil && code != pushdown.ResourceExhausted {
		t.tracker.snapshots.expire()
	}
	return err
}
