package mysql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// syntax spells only what MySQL 8 and MariaDB both accept.
type syntax struct{}

func asText(sql string) string   { return "CONVERT(" + sql + " USING utf8mb4)" }
func asBinary(sql string) string { return "CAST(" + sql + " AS BINARY)" }

func isExactNumber(kind pushdown.Kind) bool { return kind.IsInteger() || kind == pushdown.Decimal }

// Computed takes text in UTF-8, under any collation or none.
func (syntax) Computed(sql string, t pushdown.Type) sqlgen.Term {
	switch kind := t.Kind; {
	case kind == pushdown.Varchar || kind == pushdown.UUID:
		// A collation named _bin would still ignore trailing spaces.
		return sqlgen.Term{Type: t, SQL: asText(sql), Ordered: asBinary(sql)}
	case kind == pushdown.Blob:
		return sqlgen.Term{Type: t, SQL: sql, Ordered: asBinary(sql)}
	case kind.IsFloat():
		// The sum has one zero, and no fixed decimals to round to.
		return sqlgen.Plain("("+sql+" + 0e0)", t)
	case kind == pushdown.Boolean || isExactNumber(kind) || sqlgen.IsCalendar(kind) || kind == pushdown.Opaque:
		return sqlgen.Plain(sql, t)
	}
	return sqlgen.Term{Type: t, SQL: sql}
}

func (s syntax) Translate(e pushdown.Expr, args []sqlgen.Term) (sqlgen.Term, bool) {
	switch {
	case len(args) == 0, slices.ContainsFunc(args, func(arg sqlgen.Term) bool { return arg.Constant != nil && arg.Constant.Null }):
		return sqlgen.Term{}, false
	case e.Op == pushdown.Cast || e.Op == pushdown.TryCast:
		return cast(e, args[0])
	case sqlgen.IsCalendar(args[len(args)-1].Type.Kind):
		return calendarCall(e, args)
	case args[0].Type.Kind == pushdown.Varchar:
		return textCall(e, args)
	}
	return arithmetic(e, args)
}

func (s syntax) Measure(m pushdown.Measure, arg sqlgen.Term, over string) (sqlgen.Term, bool) {
	kind, operand := arg.Type.Kind, arg.Ordered
	switch {
	case m.Func == pushdown.Count && !m.Distinct:
		operand = arg.SQL
	case operand == "", m.Distinct && arg.Unsortable:
		return sqlgen.Term{}, false
	case m.Func == pushdown.Sum && !isExactNumber(kind) && !kind.IsFloat() && kind != pushdown.Boolean:
		return sqlgen.Term{}, false
	}
	m.Func = pushdown.Function(strings.ToUpper(string(m.Func)))
	term := s.Computed(sqlgen.Call(m, operand)+over, m.Type)
	if m.Type.Kind.IsBytes() && arg.Unsortable {
		term.Ordered = ""
	}
	return term, true
}

func (s syntax) Output(sql string, t pushdown.Type) (string, bool) {
	if t.Kind == pushdown.Opaque {
		return asText(sql), true
	}
	return sql, s.Computed(sql, t).Ordered != ""
}

func (syntax) Traits() sqlgen.Traits {
	return sqlgen.Traits{Nulls: sqlgen.NullsAlwaysLow, RepeatsCommons: true, NoFullJoin: true}
}

func (syntax) Same(a, b sqlgen.Term) string   { return "(" + a.Ordered + " <=> " + b.Ordered + ")" }
func (syntax) Only(value, from string) string { return "(SELECT " + value + " " + from + ")" }

// Sample draws each row on its own, as the server cannot sample blocks.
func (syntax) Sample(_ *dialect.Table, sample pushdown.Sample) (clause, condition string, ok bool) {
	// RAND begins alike for seeds that are close.
	seed := rand.NewPCG(uint64(sample.Seed), 0).Uint64() >> 33
	return "", fmt.Sprintf("(RAND(%d) < %e)", seed, sample.Percent/100), true
}

// MySQL's limits on a DECIMAL. MariaDB's are no lower.
const (
	mostDigits = 65
	mostScale  = 30
)

var quoteName = sqlgen.Backquote

// quoteText falls back on hexadecimal, which means the same under every sql_mode and cannot break a log's lines.
func quoteText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || r == '\'' || !unicode.IsPrint(r) }) {
		return fmt.Sprintf("_utf8mb4 X'%X'", text)
	}
	return "'" + text + "'"
}

func (syntax) Literal(v pushdown.Value) (string, bool) {
	switch kind := v.Type.Kind; {
	case v.Null:
		return "NULL", true
	case kind == pushdown.Boolean:
		return strconv.FormatInt(v.Int(), 10), true
	case kind.IsInteger() || kind == pushdown.Decimal:
		return sqlgen.Signed(v.Text()), v.Type.Scale <= mostScale
	case kind.IsFloat(): // the exponent makes it a DOUBLE
		return sqlgen.Signed(strconv.FormatFloat(v.Float(), 'e', -1, 64)), !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	case v.Type == jsonType: // or it would be a JSON string
		return "CAST(" + quoteText(v.Text()) + " AS JSON)", utf8.Valid(v.Data)
	case kind == pushdown.Varchar || kind == pushdown.UUID || kind == pushdown.Opaque:
		return quoteText(string(v.Data)), utf8.Valid(v.Data)
	case kind == pushdown.Blob:
		return fmt.Sprintf("_binary X'%X'", v.Data), true
	case !sqlgen.IsCalendar(kind) || v.Infinite() != 0 || v.Time().Year() < 1 || v.Time().Year() > 9999:
		return "", false
	case kind == pushdown.Date:
		return v.Time().Format("DATE '2006-01-02'"), true
	}
	return v.Time().Format("TIMESTAMP '2006-01-02 15:04:05.999999'"), true
}
