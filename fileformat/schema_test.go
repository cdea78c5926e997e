package fileformat

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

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
	filtered, fits := nested.(*scan).WithFilters([]pushdown.Expr{is(pushdown.ColumnExpr(bigint, "s.a"), pushdown.Equal, 3)})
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
	_, err := l.table(l.serve(".", Options{}), "t")
	l.fails(err, pushdown.FailedPrecondition, `"s.x"`, `INTEGER in "t/b.parquet"`, `VARCHAR in "t/c.parquet"`)
}

func TestFilesOutsideTheSample(t *testing.T) {
	l := newLake(t)
	l.write("t/day=7/f.parquet", `{"id":"text"}`, varchar.Field("id"))
	l.write("t/day=8/f.parquet", `{"id":80,"extra":1}`, bigint.Field("id"), integer.Field("extra"))
	l.ids("t/day=9/f.parquet", 90)
	source := l.serve(".", Options{SchemaFiles: 1})
	l.equal(l.scan(source).Describe(nil).Details[2].Text, "merged from a sample of 1 of 3 files")
	_, err := l.try(l.scan(source, is(day, pushdown.Equal, 7)), pushdown.PlanOptions{})
	l.fails(err, pushdown.FailedPrecondition, `"id"`, "day=7")
	_, err = l.try(l.scan(source, is(day, pushdown.Equal, 8)), pushdown.PlanOptions{})
	l.fails(err, pushdown.FailedPrecondition, `"extra"`, "day=8")
	l.equal(l.rows(l.scan(source, is(day, pushdown.Greater, 7))), "[80/1/8 90/(null)/9]")
}

func TestWidening(t *testing.T) {
	of := func(kind pushdown.Kind) pushdown.Type { return pushdown.Type{Kind: kind} }
	decimal := func(p, s int32) pushdown.Type { return pushdown.Type{Kind: pushdown.Decimal, Precision: p, Scale: s} }
	var none pushdown.Type
	for _, c := range [][3]pushdown.Type{
		{of(pushdown.TinyInt), bigint, bigint},
		{of(pushdown.TinyInt), of(pushdown.UTinyInt), of(pushdown.SmallInt)},
		{of(pushdown.UInteger), integer, bigint},
		{of(pushdown.UBigInt), integer, decimal(20, 0)},
		{of(pushdown.Float), integer, double},
		{decimal(10, 2), decimal(5, 4), decimal(12, 4)},
		{decimal(5, 2), integer, decimal(12, 2)},
		{of(pushdown.TimestampNS), of(pushdown.Timestamp), of(pushdown.TimestampNS)},
		{decimal(38, 0), decimal(2, 1), none},
		{bigint, double, none},
		{decimal(5, 2), double, none},
		{of(pushdown.Timestamp), of(pushdown.TimestampTZ), none},
		{varchar, integer, none},
	} {
		for range 2 {
			if got, ok := widen(c[0], c[1]); ok != (c[2] != none) || ok && got != c[2] {
				t.Errorf("%s and %s gave %s, %v", c[0], c[1], got, ok)
			}
			slices.Reverse(c[:2])
		}
	}
}
