package remote

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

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

func fusionColumn(in scope, e pushdown.Expr) (string, bool) {
	if e.Op != pushdown.Column || len(e.Path) > 1 || in.altered[e.Path[0]] || fusionTypes[e.Type.Kind] == "" {
		return "", false
	}
	return columnSQL(e.Path), true
}

// fusionTerm declines floats: DataFusion keeps the two zeros apart, and sorts
// NaN by its sign bit.
func fusionTerm(in scope, e pushdown.Expr) (string, bool) {
	sql, ok := fusionColumn(in, e)
	return sql, ok && !e.Type.Kind.IsFloat()
}

func fusionCondition(in scope, e pushdown.Expr) (string, bool) {
	if !e.IsSimple() {
		return "", false
	}
	if e.Op == pushdown.And || e.Op == pushdown.Or {
		parts, ok := printAll(e.Args, func(arg pushdown.Expr) (string, bool) { return fusionCondition(in, arg) })
		return "(" + strings.Join(parts, ") "+string(e.Op)+" (") + ")", ok
	}
	column, usable := fusionColumn(in, e.Args[0])
	constants, ok := printAll(e.Args[1:], fusionConstant)
	// Its estimate for a range of UInt64 can overflow, which fails the query.
	isWideRange := e.Args[0].Type.Kind == pushdown.UBigInt && strings.ContainsAny(string(e.Op), "<>")
	if !usable || !ok || isWideRange {
		return "", false
	}
	sql := column + " " + string(e.Op)
	switch e.Op {
	case pushdown.IsNull, pushdown.IsNotNull:
		return sql, true
	case pushdown.Prefix:
		// starts_with becomes a LIKE in which only % is escaped.
		if prefix := string(e.Args[1].Value.Data); strings.ContainsAny(prefix, `_%\`) {
			return fmt.Sprintf("left(%s, %d) = %s", column, utf8.RuneCountInString(prefix), constants[0]), true
		}
		return fmt.Sprintf("starts_with(%s, %s)", column, constants[0]), true
	case pushdown.In, pushdown.NotIn:
		sql += " (" + strings.Join(constants, ", ") + ")"
	default:
		sql += " " + constants[0]
	}
	if e.Args[0].Type.Kind.IsFloat() {
		sql += nanClause(e.Op, column)
	}
	return sql, true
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

func fusionConstant(e pushdown.Expr) (string, bool) {
	cast := func(sql, to string) string { return "arrow_cast(" + sql + ", '" + to + "')" }
	v, name := e.Value, fusionTypes[e.Type.Kind]
	switch kind := e.Type.Kind; {
	case name == "":
		return "", false
	case kind == pushdown.Varchar:
		return quoteText(v.Text()), utf8.Valid(v.Data) && !strings.ContainsRune(v.Text(), 0)
	case kind == pushdown.Boolean:
		return v.Text(), true
	case kind == pushdown.Decimal:
		return cast(quoteText(v.Text()), fmt.Sprintf("%s(%d, %d)", name, e.Type.Precision, e.Type.Scale)), true
	case kind.IsFloat():
		return cast(quoteText(v.Text()), name), v.Float() != 0 && math.Abs(v.Float()) <= math.MaxFloat64
	case kind.IsInteger():
		return cast(quoteText(v.Text()), name), kind != pushdown.HugeInt || v.Wide().FitsInPrecision(38)
	case kind == pushdown.Date:
		return cast(cast(fmt.Sprintf("'%d'", v.Int()), "Int32"), name), v.Infinite() == 0
	}
	return cast(cast(fmt.Sprintf("'%d'", v.Int()), "Int64"), name), v.Infinite() == 0
}

func fusionMeasure(in scope, m pushdown.Measure) (string, bool) {
	if m.Arg == nil {
		return "count(*)", true
	}
	arg, ok := fusionColumn(in, *m.Arg)
	of := m.Arg.Type
	switch {
	case m.Func == pushdown.Sum && m.Distinct:
		ok = false
	case m.Func == pushdown.Sum && of.Kind.IsInteger(): // which would wrap at 64 bits
		return "CAST(sum(CAST(" + arg + " AS DECIMAL(20, 0))) AS DECIMAL(38, 0))", ok
	case m.Func == pushdown.Sum && of.Kind == pushdown.Decimal:
		return "CAST(sum(" + arg + ") AS " + m.Type.String() + ")", ok && of.Precision <= maxSummedDigits
	case m.Func == pushdown.Sum, m.Func == pushdown.Count && !m.Distinct:
	case of.Kind.IsFloat():
		ok = false
	case m.Func != pushdown.Count && of.Kind == pushdown.Varchar:
		arg += " || ''" // or the answer may come from statistics that were cut short
	}
	return measureSQL(m, arg), ok
}

// printAll prints every item, or reports that one was declined.
func printAll[T any](items []T, show func(T) (string, bool)) ([]string, bool) {
	texts := make([]string, len(items))
	for i, item := range items {
		var ok bool
		if texts[i], ok = show(item); !ok {
			return nil, false
		}
	}
	return texts, true
}
