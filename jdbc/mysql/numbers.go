package mysql

import (
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// bitsOf returns the width of an integer kind, or zero.
func bitsOf(kind pushdown.Kind) (bits int, unsigned bool) {
	if !kind.IsInteger() {
		return 0, false
	}
	stored := typeOf(kind).Field("").Type
	return stored.(arrow.FixedWidthDataType).BitWidth(), arrow.IsUnsignedInteger(stored.ID())
}

// longestGuard bounds the SQL that an overflow check repeats, which would double at each level.
const longestGuard = 2000

// cast spells the casts that round nothing, and those to DOUBLE.
func cast(e pushdown.Expr, arg sqlgen.Term) (sqlgen.Term, bool) {
	from, to := arg.Type, e.Type
	fromBits, fromUnsigned := bitsOf(from.Kind)
	toBits, toUnsigned := bitsOf(to.Kind)
	widens := from.Kind.IsInteger() && fromBits < toBits && (fromUnsigned || !toUnsigned)
	switch {
	case widens && fromUnsigned && !toUnsigned && toBits <= 64:
		return sqlgen.Plain("CAST("+arg.SQL+" AS SIGNED)", to), true
	case from == to, widens, from.Kind == pushdown.Float && to.Kind == pushdown.Double:
		return sqlgen.Term{Type: to, SQL: arg.SQL, Ordered: arg.Ordered, Unsortable: arg.Unsortable}, true
	case sqlgen.KeepsFraction(from, to):
		return fitted(e, arg.SQL)
	case from.Kind == pushdown.Opaque && to.Kind == pushdown.Varchar:
		return syntax{}.Computed(arg.SQL, to), true
	case from.Kind == pushdown.Boolean && to.Kind.IsInteger():
		return sqlgen.Plain(arg.SQL, to), true
	case isExactNumber(from.Kind) && to.Kind == pushdown.Double:
		return syntax{}.Computed(arg.SQL, to), true
	case sqlgen.IsCalendar(from.Kind) && sqlgen.IsCalendar(to.Kind):
		return calendarCast(arg, to, e.Zone)
	}
	return sqlgen.Term{}, false
}

func arithmetic(e pushdown.Expr, args []sqlgen.Term) (sqlgen.Term, bool) {
	if len(args) != 2 {
		return sqlgen.Term{}, false
	}
	a, b := args[0], args[1]
	switch bits, unsigned := bitsOf(e.Type.Kind); {
	case e.Type.Kind == pushdown.Decimal && a.Type.Kind == pushdown.Decimal && b.Type.Kind == pushdown.Decimal:
		return decimalArithmetic(e, a, b)
	case a.Type != e.Type || b.Type != e.Type:
	case e.Type.Kind.IsInteger() && !unsigned && bits <= 64:
		return integerArithmetic(e, a, b)
	case e.Type.Kind == pushdown.Double && b.Constant != nil:
		// The server has no infinity, so only what cannot grow is safe.
		if factor := math.Abs(b.Constant.Float()); e.Func == "/" && factor >= 1 || e.Func == "*" && factor <= 1 {
			return syntax{}.Computed(infix(a, e.Func, b), e.Type), true
		}
	case e.Type.Kind == pushdown.Double && a.Constant != nil && e.Func == "*":
		return arithmetic(e, []sqlgen.Term{b, a})
	}
	return sqlgen.Term{}, false
}

func infix(a sqlgen.Term, operator string, b sqlgen.Term) string {
	return "(" + a.SQL + " " + operator + " " + b.SQL + ")"
}

func integerArithmetic(e pushdown.Expr, a, b sqlgen.Term) (sqlgen.Term, bool) {
	switch e.Func {
	case "%", "//":
		operator := map[string]string{"%": "MOD", "//": "DIV"}[e.Func]
		return sqlgen.Plain(infix(a, operator, b), e.Type), b.Constant != nil && b.Constant.Int() > 0
	case "+", "-", "*":
		sql := infix(a, e.Func, b)
		// The server computes in 64 bits. Sliding a narrower result to each end of them overflows where DuckDB does.
		if bits, _ := bitsOf(e.Type.Kind); bits < 64 {
			sql = fmt.Sprintf("(%s + %d - %[2]d - %[2]d + %[2]d)", sql, uint64(1)<<63-uint64(1)<<(bits-1))
		}
		term := sqlgen.Plain(sql, e.Type)
		term.MayFail = true
		return term, true
	}
	return sqlgen.Term{}, false
}

func decimalArithmetic(e pushdown.Expr, a, b sqlgen.Term) (sqlgen.Term, bool) {
	if scale := e.Type.Scale; !sqlgen.IsDecimalOperation(e) || scale > mostScale || sqlgen.NeededDigits(e)+scale > mostDigits {
		return sqlgen.Term{}, false
	}
	if a.Column == nil && b.Column == nil {
		// The server may hold both as integers, which overflow at 64 bits.
		a.SQL = fmt.Sprintf("CAST(%s AS %s)", a.SQL, a.Type)
	}
	return fitted(e, infix(a, e.Func, b))
}

// fitted makes sql, the value of e, fail where it exceeds e's DECIMAL type.
func fitted(e pushdown.Expr, sql string) (sqlgen.Term, bool) {
	whole := sqlgen.WholeDigits(e.Type)
	if sqlgen.NeededDigits(e) <= whole {
		return sqlgen.Plain(sql, e.Type), true
	}
	// The quotient is zero if the value fits, and otherwise the product overflows.
	term := sqlgen.Plain(fmt.Sprintf("(%[1]s + %[1]s DIV 1%s * %d * 4)", sql, strings.Repeat("0", int(whole)), int64(1)<<62), e.Type)
	term.MayFail = true
	return term, len(sql) <= longestGuard && e.Op != pushdown.TryCast
}
