package source

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/util"

	"flightgate/internal/inference"
	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/pool"
	"flightgate/pushdown"
)

// table is a description, trusted for metadataLife.
type table struct {
	source    *source
	remote    *dialect.Table
	described time.Time
	schema    *arrow.Schema
	// columns are remote's, in the types that clients see.
	columns []*dialect.Column
	byName  map[string]*dialect.Column
	// seen has the values by which each inferred column was typed, by the database's name for it.
	seen       map[string]dialect.Seen
	findings   []inference.Finding // from which seen was made
	explaining chan struct{}       // holds a token while a failure is looked into
	whole      sqlgen.Select
	ranges     *ranges      // nil without a partition_column
	composed   *composition // set if it is a tree
}

func newTable(ctx context.Context, s *source, remote *dialect.Table) (*table, error) {
	t := &table{source: s, remote: remote, seen: map[string]dialect.Seen{}, explaining: make(chan struct{}, 1)}
	if s.within != nil && remote.IsView {
		s.within.noteView(remote.Name)
	}
	if err := t.settleTypes(ctx); err != nil {
		return nil, t.blame(err)
	}
	for _, c := range t.columns {
		c.Term.Type, c.Term.Column, c.Term.NotNull = pushdown.TypeOf(c.Field), c.Data, c.NotNull
	}
	t.described = time.Now()
	t.index()
	if s.within != nil { // which has one connection
		return t, nil
	}
	var err error
	if t.ranges, err = newRanges(t); err != nil {
		return nil, t.blame(err)
	}
	return t, nil
}

func (t *table) Name() pushdown.TableName { return t.remote.Name }
func (t *table) Schema() *arrow.Schema    { return t.schema }

func (t *table) Scan() pushdown.Scan { return t.scan() }

func (t *table) scan() *scan {
	return &scan{table: t, query: t.whole, schema: t.schema, columns: t.columns, share: 1}
}

func (t *table) isFresh() bool { return time.Since(t.described) < metadataLife }

// isOutgrown reports whether any replica has since learnt more of its columns' values.
func (t *table) isOutgrown() bool {
	return len(t.seen) > 0 && !slices.Equal(t.findings, t.source.findingsOf(t.Name()).Of(findingsKey(t.Name())))
}

// bare returns the column that e is, or nil.
func (t *table) bare(e pushdown.Expr) *dialect.Column {
	if e.Op != pushdown.Column || len(e.Path) > 1 {
		return nil
	}
	return t.byName[e.Path[0]]
}

func (t *table) blame(err error) error { return blame(t.Name(), err) }

func (t *table) is(other *table) bool { return t.source == other.source && t.Name() == other.Name() }

// Refresh implements [pushdown.Refresher].
func (t *table) Refresh(context.Context) error {
	t.source.forgetAll()
	return nil
}

// run hands a statement's batches to emit, within a query's transaction if it has one.
func (t *table) run(ctx context.Context, within *pool.Snapshot, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	query := t.source.pool.Query
	if within != nil {
		query = within.Query
	}
	var rows, bytes int64
	err := query(ctx, statement, func(batch arrow.RecordBatch) error {
		rows, bytes = rows+batch.NumRows(), bytes+util.TotalRecordSize(batch)
		return emit(batch)
	})
	t.source.options.Log.Debug().Str("table", spell(t.Name())).Int64("rows", rows).Int64("bytes", bytes).
		Err(err).Msg("remote statement ended")
	if err == nil || ctx.Err() != nil {
		return err
	}
	for _, read := range t.scan().reading() {
		t.source.forget(read.table.Name())
	}
	return t.blame(err)
}

// hasRow reports whether any row meets two conditions, of which the first may be empty.
func (t *table) hasRow(ctx context.Context, allocator memory.Allocator, where, test string) (bool, error) {
	s := t.scan()
	s.query = s.query.WithSplit("", where)
	return s.hasRow(ctx, allocator, test)
}

// hasRow reports whether any of the scan's rows meets a condition.
func (s *scan) hasRow(ctx context.Context, allocator memory.Allocator, test string) (found bool, err error) {
	probe := s.WithColumns(nil).(*scan)
	probe.query, _ = probe.query.WithLimit(pushdown.Limit{Rows: 1})
	statement := probe.statement(dialect.Part{Where: test}, pushdown.ReadOptions{Allocator: allocator})
	err = s.table.run(ctx, nil, statement, func(batch arrow.RecordBatch) error {
		defer batch.Release()
		found = found || batch.NumRows() > 0
		return nil
	})
	return found, err
}

// Keys implements [pushdown.Keyed].
func (t *table) Keys(ctx context.Context) ([]pushdown.KeyColumn, error) {
	keys, err := t.source.keys(ctx, t.Name())
	for i, key := range keys {
		if at := slices.IndexFunc(t.columns, func(c *dialect.Column) bool { return c.Name == key.Column }); at >= 0 && key.Table == t.Name() {
			keys[i].Column = t.columns[at].Field.Name
		}
	}
	return keys, err
}

func (s *source) keys(ctx context.Context, name pushdown.TableName) (keys []pushdown.KeyColumn, _ error) {
	rows, err := borrow(ctx, s, func(conn dialect.Conn) ([][]string, error) { return conn.Keys(ctx, name) })
	if err != nil {
		return nil, blame(name, err)
	}
	for _, row := range rows {
		position, err := strconv.Atoi(row[0])
		if err != nil {
			return nil, blame(name, err)
		}
		key := pushdown.KeyColumn{KeyPart: keyPart(row[1:]), Position: position}
		if target := keyPart(row[5:]); target.Table.Table != "" {
			key.References, key.OnUpdate, key.OnDelete = &target, row[9], row[10]
		}
		// A database's catalog may ignore case where its tables do not.
		if key.Table == name || key.References != nil && key.References.Table == name {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func keyPart(row []string) pushdown.KeyPart {
	return pushdown.KeyPart{Key: row[0], Table: pushdown.TableName{Schema: row[1], Table: row[2]}, Column: row[3]}
}
