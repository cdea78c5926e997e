package postgres

import (
	"fmt"
	"math"
	"slices"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// integerDigits holds the length of each integer type's largest value.
var integerDigits = map[pushdown.Kind]int32{pushdown.SmallInt: 5, pushdown.Integer: 10, pushdown.BigInt: 19}

func isExactNumber(kind pushdown.Kind) bool {
	return integerDigits[kind] > 0 || kind == pushdown.Decimal
}

// cast spells the conversions that round nothing, or round as DuckDB's do.
func (d *database) cast(e pushdown.Expr, from pushdown.Type) spelling {
	const exactInDouble = 15 // digits
	to, plain := e.Type, "@1::"+remoteTypes[e.Type.Kind]
	isInteger := integerDigits[from.Kind] > 0
	switch {
	case sqlgen.IsServerType(from.Kind) && to.Kind == pushdown.Varchar:
		return safe("@1")
	case sqlgen.IsCalendar(from.Kind):
		return d.dateCast(e, from.Kind)
	case isInteger && integerDigits[to.Kind] >= integerDigits[from.Kind]:
		return safe("@1") // integers of any width compare, and an index still serves
	case isInteger && integerDigits[to.Kind] > 0:
		return fallible(plain)
	case isExactNumber(from.Kind) && to.Kind == pushdown.Decimal && to.Scale >= from.Scale:
		if sqlgen.WholeDigits(to) < sqlgen.NeededDigits(e.Args[0]) {
			return fallible("@1::" + numericOf(to))
		}
		return safe(plain)
	case isInteger && (to.Kind == pushdown.HugeInt || to.Kind.IsFloat() || to.Kind == pushdown.Varchar),
		to.Kind == pushdown.Double && (from.Kind == pushdown.Float || from.Kind == pushdown.Decimal && from.Precision <= exactInDouble),
		from.Kind == pushdown.Boolean && to.Kind == pushdown.Integer,
		from.Kind == pushdown.UUID && to.Kind == pushdown.Varchar:
		return safe(plain)
	}
	return spelling{}
}

func numericOf(t pushdown.Type) string { return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale) }

func arithmetic(e pushdown.Expr, args []sqlgen.Term) spelling {
	switch kind := e.Type.Kind; {
	case len(args) > 2 || slices.ContainsFunc(args, func(arg sqlgen.Term) bool { return arg.Type.Kind != kind }):
		return spelling{}
	case integerDigits[kind] > 0:
		return integerArithmetic(e.Func, "::"+remoteTypes[kind], args)
	case len(args) == 1 && e.Func == "-":
		return safe("(-@1)")
	case len(args) == 1 && e.Func == "abs":
		return safe("abs(@1)")
	case sqlgen.IsDecimalOperation(e):
		return decimalArithmetic(e)
	case kind == pushdown.Double && len(args) == 2:
		return doubleArithmetic(e)
	}
	return spelling{}
}

// integerArithmetic casts its operands, so that it overflows where DuckDB does.
func integerArithmetic(function, as string, args []sqlgen.Term) spelling {
	if len(args) == 1 {
		return fallible(map[string]string{"-": "(-@1" + as + ")", "abs": "abs(@1" + as + ")"}[function])
	}
	switch function {
	case "+", "-", "*":
		return fallible("(@1" + as + " " + function + " @2" + as + ")")
	case "%", "//":
		if divisor, ok := args[1].Value(); ok && divisor.Int() != 0 && divisor.Int() != -1 {
			return safe("(@1 " + function[:1] + " @2)")
		}
	}
	return spelling{}
}

func decimalArithmetic(e pushdown.Expr) spelling {
	template := "(@1 " + e.Func + " @2)"
	if sqlgen.NeededDigits(e) > sqlgen.WholeDigits(e.Type) {
		return fallible(template + "::" + numericOf(e.Type))
	}
	return safe(template)
}

// doubleArithmetic avoids overflow, underflow and division by zero, which only
// PostgreSQL takes for errors.
func doubleArithmetic(e pushdown.Expr) spelling {
	left, right := e.Args[0], e.Args[1]
	switch e.Func {
	case "+", "-":
		if isModerate(left) || isModerate(right) {
			return safe("(@1 " + e.Func + " @2)")
		}
	case "*":
		if isModerate(left) && isModerate(right) {
			return safe("(@1 * @2)")
		}
	case "/":
		if isModerate(left) && isModerate(right) {
			return safe("(CASE WHEN @2 = 0 THEN @1 * 'Infinity' ELSE @1 / @2 END)")
		}
	}
	return spelling{}
}

// isModerate reports whether a double is sure to be far from the limits of its
// type, and not a negative zero.
func isModerate(e pushdown.Expr) bool {
	if e.Op == pushdown.Literal {
		size := math.Abs(e.Value.Float())
		return size > 1e-100 && size < 1e100 || e.Value.Low == 0
	}
	return e.Op == pushdown.Cast && isExactNumber(e.Args[0].Type.Kind)
}
