package source

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

var bigint = pushdown.Type{Kind: pushdown.BigInt}

// database is a dialect whose tables have the columns id and k, and which logs what it is asked.
type database struct {
	dialect.Dialect
	names        []string
	dependencies []dialect.Dependency
	// lastBatch is the stream's row in the batch table.
	lastBatch []string
	log       []string
}

func (*database) DefaultSchema() string                   { return "main" }
func (*database) Traits() sqlgen.Traits                   { return sqlgen.Traits{} }
func (*database) Literal(v pushdown.Value) (string, bool) { return v.String(), true }
func (*database) Loss(*dialect.Column) dialect.Loss       { return dialect.Loss{} }
func (*database) CanAlign(*dialect.Table) bool            { return true }

func (*database) Computed(sql string, t pushdown.Type) sqlgen.Term { return sqlgen.Plain(sql, t) }
func (d *database) Connect(context.Context) (dialect.Conn, error)  { return conn{database: d}, nil }

func (*database) BeginTogether(context.Context, *dialect.Table, []dialect.Conn) ([]dialect.Conn, error) {
	return nil, nil
}

func (d *database) Begin(context.Context, dialect.Span, dialect.Intent) (dialect.Transaction, error) {
	return session{database: d}, nil
}

func (d *database) note(event string) error {
	d.log = append(d.log, event)
	return nil
}

func columns() (all []dialect.Column) {
	for _, name := range []string{"id", "k"} {
		all = append(all, dialect.Column{Field: bigint.Field(name), Select: name, Term: sqlgen.Plain(name, bigint), Unique: name == "id"})
	}
	return all
}

type conn struct {
	dialect.Conn
	database *database
}

func (conn) Close() error { return nil }

func (c conn) Tables(context.Context) (all []pushdown.TableName, _ error) {
	for _, name := range c.database.names {
		all = append(all, pushdown.TableName{Schema: "main", Table: name})
	}
	return all, nil
}

func (c conn) Describe(_ context.Context, name pushdown.TableName) (*dialect.Table, error) {
	if !slices.Contains(c.database.names, name.Table) {
		return nil, nil
	}
	return &dialect.Table{Name: name, From: name.Table, Columns: columns(), Rows: 1000}, nil
}

type session struct {
	dialect.Transaction
	database *database
}

func (s session) Write(_ context.Context, _ dialect.Intent, use func(dialect.Write) error) error {
	return use(write{database: s.database})
}

func (s session) Commit(context.Context) error { return s.database.note("commit") }
func (session) IsIntact() bool                 { return true }
func (session) Close()                         {}

type write struct {
	dialect.Write
	database *database
}

func (t write) Lock() ([]dialect.Column, error) { return columns(), t.database.note("lock") }
func (t write) Insert(dialect.Change) error     { return t.database.note("insert") }
func (write) Claim(string) error                { return nil }

func (t write) Dependencies() ([]dialect.Dependency, error) {
	return slices.Clone(t.database.dependencies), nil
}

func (write) BatchTable(string) (dialect.BatchTable, error) {
	return dialect.BatchTable{From: "batches", Stream: "'s'", Table: "'t'", Exists: true}, nil
}

func (t write) Texts(sql string) ([][]string, error) {
	if strings.HasPrefix(sql, "SELECT batch_id") {
		return [][]string{t.database.lastBatch}, nil
	}
	return nil, t.database.note(sql)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, d *database, partitioning jdbc.TableOptions) *source {
	s, err := New(d, jdbc.Options{Tables: map[string]jdbc.TableOptions{"t": partitioning}})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s.(*source)
}

func TestTableNames(t *testing.T) {
	s := open(t, &database{names: []string{"Orders", "Twin", "TWIN", dialect.BatchTableName}}, jdbc.TableOptions{})
	for asked, want := range map[string]string{
		"orders": "Orders", "Twin": "Twin", "none": "table main.none does not exist",
		"twin": "main.twin could mean main.Twin or main.TWIN; spell it in the same case as one of them",
	} {
		table, err := s.Table(t.Context(), pushdown.TableName{Table: asked})
		if err != nil && err.Error() != want || err == nil && table.Name().Table != want {
			t.Errorf("%s: got %v and %v, want %s", asked, table, err, want)
		}
	}
	if names, err := s.Tables(t.Context()); err != nil || len(names) != 3 {
		t.Errorf("the listing is %v, with %v", names, err)
	}
}

func TestRangesHoldEveryRowOnce(t *testing.T) {
	s := open(t, &database{names: []string{"t"}}, jdbc.TableOptions{PartitionColumn: "K", LowerBound: "0", UpperBound: "30", Partitions: 3})
	table, err := s.Table(t.Context(), pushdown.TableName{Table: "t"})
	must(t, err)
	var got []string
	for split, err := range table.Scan().Splits(t.Context(), pushdown.PlanOptions{}) {
		must(t, err)
		got = append(got, table.Scan().(pushdown.Describer).Describe([]pushdown.Split{split}).Details[0].Text)
	}
	if want := []string{
		"SELECT id, k FROM t WHERE (((k < 10) OR (k IS NULL)))",
		"SELECT id, k FROM t WHERE (((k >= 10) AND (k < 20)))",
		"SELECT id, k FROM t WHERE ((k >= 20))",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestEstimates(t *testing.T) {
	table, err := open(t, &database{names: []string{"t"}}, jdbc.TableOptions{}).Table(t.Context(), pushdown.TableName{Table: "t"})
	must(t, err)
	for column, want := range map[string]int64{"id": 1, "k": 100} {
		filter := pushdown.Predicate(pushdown.Equal, pushdown.ColumnExpr(bigint, column), pushdown.LiteralExpr(pushdown.IntValue(bigint, 7)))
		filtered, _ := pushdown.Offer(table.Scan(), pushdown.Work{Filters: []pushdown.Expr{filter}})
		if got, _ := filtered.(pushdown.Estimator).Estimate(t.Context(), pushdown.PlanOptions{}); got.Rows != want || got.TableRows != 1000 {
			t.Errorf("%s: got %+v, want %d rows", filter, got, want)
		}
	}
}

func TestWrites(t *testing.T) {
	cascade := []dialect.Dependency{{Kind: dialect.Cascade, Name: "child"}}
	for _, c := range []struct {
		write        pushdown.Write
		dependencies []dialect.Dependency
		want         string // what the database is asked, and then any error
	}{
		{pushdown.Write{Mode: pushdown.Append}, cascade, "lock; insert; commit; <nil>"},
		{pushdown.Write{Mode: pushdown.Overwrite}, nil, "lock; DELETE FROM t WHERE 1 = 1; insert; commit; <nil>"},
		{pushdown.Write{Mode: pushdown.Overwrite}, cascade, `lock; table main.t: a foreign key of table "child" has an ON DELETE action`},
		{pushdown.Write{Mode: pushdown.OverwriteWritten, PartitionBy: []string{"k"}}, nil,
			"lock; DELETE FROM t WHERE (k IS NULL OR k IN (5)); insert; commit; <nil>"},
		{pushdown.Write{Mode: pushdown.Append, Batch: &pushdown.StreamBatch{ID: 8}}, nil,
			"; UPDATE batches SET batch_id = 8, row_count = 3 WHERE stream_id = 's' AND table_name = 't'; lock; insert; commit; <nil>"},
		{pushdown.Write{Mode: pushdown.Append, Batch: &pushdown.StreamBatch{ID: 7}}, nil, "1) ; table main.t: it already holds batch 7"},
	} {
		d := &database{names: []string{"t"}, dependencies: c.dependencies, lastBatch: []string{"7", "1", "1"}}
		s := open(t, d, jdbc.TableOptions{})
		table, err := s.Table(t.Context(), pushdown.TableName{Table: "t"})
		must(t, err)
		rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, table.Schema(), strings.NewReader(`[{"id": 1, "k": 5}, {"id": 2}, {"id": 3, "k": 5}]`))
		must(t, err)
		c.write.Table, c.write.Schema = table.Name(), table.Schema()
		w, err := s.BeginWrite(t.Context(), c.write, pushdown.ReadOptions{})
		must(t, err)
		must(t, w.Write(rows))
		if len(d.log) > 0 {
			t.Errorf("before the commit, the database was asked %q", d.log)
		}
		err = w.Commit()
		must(t, w.Close())
		if got := strings.Join(append(d.log, fmt.Sprint(err)), "; "); !strings.Contains(got, c.want) || len(s.writing) > 0 {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}
