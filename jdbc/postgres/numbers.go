package postgres

import (
	"cmp"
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
	case from.Kind == pushdown.HugeInt && to.Kind == pushdown.Decimal:
		return fallible("@1::" + numericOf(to))
	case to.Kind == pushdown.Double && (isExactNumber(from.Kind) || from.Kind == pushdown.HugeInt):
		return spelling{template: plain, magnitude: sqlgen.ExactMagnitude}
	case isInteger && (to.Kind == pushdown.HugeInt || to.Kind.IsFloat() || to.Kind == pushdown.Varchar),
		to.Kind == pushdown.Double && from.Kind == pushdown.Float,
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
		return doubleArithmetic(e, args)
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
func doubleArithmetic(e pushdown.Expr, args []sqlgen.Term) spelling {
	const widest = 300 // powers of ten
	left, right := magnitude(args[0]), magnitude(args[1])
	divisor := e.Args[1]
	switch {
	case e.Func == "+" || e.Func == "-":
		if min(left, right) < widest/2 {
			return safe("(@1 " + e.Func + " @2)")
		}
	case left+right > widest:
	case e.Func == "*":
		return spelling{template: "(@1 * @2)", magnitude: left + right}
	case e.Func != "/":
	case divisor.Op == pushdown.Cast || divisor.Op == pushdown.Literal && divisor.Value.Float() != 0:
		return spelling{template: "(CASE WHEN @2 = 0 THEN @1 * 'Infinity' ELSE @1 / @2 END)", magnitude: left + right}
	default: // only its text tells a negative zero
		return spelling{template: "(CASE WHEN @2 = 0 THEN @1 * replace(@2::text, '0', 'Infinity')::float8 ELSE @1 / @2 END)", magnitude: left + right}
	}
	return spelling{}
}

// magnitude is [sqlgen.Term.Magnitude] for a constant too, and beyond any double's if unknown.
func magnitude(term sqlgen.Term) int {
	const unknown = 400
	if value, ok := term.Value(); ok && value.Float() == 0 {
		return 1
	} else if ok && math.Abs(value.Float()) <= math.MaxFloat64 {
		return 1 + int(math.Abs(math.Log10(math.Abs(value.Float()))))
	}
	return cmp.Or(term.Magnitude, unknown)
}
