package postgres

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (d *database) hasEncoding(names ...string) bool {
	encoding := d.encoding.Load()
	return encoding != nil && slices.Contains(names, *encoding)
}

func (d *database) Computed(sql string, t pushdown.Type) sqlgen.Term {
	term := sqlgen.Term{Type: t, SQL: sql}
	switch {
	case t.Kind == pushdown.Varchar:
		// In these encodings alone, bytes sort as UTF-8's do.
		if d.hasEncoding("UTF8", "LATIN1", "SQL_ASCII") {
			term.Ordered = bytewise(sql)
		}
	case remoteTypes[t.Kind] != "", sqlgen.IsServerType(t.Kind):
		term.Ordered = sql
	}
	return term
}

func bytewise(text string) string { return "(" + text + ` COLLATE "C")` }

func (*database) Output(sql string, t pushdown.Type) (string, bool) {
	switch t.Kind {
	case pushdown.Enum:
		return sql + "::text", true
	case pushdown.Opaque:
		name, _ := t.SourceType()
		return textOf(sql, name), true
	}
	remote, ok := remoteTypes[t.Kind]
	return sql + "::" + remote, ok
}

func (*database) Traits() sqlgen.Traits { return sqlgen.Traits{Nulls: sqlgen.NullsHigh} }

// Same compares arrays, in which NULLs are equal. IS NOT DISTINCT FROM would need a nested loop.
func (*database) Same(a, b sqlgen.Term) string {
	as := "::" + remoteTypes[a.Type.Kind]
	if as == "::" { // the server's own type
		as = ""
	}
	return "(ARRAY[" + a.Ordered + as + "] = ARRAY[" + b.Ordered + as + "])"
}

func (*database) Only(value, from string) string { return "(SELECT " + value + " " + from + ")" }

// Sample declines views and foreign tables: PostgreSQL refuses to sample them,
// and returns all of a foreign partition.
func (*database) Sample(table *dialect.Table, sample pushdown.Sample) (clause, condition string, ok bool) {
	method := "BERNOULLI"
	if sample.System {
		method = "SYSTEM"
	}
	clause = fmt.Sprintf("TABLESAMPLE %s (%g) REPEATABLE (%d)", method, sample.Percent, sample.Seed)
	return clause, "", table.Data.(family).isStored() && sample.Percent >= 0 && sample.Percent <= 100
}

func (d *database) Translate(e pushdown.Expr, args []sqlgen.Term) (sqlgen.Term, bool) {
	if remoteTypes[e.Type.Kind] == "" || len(args) == 0 {
		return sqlgen.Term{}, false
	}
	var s spelling
	switch kind := args[0].Type.Kind; {
	case e.Op == pushdown.Cast || e.Op == pushdown.TryCast:
		if s = d.cast(e, args[0].Type); s.mayFail && e.Op == pushdown.TryCast {
			return sqlgen.Term{}, false
		}
	case isExactNumber(kind) || kind.IsFloat():
		s = arithmetic(e, args)
	case slices.ContainsFunc(args, func(arg sqlgen.Term) bool { return sqlgen.IsCalendar(arg.Type.Kind) }):
		s = d.dateCall(e, args)
	case kind == pushdown.Varchar && d.hasEncoding("UTF8"):
		s = textCall(e, args)
	}
	operands, unchecked := make([]string, len(args)), make([]string, len(args))
	for i, arg := range args {
		operands[i], unchecked[i] = arg.SQL, cmp.Or(arg.Unchecked, arg.SQL)
	}
	term := d.Computed(expand(s.template, operands...), e.Type)
	if term.MayFail, term.Magnitude = s.mayFail, s.magnitude; sqlgen.IsDecimalOperation(e) {
		term.Unchecked = expand("(@1 "+e.Func+" @2)", unchecked...)
	} else if e.Op == pushdown.Cast && sqlgen.KeepsFraction(args[0].Type, e.Type) && !s.mayFail && args[0].Type.Precision < maxPrecision {
		term.Unchecked = args[0].Unchecked
	}
	return term, s.template != ""
}

// spelling is a template for [expand]. The zero value declines.
type spelling struct {
	template  string
	mayFail   bool
	magnitude int
}

func safe(template string) spelling     { return spelling{template: template} }
func fallible(template string) spelling { return spelling{template: template, mayFail: true} }

// quoteText means the same whatever standard_conforming_strings is.
func quoteText(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

func isStorable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// expand puts operands in place of @1, @2 and so on, and never looks inside them.
func expand(template string, operands ...string) string {
	pairs := make([]string, 0, 2*len(operands))
	for i, operand := range operands {
		pairs = append(pairs, "@"+strconv.Itoa(i+1), operand)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

func (d *database) Literal(v pushdown.Value) (string, bool) {
	remote, ok := remoteTypes[v.Type.Kind]
	switch {
	case sqlgen.IsServerType(v.Type.Kind) && v.Null:
		return "NULL", true
	case sqlgen.IsServerType(v.Type.Kind):
		// It takes the type of what it is compared with, unless that is a row.
		if name, _ := v.Type.SourceType(); v.Type.Kind == pushdown.Opaque && strings.Contains(name, ".") {
			return quoteText(v.Text()) + "::" + name, d.holds(v.Text())
		}
		return quoteText(v.Text()), d.holds(v.Text())
	case !ok:
		return "", false
	case v.Null:
		return "NULL::" + remote, true
	}
	var text string
	switch v.Type.Kind {
	case pushdown.Boolean:
		return strconv.FormatBool(v.Int() != 0), true
	case pushdown.SmallInt, pushdown.Integer, pushdown.BigInt, pushdown.HugeInt, pushdown.Decimal:
		return number(v), true
	case pushdown.Varchar:
		// It has no type, so that it takes that of a char column.
		return quoteText(string(v.Data)), d.holds(string(v.Data))
	case pushdown.Float, pushdown.Double:
		text = strings.Replace(strconv.FormatFloat(v.Float(), 'g', -1, 64), "Inf", "Infinity", 1)
	case pushdown.Blob:
		text = `\x` + hex.EncodeToString(v.Data)
	case pushdown.UUID:
		text = string(v.Data)
	default:
		text, ok = moment(v)
	}
	return quoteText(text) + "::" + remote, ok
}

// holds reports whether the database's encoding is sure to have the text.
func (d *database) holds(text string) bool {
	return isStorable(text) && (d.hasEncoding("UTF8") || utf8.RuneCountInString(text) == len(text))
}

// number gives a numeric a point, or PostgreSQL would compute with it as an integer.
func number(v pushdown.Value) string {
	if v.Type.Scale == 0 && remoteTypes[v.Type.Kind] == "numeric" {
		return sqlgen.Signed(v.Text() + ".0")
	}
	return sqlgen.Signed(v.Text())
}

// moment spells a date, time or timestamp that lies within PostgreSQL's range.
func moment(v pushdown.Value) (string, bool) {
	at, layout := v.Time(), "-01-02 15:04:05.999999"
	switch v.Type.Kind {
	case pushdown.Time, pushdown.TimeNS:
		return v.Text(), true
	case pushdown.Date:
		layout = "-01-02"
	case pushdown.TimestampTZ, pushdown.TimestampTZNS:
		layout += "-07"
	}
	switch year := at.Year(); {
	case v.Infinite() != 0:
		return v.Text(), true
	case year > 0:
		return fmt.Sprintf("%04d%s", year, at.Format(layout)), year < 5_874_897
	default:
		return fmt.Sprintf("%04d%s BC", 1-year, at.Format(layout)), year > -4712
	}
}
