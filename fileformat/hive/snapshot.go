package hive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/cache"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const (
	// listingTries is how often a listing starts again because of a commit.
	listingTries = 50
	// TableDepth is the most folders from a source down to a table's own.
	TableDepth = journal.TableDepth
)

// Tables loads and changes the tables of one source.
type Tables struct {
	Lister *listing.Lister
	// Journals is the store for journals and writes.
	Journals storage.Store
	ReadOnly bool

	// drafts take the place of their folders' journals, where a transaction lists its own files.
	drafts map[string]*Draft
	// news counts the listings that found a journal further on than it was known to be.
	news atomic.Int64
}

// snapshot is a listing as of one entry of each journal that it depends on.
type snapshot struct {
	tables   *Tables
	manifest *tableformat.Manifest
	options  *tableformat.Options
	rules    partitioning.Rules
	views    views
	record   *record // nil unless a journal describes the table
	// checkedAt is the count of news when the views were last known to be current.
	checkedAt atomic.Int64

	// These take a look at every file or partition, so each write does not work them out again.
	layoutOnce, speltOnce sync.Once
	found                 partitioning.Layout
	fault                 error
	spelt                 map[string]string // as in [folders]
}

// Load implements [tableformat.Loader].
func (h *Tables) Load(ctx context.Context, table tableformat.Table, previous tableformat.Snapshot) (loaded tableformat.Snapshot, err error) {
	var known views
	if earlier, ok := previous.(*snapshot); ok {
		known = earlier.views
	}
	before, news := known, h.news.Load()
	for range listingTries {
		if known, err = h.takeViews(ctx, table, known); err != nil {
			return nil, err
		}
		if loaded, err = h.list(ctx, table, known, previous); err == nil || !errors.Is(err, journal.ErrChanged) && known.areCurrent(ctx) {
			break
		}
	}
	if s, ok := loaded.(*snapshot); ok {
		s.checkedAt.Store(news)
	}
	for folder, view := range known {
		if err == nil && !view.Empty() && (before[folder] == nil || !before[folder].Same(view)) {
			h.news.Add(1)
		}
	}
	return loaded, err
}

func (h *Tables) list(ctx context.Context, table tableformat.Table, known views, previous tableformat.Snapshot) (tableformat.Snapshot, error) {
	paths, err := h.Lister.Resolve(ctx, table)
	if err != nil {
		return nil, err
	}
	if log, folder, err := paths.Log(ctx); err != nil {
		return nil, err
	} else if log != nil && log.Loader != nil { // the walk refuses any other
		table.Path = folder
		return log.Loader.Load(ctx, table, previous)
	}
	found, err := paths.Walk(ctx)
	if err != nil {
		return nil, err
	}
	s := &snapshot{tables: h, options: table.Options, rules: paths.Rules(), views: known}
	if s.manifest, err = known.manifest(ctx, found, table.Options.FileFormat); err != nil {
		return nil, err
	}
	switch view, draft := known[s.rules.Base], h.drafts[s.rules.Base]; {
	case draft != nil:
		err = s.setRecord(draft.record)
	case view == nil:
	case view.Absent() && len(s.manifest.Files) == 0:
		return nil, pushdown.Errorf(pushdown.NotFound, "it does not exist")
	default:
		err = s.setRecord(view.Table())
	}
	if err != nil {
		return nil, err
	}
	s.manifest.Memory = int64(len(s.rules.Roots)) * cache.EntryBytes
	return s, nil
}

// setRecord takes what a journal says of the table, which may be nothing.
func (s *snapshot) setRecord(table *journal.Table) (err error) {
	s.record, s.manifest.Created, s.manifest.Properties = nil, false, nil
	if table != nil && !s.options.NoPartitions {
		s.record, err = readRecord(table)
		s.manifest.Created, s.manifest.Properties = table.Created, table.Options
	}
	return err
}

func (s *snapshot) Manifest() *tableformat.Manifest           { return s.manifest }
func (s *snapshot) Statistics(string) *tableformat.Statistics { return nil }

func (s *snapshot) Schema() (*tableformat.Schema, error) {
	layout, err := s.layout()
	columns := s.options.Schema
	// Other tools stay in charge of a table that they made: its record only fills in for missing files.
	if r := s.record; r != nil && len(columns) <= len(r.keys) && (r.Created || len(s.manifest.Files) == 0) {
		columns = r.fields
	}
	schema := &tableformat.Schema{Columns: columns, Origin: "declared", Keys: layout.Columns, Partitioner: layout}
	if r := s.record; r != nil && len(columns) <= len(r.keys) {
		schema.Added = slices.DeleteFunc(slices.Clone(r.fields), func(field arrow.Field) bool { return !slices.Contains(r.Added, field.Name) })
		// The gateway's files store no partition column, and sort after those that they replace.
		if slices.ContainsFunc(s.manifest.Files, journal.HasOwnName) {
			schema.Order = r.fields
		}
	}
	return schema, err
}

func (s *snapshot) layout() (partitioning.Layout, error) {
	s.layoutOnce.Do(func() { s.found, s.fault = s.findLayout() })
	return s.found, s.fault
}

// findLayout lets the journal fix the types of the partition columns. In a table that
// another tool made, they yield to values that they do not fit.
func (s *snapshot) findLayout() (partitioning.Layout, error) {
	var firsts []string // of each run of files in one partition
	var last string
	for i, file := range s.manifest.Files {
		if name := s.rules.Partition(file.Path); i == 0 || name != last {
			firsts, last = append(firsts, file.Path), name
		}
	}
	if s.record != nil {
		rules := s.rules
		if rules.Declared = slices.Concat(rules.Declared, s.record.keys); len(firsts) == 0 {
			return partitioning.Layout{Rules: rules, Columns: s.record.keys}, nil
		}
		if layout, err := partitioning.Discover(rules, firsts); err == nil || s.record.Created {
			return layout, err
		}
	}
	return partitioning.Discover(s.rules, firsts)
}

func (s *snapshot) Same(other tableformat.Snapshot) bool {
	o, ok := other.(*snapshot)
	return o == s || ok && maps.EqualFunc(s.views, o.views, (*journal.View).Same) && slices.Equal(s.manifest.Skipped, o.manifest.Skipped) &&
		slices.EqualFunc(s.manifest.Files, o.manifest.Files, func(a, b storage.Entry) bool {
			return a.Key() == b.Key() && (a.Err == nil) == (b.Err == nil)
		})
}

// Outdated spares a read-only bucket three round trips a query for a table that no
// gateway has ever written. Its first commit then shows as another tool's files do,
// with the next listing; until then the old listing is a whole table. A commit that
// was seen in another table ends the trust, as it may have changed this one too.
func (s *snapshot) Outdated(ctx context.Context) bool {
	news := s.tables.news.Load()
	trusted := s.tables.ReadOnly && !s.tables.Journals.Local() && s.checkedAt.Load() == news
	for _, view := range s.views {
		trusted = trusted && view.Empty()
	}
	if !trusted && !s.views.areCurrent(ctx) {
		return true
	}
	s.checkedAt.Store(news)
	return false
}

// Changes implements [tableformat.History] for the gateway's own commits.
func (s *snapshot) Changes(ctx context.Context, after tableformat.Positions, knowsFiles bool) (tableformat.Changes, error) {
	changes := tableformat.Changes{Reached: tableformat.Positions{}}
	for folder, view := range s.views {
		if view.Empty() {
			continue
		}
		key := strconv.Quote(folder)
		commits, reached, err := view.Commits(ctx, after[key], knowsFiles)
		if err != nil {
			return changes, err
		}
		changes.Commits, changes.Reached[key] = append(changes.Commits, commits...), reached
	}
	return changes, nil
}
