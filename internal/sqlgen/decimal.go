package sqlgen

import (
	"strings"

	"flightgate/pushdown"
)

// A database's decimals grow as they must, where DuckDB's overflow. A dialect compares
// [NeededDigits] with [WholeDigits] to learn whether it has to check for that.

var integerDigits = map[pushdown.Kind]int32{
	pushdown.TinyInt: 3, pushdown.UTinyInt: 3, pushdown.SmallInt: 5, pushdown.USmallInt: 5, pushdown.Integer: 10,
	pushdown.UInteger: 10, pushdown.BigInt: 19, pushdown.UBigInt: 20, pushdown.HugeInt: 39,
}

// WholeDigits counts the digits before the point in an integer or decimal type.
func WholeDigits(t pushdown.Type) int32 { return max(integerDigits[t.Kind], t.Precision-t.Scale) }

// NeededDigits bounds the digits before the point in e's exact value, which
// DuckDB's type for it may overstate or fall short of.
func NeededDigits(e pushdown.Expr) int32 {
	operand := func(i int) int32 { return min(NeededDigits(e.Args[i]), WholeDigits(e.Args[i].Type)) }
	switch {
	case e.Op == pushdown.Literal && !e.Value.Null:
		whole, _, _ := strings.Cut(strings.TrimLeft(e.Value.Text(), "-0"), ".")
		return int32(len(whole))
	case e.Op == pushdown.Cast && KeepsFraction(e.Args[0].Type, e.Type):
		return operand(0)
	case !IsDecimalOperation(e):
		return WholeDigits(e.Type)
	case e.Func == "*":
		return operand(0) + operand(1)
	}
	return max(operand(0), operand(1)) + 1
}

// KeepsFraction reports whether a cast is to a decimal, and rounds nothing.
func KeepsFraction(from, to pushdown.Type) bool {
	return (from.Kind.IsInteger() || from.Kind == pushdown.Decimal) && to.Kind == pushdown.Decimal && from.Scale <= to.Scale
}

// IsDecimalOperation reports whether e adds, subtracts or multiplies two
// decimals without rounding.
func IsDecimalOperation(e pushdown.Expr) bool {
	if e.Op != pushdown.Call || e.Type.Kind != pushdown.Decimal || len(e.Args) != 2 {
		return false
	}
	left, right := e.Args[0].Type, e.Args[1].Type
	return (e.Func == "+" || e.Func == "-") && e.Type.Scale == max(left.Scale, right.Scale) ||
		e.Func == "*" && e.Type.Scale == left.Scale+right.Scale
}
