package postgres

import (
	"cmp"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// carefulFlag is a parameter that picks one of two spellings of a sum of floats, and
// PostgreSQL plans that one alone. A statement first runs the quick one, which fails
// where DuckDB gives infinity, and only then the careful one.
const carefulFlag = "$1"

func quickOrCareful(quick, careful string) string {
	return "(CASE WHEN " + carefulFlag + " THEN " + careful + " ELSE " + quick + " END)"
}

func (m command) withCare(careful bool) command {
	m.types, m.parameters = []uint32{pgtype.BoolOID}, []string{strconv.FormatBool(careful)}
	return m
}

func needsCare(err error) bool { return stateOf(err) == "22003" }

// numericToDouble rounds to infinity or zero where a cast alone would fail.
func numericToDouble(numeric string) string {
	return expand("(CASE WHEN abs(@1) >= 1.797693134862315808e308 THEN sign(@1)::float8 * 'Infinity' "+
		"WHEN abs(@1) <= 2.4703282292062327e-324 THEN 0 ELSE @1::float8 END)", numeric)
}

func (d *database) Measure(m pushdown.Measure, arg sqlgen.Term, over string) (sqlgen.Term, bool) {
	operand := cmp.Or(arg.Unchecked, arg.SQL)
	if m.Func == pushdown.Min || m.Func == pushdown.Max {
		return d.Computed(extreme(m, arg, over), m.Type), arg.Ordered != "" && m.Type == arg.Type
	}
	if m.Distinct {
		operand = arg.Ordered
	}
	sql := sqlgen.Call(m, operand) + over
	switch kind := arg.Type.Kind; {
	case operand == "":
		return sqlgen.Term{}, false
	case m.Func == pushdown.Count || isExactNumber(kind) || kind == pushdown.HugeInt:
	case kind.IsFloat() && !m.Distinct:
		exact := "sum(" + operand + "::float8::text::numeric)" + over
		sql = quickOrCareful("sum("+operand+"::float8)"+over, numericToDouble(exact))
	default:
		return sqlgen.Term{}, false
	}
	return d.Computed(sql, m.Type), true
}

func extreme(m pushdown.Measure, arg sqlgen.Term, over string) string {
	call := string(m.Func)
	switch arg.Type.Kind {
	case pushdown.Boolean:
		call = map[pushdown.Function]string{pushdown.Min: "bool_and", pushdown.Max: "bool_or"}[m.Func]
	case pushdown.UUID:
		return call + bytewise(arg.SQL+"::text") + over + "::uuid"
	case pushdown.Blob:
		return "decode(" + call + bytewise("encode("+arg.SQL+", 'hex')") + over + ", 'hex')"
	case pushdown.Opaque: // few of which have min and max
		share := map[pushdown.Function]string{pushdown.Min: "0", pushdown.Max: "1"}[m.Func]
		return "percentile_disc(" + share + ") WITHIN GROUP (ORDER BY " + arg.Ordered + ")"
	}
	return call + "(" + arg.Ordered + ")" + over
}
