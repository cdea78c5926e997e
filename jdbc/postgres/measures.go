package postgres

import (
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// carefulFlag is a parameter that picks one of two spellings of a measure, and
// PostgreSQL plans that one alone. Testing every decimal for NaN would slow a
// sum by half, so a statement first runs a quick spelling, which gives the same
// value or raises an error, and only then the careful one.
const carefulFlag = "$1"

func quickOrCareful(quick, careful string) string {
	return "(CASE WHEN " + carefulFlag + " THEN " + careful + " ELSE " + quick + " END)"
}

func (m command) withCare(careful bool) command {
	m.types, m.parameters = []uint32{pgtype.BoolOID}, []string{strconv.FormatBool(careful)}
	return m
}

// needsCare recognizes the errors of quick spellings: a NaN cast to an integer,
// and a sum of floats that overflows.
func needsCare(err error) bool { return stateOf(err) == "0A000" || stateOf(err) == "22003" }

func (d *database) Measure(m pushdown.Measure, arg dialect.Term) (dialect.Term, bool) {
	operand := arg.SQL
	if m.Func == pushdown.Min || m.Func == pushdown.Max {
		return d.Computed(extreme(m, arg), m.Type), arg.Ordered != "" && m.Type == arg.Type
	}
	if m.Distinct {
		if arg.Ordered == "" {
			return dialect.Term{}, false
		}
		operand = "DISTINCT " + arg.Ordered
	}
	sql := string(m.Func) + "(" + operand + ")"
	switch kind := arg.Type.Kind; {
	case kind == pushdown.Decimal && !m.Distinct:
		if bare, ok := bareDecimal(*m.Arg); ok {
			quick := "CASE WHEN sum(@1) = 'NaN' THEN sum(@1)::int8 ELSE " + string(m.Func) + "(@1) END"
			sql = quickOrCareful(expand(quick, bare), sql)
		}
	case m.Func == pushdown.Count || isExactNumber(kind):
	case kind.IsFloat() && !m.Distinct:
		exact := "sum(" + operand + "::float8::text::numeric)"
		sql = quickOrCareful("sum("+operand+"::float8)", numericToDouble(exact))
	default:
		return dialect.Term{}, false
	}
	return d.Computed(sql, m.Type), true
}

func extreme(m pushdown.Measure, arg dialect.Term) string {
	call := string(m.Func)
	switch arg.Type.Kind {
	case pushdown.Boolean:
		call = map[pushdown.Function]string{pushdown.Min: "bool_and", pushdown.Max: "bool_or"}[m.Func]
	case pushdown.UUID:
		return call + bytewise(arg.SQL+"::text") + "::uuid"
	case pushdown.Blob:
		return "decode(" + call + bytewise("encode("+arg.SQL+", 'hex')") + ", 'hex')"
	case pushdown.Decimal:
		if m.Func == pushdown.Min && arg.Column != nil {
			return withoutNaN("min(" + arg.Column.Select + ")") // NaN sorts last
		}
	}
	return call + "(" + arg.Ordered + ")"
}

// bareDecimal spells arithmetic on decimal columns with no guards: it is NaN
// where the gateway would have NULL, and cannot overflow.
func bareDecimal(e pushdown.Expr) (string, bool) {
	switch {
	case e.Type.Kind != pushdown.Decimal:
	case e.Op == pushdown.Column:
		return quoteName(e.Path[0]), true
	case e.Op == pushdown.Literal:
		return number(e.Value), !e.Value.Null
	case e.Op == pushdown.Cast:
		if from := e.Args[0].Type; e.Type.Scale >= from.Scale && wholeDigits(e.Type) >= neededDigits(e.Args[0]) {
			return bareDecimal(e.Args[0])
		}
	case isDecimalOperation(e):
		left, leftOK := bareDecimal(e.Args[0])
		right, rightOK := bareDecimal(e.Args[1])
		return "(" + left + " " + e.Func + " " + right + ")", leftOK && rightOK
	}
	return "", false
}
