package remote

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// fusionTypes are the types that DataFusion compares as DuckDB does, floats
// aside, by the names that its arrow_cast takes.
var fusionTypes = map[pushdown.Kind]string{
	pushdown.Boolean: "Boolean", pushdown.Varchar: "Utf8", pushdown.Float: "Float32", pushdown.Double: "Float64",
	pushdown.TinyInt: "Int8", pushdown.SmallInt: "Int16", pushdown.Integer: "Int32", pushdown.BigInt: "Int64",
	pushdown.UTinyInt: "UInt8", pushdown.USmallInt: "UInt16", pushdown.UInteger: "UInt32", pushdown.UBigInt: "UInt64",
	pushdown.HugeInt: "Decimal128(38, 0)", pushdown.Decimal: "Decimal128", pushdown.Date: "Date32",
	pushdown.TimestampS: "Timestamp(Second, None)", pushdown.TimestampMS: "Timestamp(Millisecond, None)",
	pushdown.Timestamp: "Timestamp(Microsecond, None)", pushdown.TimestampNS: "Timestamp(Nanosecond, None)",
	pushdown.TimestampTZ: `Timestamp(Microsecond, Some("UTC"))`,
}

// maxSummedDigits leaves room for ten billion rows, as DataFusion's sums wrap.
const maxSummedDigits = 28

// fusionSyntax takes only plain columns, and simple filters on them.
type fusionSyntax struct{}

func (fusionSyntax) Traits() sqlgen.Traits                             { return traits }
func (fusionSyntax) Output(sql string, _ pushdown.Type) (string, bool) { return sql, true }

// Computed neither sorts nor groups floats: DataFusion keeps the two zeros apart,
// and sorts NaN by its sign bit.
func (fusionSyntax) Computed(sql string, t pushdown.Type) sqlgen.Term {
	switch {
	case fusionTypes[t.Kind] == "":
		return sqlgen.Term{}
	case t.Kind.IsFloat():
		return sqlgen.Term{Type: t, SQL: sql}
	}
	return sqlgen.Plain(sql, t)
}

func (s fusionSyntax) column(t *table, e pushdown.Expr) sqlgen.Term {
	if len(e.Path) > 1 {
		return sqlgen.Term{}
	}
	return s.Computed(t.dialect.reference(e.Path), e.Type)
}

func (fusionSyntax) Translate(e pushdown.Expr, args []sqlgen.Term) (sqlgen.Term, bool) {
	// Its estimate for a range of UInt64 can overflow, which fails the query.
	if !e.IsSimple() || args[0].Type.Kind == pushdown.UBigInt && strings.ContainsAny(string(e.Op), "<>") {
		return sqlgen.Term{}, false
	}
	column, sql := args[0].SQL, sqlgen.Standard(e, args)
	switch {
	case e.Op == pushdown.Prefix:
		sql = fmt.Sprintf("(starts_with(%s, %s))", column, args[1].SQL)
		// starts_with becomes a LIKE in which only % is escaped.
		if prefix := string(e.Args[1].Value.Data); strings.ContainsAny(prefix, `_%\`) {
			sql = fmt.Sprintf("(left(%s, %d) = %s)", column, utf8.RuneCountInString(prefix), args[1].SQL)
		}
	case args[0].Type.Kind.IsFloat() && len(args) > 1:
		// Against a finite constant other than zero, only NaN needs care.
		sql = sqlgen.Standard(e, append([]sqlgen.Term{sqlgen.Plain(column, args[0].Type)}, args[1:]...))
		sql = strings.TrimSuffix(sql, ")") + nanClause(e.Op, column) + ")"
	}
	return sqlgen.Term{SQL: sql}, true
}

// nanClause puts every NaN above all numbers, whatever its sign and whatever
// a file's statistics leave out.
func nanClause(op pushdown.Op, column string) string {
	switch op {
	case pushdown.Less, pushdown.LessEqual:
		return " AND NOT isnan(" + column + ")"
	case pushdown.Equal, pushdown.In:
		return ""
	}
	return " OR isnan(" + column + ")"
}

func (fusionSyntax) Literal(v pushdown.Value) (string, bool) {
	cast := func(sql, to string) string { return "arrow_cast(" + sql + ", '" + to + "')" }
	name := fusionTypes[v.Type.Kind]
	switch kind := v.Type.Kind; {
	case name == "" || v.Null:
		return "", false
	case kind == pushdown.Varchar:
		return pushdown.QuoteText(v.Text()), utf8.Valid(v.Data) && !strings.ContainsRune(v.Text(), 0)
	case kind == pushdown.Boolean:
		return v.Text(), true
	case kind == pushdown.Decimal:
		return cast(pushdown.QuoteText(v.Text()), fmt.Sprintf("%s(%d, %d)", name, v.Type.Precision, v.Type.Scale)), true
	case kind.IsFloat():
		return cast(pushdown.QuoteText(v.Text()), name), v.Float() != 0 && math.Abs(v.Float()) <= math.MaxFloat64
	case kind.IsInteger():
		return cast(pushdown.QuoteText(v.Text()), name), kind != pushdown.HugeInt || v.Wide().FitsInPrecision(38)
	case kind == pushdown.Date:
		return cast(cast(fmt.Sprintf("'%d'", v.Int()), "Int32"), name), v.Infinite() == 0
	}
	return cast(cast(fmt.Sprintf("'%d'", v.Int()), "Int64"), name), v.Infinite() == 0
}

func (fusionSyntax) Measure(m pushdown.Measure, arg sqlgen.Term, _ string) (sqlgen.Term, bool) {
	sql, ok := sqlgen.Call(m, arg.SQL), m.Arg.Op == pushdown.Column
	switch of := arg.Type; {
	case m.Func == pushdown.Sum && m.Distinct:
		ok = false
	case m.Func == pushdown.Sum && of.Kind.IsInteger(): // which would wrap at 64 bits
		sql = "CAST(sum(CAST(" + arg.SQL + " AS DECIMAL(20, 0))) AS DECIMAL(38, 0))"
	case m.Func == pushdown.Sum && of.Kind == pushdown.Decimal:
		sql, ok = "CAST("+sql+" AS "+m.Type.String()+")", ok && of.Precision <= maxSummedDigits
	case m.Func == pushdown.Sum, m.Func == pushdown.Count && !m.Distinct:
	case of.Kind.IsFloat():
		ok = false
	case m.Func != pushdown.Count && of.Kind == pushdown.Varchar:
		sql = sqlgen.Call(m, arg.SQL+" || ''") // or the answer may come from statistics that were cut short
	}
	return sqlgen.Plain(sql, m.Type), ok
}
