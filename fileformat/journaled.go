package fileformat

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/fileformat/journal"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const (
	// listingTries is how often a listing starts again because of a commit.
	listingTries = 50
	// tableDepth is the most folders from a source down to a table's own.
	tableDepth = 2
)

// views are the journals that a listing depends on, by their tables' folders.
type views map[string]*journal.View

func (s *Source) journalAt(folder string) journal.Journal { return journal.At(s.mutable, folder) }

// journalFolders returns the table's own folder and, for each of its paths, the
// folders on the way that could be another table's.
func (t *tracker) journalFolders() []string {
	if t.source.mutable == nil || t.at.inside != "" {
		return nil
	}
	folders := map[string]bool{}
	if t.at.path != "" && !t.at.isFile {
		folders[t.at.path] = true
	}
	for _, given := range slices.AppendSeq(slices.Clone(t.options.paths), maps.Values(t.options.partitions)) {
		name, _ := t.source.roots.relative(given) // a bad path fails the listing
		folder := storage.Root
		for depth, part := range strings.Split(name, "/") {
			if depth == tableDepth || strings.ContainsAny(part, "*?[{=") || formatByName(part) != "" || partitioning.Hidden(part) {
				break
			}
			folder = path.Join(folder, part)
			folders[folder] = true
		}
		folders[storage.Root] = true
	}
	return slices.Collect(maps.Keys(folders))
}

// list finds the table's files as of one moment of its journal.
func (t *tracker) list(ctx context.Context) (listed listing, err error) {
	var known views
	if t.latest != nil {
		known = t.latest.listing.views
	}
	for range listingTries {
		if known, err = t.takeViews(ctx, known); err != nil {
			return listing{}, err
		}
		if listed, err = t.listViewed(ctx, known); err == nil || !errors.Is(err, journal.ErrChanged) && known.areCurrent(ctx) {
			break
		}
	}
	return listed, err
}

func (t *tracker) takeViews(ctx context.Context, earlier views) (views, error) {
	folders, taken := t.journalFolders(), views{}
	found, err := inParallel(ctx, folders, func(folder string) (*journal.View, error) {
		return t.source.journalAt(folder).View(ctx, earlier[folder])
	})
	for i, view := range found {
		taken[folders[i]] = view
	}
	return taken, err
}

// without confirms the views after a listing, and drops the files that they hide.
func (v views) without(ctx context.Context, files []candidate) ([]candidate, error) {
	for _, view := range v {
		if err := view.Confirm(ctx); err != nil {
			return nil, err
		}
		files = slices.DeleteFunc(files, func(file candidate) bool { return view.Hides(file.Object) })
	}
	return files, nil
}

// areCurrent is false in doubt, so that a new listing reports the cause.
func (v views) areCurrent(ctx context.Context) bool {
	for _, view := range v {
		if current, _ := view.Current(ctx); !current {
			return false
		}
	}
	return true
}

// trustsListing spares a read-only bucket three round trips a query for a table
// that no gateway has ever written. Its first commit then shows as another tool's
// files do, with the next listing; until then the old listing is a whole table.
func (s *Source) trustsListing(v views) bool {
	for _, view := range v {
		if !view.Empty() {
			return false
		}
	}
	return s.connections != nil && !s.options.Writable
}

func (v views) same(other views) bool { return maps.EqualFunc(v, other, (*journal.View).Same) }

// record is what a journal says of its table.
type record struct {
	*journal.Table
	fields []arrow.Field
	keys   []partitioning.Column
}

// isCreated reports whether the gateway made the table, and so declared its types.
func (l listing) isCreated() bool { return l.record != nil && l.record.Created }

// adoptJournal takes what the journal of a listing's one folder says.
func (l *listing) adoptJournal(options *tableOptions) (err error) {
	view := l.views[l.rules.Base]
	switch {
	case view == nil:
		return nil
	case view.Absent() && len(l.files) == 0:
		return pushdown.Errorf(pushdown.NotFound, "it does not exist")
	case view.Table() == nil || options.noPartitions:
		return nil
	}
	l.record, err = readRecord(view.Table())
	return err
}

func readRecord(table *journal.Table) (*record, error) {
	reader, err := pushdown.Recovering(func() (*ipc.Reader, error) { return ipc.NewReader(bytes.NewReader(table.Schema)) })
	if err != nil {
		return nil, pushdown.Errorf(pushdown.DataLoss, "the schema in its journal is damaged: %w", err)
	}
	defer reader.Release()
	read := &record{Table: table, fields: reader.Schema().Fields()}
	keys, err := fieldsNamed(read.fields, table.PartitionBy)
	read.keys = columnsOf(keys)
	return read, err
}

func newRecord(fields []arrow.Field, partitionBy []string) (*journal.Table, error) {
	table := &journal.Table{PartitionBy: partitionBy}
	for _, field := range fields {
		table.Columns = append(table.Columns, pushdown.QuoteName(field.Name)+" "+pushdown.TypeName(field))
	}
	var stream bytes.Buffer
	err := ipc.NewWriter(&stream, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close()
	table.Schema = stream.Bytes()
	return table, err
}

func fieldsNamed(fields []arrow.Field, names []string) (named []arrow.Field, err error) {
	for _, name := range names {
		at := indexOf(fields, name)
		if at < 0 || indexOf(named, name) >= 0 {
			return nil, invalidOption("the partition column %q must be a column of the table, and be named once", name)
		}
		named = append(named, fields[at])
	}
	return named, nil
}

// findLayout lets the journal fix the types of the partition columns. Other
// tools stay in charge of a table that they made: its record only fills in for
// missing files, and yields to values that it does not fit.
func (t *table) findLayout(firsts []string) (partitioning.Layout, error) {
	rules, recorded := t.listing.rules, t.listing.record
	if recorded == nil {
		return partitioning.Discover(rules, firsts)
	}
	if len(t.options.schema) <= len(recorded.keys) && (recorded.Created || len(firsts) == 0) {
		options := *t.options
		options.schema, t.options = recorded.fields, &options
	}
	rules.Declared = slices.Concat(rules.Declared, recorded.keys)
	if len(firsts) == 0 {
		return partitioning.Layout{Rules: rules, Columns: recorded.keys}, nil
	}
	layout, err := partitioning.Discover(rules, firsts)
	if err != nil && !recorded.Created {
		return partitioning.Discover(t.listing.rules, firsts)
	}
	return layout, err
}

// standing is what a folder's journal makes of it.
type standing int

const (
	byContents standing = iota
	isRecorded
	isAbsent
)

// standingOf also notes the journal, for recovery.
func (v *survey) standingOf(ctx context.Context, folder string, held contents) standing {
	if !held.journaled || v.mutable == nil {
		return byContents
	}
	v.journals = append(v.journals, folder)
	switch view, err := v.journalAt(folder).View(ctx, nil); {
	case err != nil, view.Table() != nil: // the error fails the table later
		return isRecorded
	case len(held.files)+len(held.folders) == 0, view.Absent() && (view.Unfinished() || v.holdsOnlyRemnants(ctx, folder)):
		return isAbsent
	}
	return byContents
}

// holdsOnlyRemnants reports whether a dropped table's folder has only what the table
// skipped. It sees through the empty folders that some S3 servers go on listing.
func (v *survey) holdsOnlyRemnants(ctx context.Context, folder string) bool {
	left, err := v.listFolder(ctx, folder, nil, nil)
	if err != nil || len(left.files) > 0 {
		return false
	}
	for _, file := range left.skipped {
		v.skip(file.Path, isRemnant)
	}
	return true
}

// listFolder sorts out a folder's files as a Parquet table would, less those that
// the views hide and those in the folders to leave out.
func (s *Source) listFolder(ctx context.Context, folder string, known views, leaveOut map[string]bool) (listing, error) {
	top := []*visit{{Object: storage.Object{Path: folder}}}
	files, err := s.descend(walking(ctx, top), top, func(folder *visit, held contents) (visited, error) {
		result, err := everything(folder, held)
		result.below = slices.DeleteFunc(result.below, func(below *visit) bool { return leaveOut[below.Path] })
		return result, err
	})
	if err == nil {
		files, err = known.without(ctx, files)
	}
	if err != nil {
		return listing{}, err
	}
	return s.sortOut(ctx, files, formatParquet)
}

// recoverTables clears up after writers that died. A remote store may be out of
// reach, so start-up does not wait for it.
func (s *Source) recoverTables() {
	work := func(ctx context.Context) {
		found, err := pushdown.Recovering(func() (*directory, error) { return s.readDirectory(ctx) })
		err = errors.Join(err, journal.ResumePurges(ctx, s.mutable))
		for i := 0; found != nil && i < len(found.journals); i++ {
			_, failure := pushdown.Recovering(func() (any, error) { return nil, s.journalAt(found.journals[i]).Recover(ctx) })
			err = errors.Join(err, failure)
		}
		if err != nil && ctx.Err() == nil {
			s.options.Log.Warn().Err(err).Msg("could not clear up after interrupted writes; the next write to each table tries again")
		}
	}
	if s.mutable.Local() {
		work(s.background.ctx)
	} else {
		_ = s.background.start(work) // the source is not closed yet
	}
}
