package fileformat

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/rs/zerolog"

	"flightgate/fileformat/text"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// tracker follows one table as its files change.
type tracker struct {
	source    *Source
	at        location
	key       location // in the source's cache
	options   *tableOptions
	snapshots *refreshed[*table]
	// latest and reported are used by one load at a time.
	latest   *table
	reported []Skipped // what the log last spoke of
	// distrust makes the next load read every footer again.
	distrust atomic.Bool
	outline  atomic.Pointer[outline]
	// lastFootprint spares a query a look at every other table that a policy guards.
	lastFootprint atomic.Pointer[datedFootprint]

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
	// merged is the schema with its open types unsettled, or nil if it is fixed.
	merged []arrow.Field
	// schemaNote is for EXPLAIN, unless every file went into the schema.
	schemaNote string
	wanted     int                                // how many files the tracker wanted in the sample
	analyzed   atomic.Pointer[int64]              // the count of rows, after ANALYZE
	footprint  atomic.Pointer[pushdown.Footprint] // once a policy has asked
	fitting    sync.Map                           // the shapes of files known to fit the schema
	// unfinished are the text files that were left out of the sample while they were
	// being written, by path. Each has the error, if any, that a query of it gets.
	unfinished map[string]error
	nested     bool // whether it has plain-named folders
	// settled says that no file could change unnoticed after it was read.
	settled bool
	// unchecked says that a lookup has left some folders for the scan to look at.
	unchecked atomic.Bool
	whole     *table // the table that this is a batch of, if any
}

// partition is the files beneath one set of key=value folders.
type partition struct {
	name   string
	values []pushdown.Value
	files  []storage.Entry
}

func newTracker(source *Source, at location, options *tableOptions) *tracker {
	t := &tracker{source: source, at: at, key: at, options: cmp.Or(options, &tableOptions{}), wanted: map[string]bool{}}
	t.snapshots = newRefreshed(source.background, source.options.Refresh, t.load)
	t.snapshots.local = source.connections == nil
	t.snapshots.provisional = func(last *table) bool { return len(last.unfinished) > 0 }
	return t
}

func (t *tracker) addToSample(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wanted[path] = true
}

// current returns a snapshot that no commit, and no change to a local file, had
// outdated when it was asked for, unless the source trusts its listing.
func (t *tracker) current(ctx context.Context) (*table, error) { return t.currentIn(ctx, nil) }

func (t *tracker) currentIn(ctx context.Context, only scope[*table]) (*table, error) {
	snapshot, err := t.snapshots.within(ctx, only)
	if err != nil || t.source.trustsListing(snapshot.listing.views) || snapshot.listing.views.areCurrent(ctx) {
		return snapshot, err
	}
	t.snapshots.expire()
	return t.snapshots.get(ctx)
}

func (t *tracker) load(ctx context.Context) (*table, error) {
	before := t.latest
	if t.distrust.Swap(false) && before != nil {
		t.latest = nil
		for _, file := range before.listing.files {
			t.source.footers.drop(versionOf(file.Object))
		}
	}
	for tries := 1; ; tries++ {
		listed, err := t.list(ctx)
		if err != nil {
			return nil, err
		}
		// A commit may delete the footers before they are read.
		if next, err := t.build(ctx, listed, before); err == nil || tries == listingTries || listed.views.areCurrent(ctx) {
			return next, err
		}
	}
}

func (t *tracker) build(ctx context.Context, listed listing, before *table) (*table, error) {
	t.mu.Lock()
	wanted := maps.Clone(t.wanted)
	t.mu.Unlock()
	if t.latest != nil && t.latest.settled && t.latest.wanted == len(wanted) && len(t.latest.unfinished) == 0 && t.latest.listing.sameFiles(listed) {
		return t.latest, nil
	}
	next := &table{tracker: t, options: t.options, format: listed.format, listing: listed, wanted: len(wanted)}
	next.nested = next.hasPlainFolders()
	next.settled = !slices.ContainsFunc(listed.files, func(file storage.Entry) bool { return !file.Settled() })
	if err := next.discover(ctx, wanted, t.latest); err != nil {
		return nil, err
	}
	if before != nil && before.listing.sameFiles(listed) {
		next.analyzed.Store(before.analyzed.Load())
	}
	next.reportSkipped()
	t.latest = next
	t.source.tables.put(t.key, t, next.memory())
	return next, nil
}

func (t *table) discover(ctx context.Context, wanted map[string]bool, previous *table) error {
	format := t.format
	if t.listing.delta != nil {
		format, t.logged = formatDelta, loggedFiles(t.listing.delta)
	}
	if err := t.options.suit(format); err != nil {
		return err
	}
	if err := t.findPartitions(); err != nil {
		return err
	}
	return t.findSchema(ctx, wanted, previous)
}

// reportSkipped logs the files that are passed over, whenever they change.
func (t *table) reportSkipped() {
	skipped := t.listing.skipped
	if len(skipped) > 0 && !slices.Equal(t.tracker.reported, skipped) {
		t.log().Int("files", len(skipped)).Str("first", pushdown.RedactPath(skipped[0].Path)).Msg("skipped files")
	}
	t.tracker.reported = skipped
}

func (t *table) log() *zerolog.Event {
	return t.tracker.source.options.Log.Info().Str("table", path.Join(t.Name().Schema, t.Name().Table))
}

// memory is roughly the bytes that a snapshot holds.
func (t *table) memory() int64 {
	const parsedStatistics = 8 // times the size of their text
	bytes := (len(t.listing.files)+len(t.partitions)+len(t.sample)+len(t.layout.Roots))*entryBytes + len(t.tracker.at.definition)
	if t.tracker.snapshots.local {
		bytes += (len(t.listing.files)/2 + len(t.partitions)) * entryBytes // the read set's
	}
	if snapshot := t.listing.delta; snapshot != nil {
		bytes += (len(snapshot.Files) + len(snapshot.Removed)) * 2 * entryBytes
		for _, file := range snapshot.Files {
			bytes += parsedStatistics * len(file.Statistics)
		}
	}
	return int64(bytes)
}

func (t *table) findPartitions() (err error) {
	firsts := t.groupFiles()
	if t.layout, err = t.findLayout(firsts); err != nil {
		return err
	}
	return t.placePartitions(firsts)
}

// placePartitions gives the partitions their values and their order.
func (t *table) placePartitions(firsts []string) (err error) {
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

// groupFiles makes the partitions, and returns the first file of each. Most are
// one run of the listing.
func (t *table) groupFiles() (firsts []string) {
	files, rules, known := t.listing.files, t.listing.rules, map[string]int{}
	for start, end := 0, 0; start < len(files); start = end {
		name := rules.Partition(files[start].Path)
		for end = start; end < len(files) && rules.Partition(files[end].Path) == name; end++ {
			t.bytes += files[end].Size
		}
		if at, ok := known[name]; ok {
			t.partitions[at].files = append(t.partitions[at].files, files[start:end]...)
			continue
		}
		known[name] = len(t.partitions)
		t.partitions = append(t.partitions, partition{name: name, files: files[start:end:end]})
		firsts = append(firsts, files[start].Path)
	}
	return firsts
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

var _ pushdown.Refresher = (*table)(nil)

// Refresh implements [pushdown.Refresher]. Any table may share these files, so
// every listing expires.
func (t *table) Refresh(context.Context) error {
	source := t.tracker.source
	source.names.expire()
	if current, ok := source.tables.get(t.tracker.key); ok {
		current.distrust.Store(true)
	}
	for _, each := range source.tables.values() {
		each.snapshots.expire()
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
