package mysql

import (
	"fmt"
	"math"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// width describes an integer kind. Digits is how many its largest value has.
type width struct {
	bits, digits int32
	unsigned     bool
}

var widths = map[pushdown.Kind]width{
	pushdown.TinyInt: {8, 3, false}, pushdown.UTinyInt: {8, 3, true},
	pushdown.SmallInt: {16, 5, false}, pushdown.USmallInt: {16, 5, true},
	pushdown.Integer: {32, 10, false}, pushdown.UInteger: {32, 10, true},
	pushdown.BigInt: {64, 19, false}, pushdown.UBigInt: {64, 20, true},
	pushdown.HugeInt: {128, 39, false},
}

// longestGuard bounds the SQL that an overflow check repeats, which would double at each level.
const longestGuard = 2000

func wholeDigits(t pushdown.Type) int32 {
	if t.Kind == pushdown.Decimal {
		return t.Precision - t.Scale
	}
	return widths[t.Kind].digits
}

// cast spells the casts that round nothing, and those from an integer to DOUBLE.
func cast(e pushdown.Expr, arg dialect.Term) (dialect.Term, bool) {
	from, to := arg.Type, e.Type
	source, target := widths[from.Kind], widths[to.Kind]
	widens := from.Kind.IsInteger() && source.bits < target.bits && (source.unsigned || !target.unsigned)
	switch {
	case widens && source.unsigned && !target.unsigned && target.bits <= 64:
		return dialect.Plain("CAST("+arg.SQL+" AS SIGNED)", to), true
	case from == to, widens, from.Kind == pushdown.Float && to.Kind == pushdown.Double:
		return dialect.Term{Type: to, SQL: arg.SQL, Ordered: arg.Ordered, Unsortable: arg.Unsortable}, true
	case keepsFraction(from, to):
		return fitted(e, arg.SQL)
	case from.Kind == pushdown.Boolean && to.Kind.IsInteger():
		return dialect.Plain(arg.SQL, to), true
	case from.Kind.IsInteger() && source.bits <= 64 && to.Kind == pushdown.Double:
		return syntax{}.Computed(arg.SQL, to), true
	case isCalendar(from.Kind) && isCalendar(to.Kind):
		return calendarCast(arg, to, e.Zone)
	}
	return dialect.Term{}, false
}

func arithmetic(e pushdown.Expr, args []dialect.Term) (dialect.Term, bool) {
	if len(args) != 2 {
		return dialect.Term{}, false
	}
	a, b := args[0], args[1]
	switch size := widths[e.Type.Kind]; {
	case e.Type.Kind == pushdown.Decimal && a.Type.Kind == pushdown.Decimal && b.Type.Kind == pushdown.Decimal:
		return decimalArithmetic(e, a, b)
	case a.Type != e.Type || b.Type != e.Type:
	case e.Type.Kind.IsInteger() && !size.unsigned && size.bits <= 64:
		return integerArithmetic(e, a, b)
	case e.Type.Kind == pushdown.Double && b.Constant != nil:
		// The server has no infinity, so only what cannot grow is safe.
		if factor := math.Abs(b.Constant.Float()); e.Func == "/" && factor >= 1 || e.Func == "*" && factor <= 1 {
			return syntax{}.Computed(infix(a, e.Func, b), e.Type), true
		}
	}
	return dialect.Term{}, false
}

func infix(a dialect.Term, operator string, b dialect.Term) string {
	return "(" + a.SQL + " " + operator + " " + b.SQL + ")"
}

func integerArithmetic(e pushdown.Expr, a, b dialect.Term) (dialect.Term, bool) {
	switch e.Func {
	case "%", "//":
		operator := map[string]string{"%": "MOD", "//": "DIV"}[e.Func]
		return dialect.Plain(infix(a, operator, b), e.Type), b.Constant != nil && b.Constant.Int() > 0
	case "+", "-", "*":
		sql := infix(a, e.Func, b)
		// The server computes in 64 bits. Sliding a narrower result to each end of them overflows where DuckDB does.
		if bits := widths[e.Type.Kind].bits; bits < 64 {
			sql = fmt.Sprintf("(%s + %d - %[2]d - %[2]d + %[2]d)", sql, uint64(1)<<63-uint64(1)<<(bits-1))
		}
		term := dialect.Plain(sql, e.Type)
		term.MayFail = true
		return term, true
	}
	return dialect.Term{}, false
}

// mostWholeDigits bounds the digits before e's point, were its own type no limit.
func mostWholeDigits(e pushdown.Expr) int32 {
	operand := func(i int) int32 { return min(mostWholeDigits(e.Args[i]), wholeDigits(e.Args[i].Type)) }
	switch {
	case e.Op == pushdown.Literal && !e.Value.Null:
		whole, _, _ := strings.Cut(strings.TrimLeft(e.Value.Text(), "-0"), ".")
		return int32(len(whole))
	case e.Op == pushdown.Cast && keepsFraction(e.Args[0].Type, e.Type):
		return operand(0)
	case e.Type.Kind != pushdown.Decimal || len(e.Args) != 2:
	case e.Func == "+" || e.Func == "-":
		return max(operand(0), operand(1)) + 1
	case e.Func == "*":
		return operand(0) + operand(1)
	}
	return wholeDigits(e.Type)
}

func keepsFraction(from, to pushdown.Type) bool {
	return isExactNumber(from.Kind) && to.Kind == pushdown.Decimal && from.Scale <= to.Scale
}

func decimalArithmetic(e pushdown.Expr, a, b dialect.Term) (dialect.Term, bool) {
	widest := max(a.Type.Scale, b.Type.Scale)
	scale, known := map[string]int32{"+": widest, "-": widest, "*": a.Type.Scale + b.Type.Scale}[e.Func]
	if !known || scale != e.Type.Scale || scale > mostScale || mostWholeDigits(e)+scale > mostDigits {
		return dialect.Term{}, false
	}
	if a.Column == nil && b.Column == nil {
		// The server may hold both as integers, which overflow at 64 bits.
		a.SQL = fmt.Sprintf("CAST(%s AS %s)", a.SQL, a.Type)
	}
	return fitted(e, infix(a, e.Func, b))
}

// fitted makes sql, the value of e, fail where it exceeds e's DECIMAL type.
func fitted(e pushdown.Expr, sql string) (dialect.Term, bool) {
	whole := wholeDigits(e.Type)
	if mostWholeDigits(e) <= whole {
		return dialect.Plain(sql, e.Type), true
	}
	// The quotient is zero if the value fits, and otherwise the product overflows.
	term := dialect.Plain(fmt.Sprintf("(%[1]s + %[1]s DIV 1%s * %d * 4)", sql, strings.Repeat("0", int(whole)), int64(1)<<62), e.Type)
	term.MayFail = true
	return term, len(sql) <= longestGuard && e.Op != pushdown.TryCast
}
