package pushdown

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Each domain is in DuckDB's order, so that an index compares as its value does.
var domains = func() [][]Value {
	var floats, texts, integers []Value
	for _, f := range []float64{math.Inf(-1), -1, 0, 1, math.Inf(1), math.NaN()} {
		floats = append(floats, FloatValue(Type{Kind: Double}, f))
	}
	for _, s := range []string{"", "a", "ab", "az", "aé", "b"} {
		texts = append(texts, BytesValue(Type{Kind: Varchar}, []byte(s)))
	}
	for _, n := range []int64{math.MinInt64, -1, 0, 1, 2, math.MaxInt64} {
		integers = append(integers, IntValue(Type{Kind: BigInt}, n))
	}
	return [][]Value{floats, texts, integers}
}()

const nullRow = -1

func drawFilter(t *rapid.T, domain []Value, depth int) (Expr, func(row int) bool) {
	ops := []Op{Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, In, NotIn, IsNull, IsNotNull}
	if domain[0].Type.Kind == Varchar {
		ops = append(ops, Prefix)
	}
	if depth > 0 {
		ops = append(ops, And, Or)
	}
	op, column := rapid.SampledFrom(ops).Draw(t, "op"), ColumnExpr(domain[0].Type, "x")
	a, b := rapid.IntRange(0, 5).Draw(t, "a"), rapid.IntRange(0, 5).Draw(t, "b")
	args := []Expr{column, LiteralExpr(domain[a])}
	switch op {
	case And, Or:
		left, first := drawFilter(t, domain, depth-1)
		right, second := drawFilter(t, domain, depth-1)
		return Predicate(op, left, right), func(row int) bool {
			return first(row) && second(row) || op == Or && (first(row) || second(row))
		}
	case IsNull, IsNotNull:
		return Predicate(op, column), func(row int) bool { return (row == nullRow) == (op == IsNull) }
	case In, NotIn:
		args = append(args, LiteralExpr(domain[b]))
	}
	return Predicate(op, args...), func(row int) bool {
		return row != nullRow && map[Op]bool{
			Equal: row == a, NotEqual: row != a, Less: row < a, LessEqual: row <= a, Greater: row > a, GreaterEqual: row >= a,
			In: row == a || row == b, NotIn: row != a && row != b,
			Prefix: strings.HasPrefix(string(domain[row].Data), string(domain[a].Data)),
		}[op]
	}
}

func TestBoundsNeverMislead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		domain := rapid.SampledFrom(domains).Draw(t, "domain")
		filter, matches := drawFilter(t, domain, 2)
		rows := rapid.SliceOfN(rapid.IntRange(nullRow, 5), 1, 4).Draw(t, "rows")
		bounds := Bounds{NoNulls: !slices.Contains(rows, nullRow), AllNull: slices.Max(rows) == nullRow}
		bounded := slices.DeleteFunc(slices.Clone(rows), func(row int) bool {
			return row == nullRow || domain[0].Type.Kind == Double && row == 5 // writers leave NaN out
		})
		if len(bounded) > 0 {
			bounds.Min, bounds.Max = &domain[slices.Min(bounded)], &domain[slices.Max(bounded)]
		}
		all := func(Path) Bounds { return bounds }
		for _, row := range rows {
			if matches(row) && !filter.MayMatch(all) || !matches(row) && filter.MustMatch(all) {
				t.Fatalf("%s misjudges row %d of %v", filter, row, rows)
			}
			one := func(Path) Bounds {
				if row == nullRow {
					return BoundsOf(NullValue(domain[0].Type))
				}
				return BoundsOf(domain[row])
			}
			if filter.MayMatch(one) != matches(row) || filter.MustMatch(one) != matches(row) {
				t.Fatalf("%s is not exact on the single row %d", filter, row)
			}
		}
	})
}

func TestValueSQL(t *testing.T) {
	for want, value := range map[string]Value{
		"CAST('-0.05' AS DECIMAL(4,2))":                   IntValue(Type{Kind: Decimal, Precision: 4, Scale: 2}, -5),
		"CAST('it''s' || chr(0) || '' AS VARCHAR)":        BytesValue(Type{Kind: Varchar}, []byte("it's\x00")),
		`CAST('\x5C\xFF' AS BLOB)`:                        BytesValue(Type{Kind: Blob}, []byte("\\\xff")),
		"CAST('0001-12-31 (BC)' AS DATE)":                 IntValue(Type{Kind: Date}, -719163),
		"CAST('-infinity' AS DATE)":                       IntValue(Type{Kind: Date}, -math.MaxInt32),
		"CAST('1969-12-31 23:59:59.5+00' AS TIMESTAMPTZ)": IntValue(Type{Kind: TimestampTZ}, -500_000),
		"CAST('24:00:00' AS TIME)":                        IntValue(Type{Kind: Time}, 86_400_000_000),
		"CAST(NULL AS UUID)":                              NullValue(Type{Kind: UUID}),
	} {
		if got := value.SQL(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
