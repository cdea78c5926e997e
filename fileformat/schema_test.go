package fileformat

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"flightgate/fileformat/internal/scan"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

func structS(fields ...arrow.Field) arrow.Field {
	return arrow.Field{Name: "s", Type: arrow.StructOf(fields...), Nullable: true}
}

func TestSchemasMerge(t *testing.T) {
	l := newLake(t)
	l.write("t/day=1/f.parquet", `{"day":"x","id":1,"s":{"a":2}}`,
		varchar.Field("day"), integer.Field("id"), structS(integer.Field("a")))
	l.write("t/day=2/f.parquet", `{"note":"n","ID":5000000000,"s":{"b":"y","a":3}}`,
		varchar.Field("note"), bigint.Field("ID"), structS(varchar.Field("b"), bigint.Field("a")))
	s := l.scan(l.serve(".", Options{}))
	l.equal(describe(s.Schema()), "day INTEGER, id BIGINT, s STRUCT, note VARCHAR")
	l.equal(l.rows(s), `[1/1/{"a":2,"b":null}/(null) 2/5000000000/{"a":3,"b":"y"}/n]`)

	nested := s.WithColumns([]pushdown.Path{{"s", "a"}, {"day"}})
	l.equal(describe(nested.Schema()), "s.a BIGINT, day INTEGER")
	filtered, fits := nested.(*scan.Scan).WithFilters([]pushdown.Expr{is(pushdown.ColumnExpr(bigint, "s.a"), pushdown.Equal, 3)})
	l.equal(fmt.Sprint(fits[0] == pushdown.Exact, l.rows(filtered)), "true [3/2]")
}

func TestUntypedColumnsYield(t *testing.T) {
	l := newLake(t)
	untyped := func(name string) arrow.Field { return arrow.Field{Name: name, Type: arrow.Null, Nullable: true} }
	l.write("t/a.parquet", `{}`, untyped("note"), untyped("never"))
	l.write("t/b.parquet", `{"note":"n"}`, varchar.Field("note"))
	s := l.scan(l.serve(".", Options{}))
	l.equal(describe(s.Schema()), "note VARCHAR, never INTEGER")
	l.equal(l.rows(s), "[(null)/(null) n/(null)]")
}

func TestConflictNamesBothFiles(t *testing.T) {
	l := newLake(t)
	l.ids("t/a.parquet", 1)
	l.write("t/b.parquet", `{}`, structS(integer.Field("x")))
	l.write("t/c.parquet", `{}`, structS(varchar.Field("x")))
	whole := l.scan(l.serve(".", Options{}))
	others, _ := pushdown.Offer(whole, pushdown.Work{Columns: []pushdown.Path{{"id"}}})
	l.equal(l.rows(others), "[1 (null) (null)]")
	clashing, _ := pushdown.Offer(whole, pushdown.Work{Columns: []pushdown.Path{{"s"}}})
	_, err := l.try(clashing, pushdown.PlanOptions{})
	l.fails(err, pushdown.FailedPrecondition, `"s.x"`, `INTEGER in "t/b.parquet"`, `VARCHAR in "t/c.parquet"`)
}

// beyondSample makes a table whose sample is of its last file alone.
func beyondSample(t *testing.T) (l *lake, open func() *Source) {
	l, state := newLake(t), t.TempDir()
	l.write("t/day=6/f.parquet", `{"id":60,"n":1.5}`, bigint.Field("id"), pushdown.Type{Kind: pushdown.Double}.Field("n"))
	l.write("t/day=7/f.parquet", `{"id":70,"n":2,"note":"text"}`, bigint.Field("id"), bigint.Field("n"), varchar.Field("note"))
	l.write("t/day=8/f.parquet", `{"id":80,"extra":1}`, bigint.Field("id"), integer.Field("extra"))
	l.write("t/day=9/f.parquet", `{"id":90,"n":3,"note":4}`, bigint.Field("id"), integer.Field("n"), integer.Field("note"))
	return l, func() *Source { return l.serve(".", Options{SchemaFiles: 1, Findings: inference.NewFindings(state)}) }
}

func (l *lake) column(source *Source, name string) ([]string, error) {
	return l.try(l.scan(source).WithColumns([]pushdown.Path{{name}}), pushdown.PlanOptions{})
}

func TestAWiderColumnFailsOnceOnAllReplicas(t *testing.T) {
	l, open := beyondSample(t)
	first, replica := open(), open()
	l.equal(l.scan(replica).Describe(nil).Details[2].Text, "merged from a sample of 1 of 4 files")
	_, err := l.column(first, "n")
	l.fails(err, pushdown.FailedPrecondition, `"n"`, "day=6", "run the query again")
	for _, source := range []*Source{first, replica, open()} {
		rows, err := l.column(source, "n")
		l.equal(fmt.Sprint(rows, err), "[1.5 2 (null) 3] <nil>")
		l.equal(describe(l.scan(source).Schema()), "id BIGINT, n DOUBLE, note VARCHAR, extra INTEGER, day INTEGER")
	}
	l.must(os.Remove(l.path("t/day=6/f.parquet")))
	l.equal(describe(l.scan(open()).Schema()), "id BIGINT, n BIGINT, note VARCHAR, extra INTEGER, day INTEGER")
}

func TestFilesBeyondTheSampleFailOnlyTheirColumns(t *testing.T) {
	l, open := beyondSample(t)
	rows, err := l.column(open(), "id")
	l.equal(fmt.Sprint(rows, err), "[60 70 80 90] <nil>")

	l, open = beyondSample(t)
	_, err = l.column(open(), "note")
	l.fails(err, pushdown.FailedPrecondition, `"note"`, "day=7", "types")

	l, open = beyondSample(t)
	source := open()
	_, err = l.try(l.scan(source, is(day, pushdown.Equal, 8)).WithStar(), pushdown.PlanOptions{})
	l.fails(err, pushdown.FailedPrecondition, `"extra"`, "day=8")
	l.equal(l.rows(l.scan(source, is(day, pushdown.Equal, 8))), "[80/1/(null)/(null)/8]")
}

func TestAStreamWidensBeforeItsBatch(t *testing.T) {
	l, at := newLake(t), pushdown.Type{Kind: pushdown.TimestampTZNS}.Field("at")
	l.write("t/a.parquet", `{"at":1000},{"at":3000}`, at)
	c := l.consume(false)
	folder{consumer: c}.takes(2)
	l.put("t/b.parquet", l.encode(strings.Repeat(`{"at":5000},{"at":7000},`, 40_000)+`{"at":6001}`, []arrow.Field{at}, arrowparquet.WithDictionaryDefault(false)))
	l.must(c.begin())
	rows, err := c.finish()
	l.must(err)
	l.equal(strings.Contains(rows[len(rows)-1], ".000006001"), "true")
}
