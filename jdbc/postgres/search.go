package postgres

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

var (
	_ sqlgen.Folder    = (*database)(nil)
	_ sqlgen.Extractor = (*database)(nil)
	_ sqlgen.Narrower  = (*database)(nil)
	_ sqlgen.Shifter   = (*database)(nil)
)

// Fold leaves ASCII to lower or upper, which under "C" change nothing else, and are quicker than translate.
func (d *database) Fold(text sqlgen.Term, folding sqlgen.Folding) (sqlgen.Term, bool) {
	sql := folding.Function() + bytewise(text.SQL)
	for i, from := range folding.From {
		if from > unicode.MaxASCII {
			sql = "replace(" + sql + ", " + quoteText(string(from)) + ", " + quoteText(string(folding.To[i])) + ")"
		}
	}
	return d.Computed(sql, text.Type), d.hasEncoding("UTF8")
}

// Member is spelt as an index on it would be. It declines json, whose repeated keys PostgreSQL reads otherwise.
func (d *database) Member(document sqlgen.Term, keys []string) (sqlgen.Term, bool) {
	if document.Type != pushdown.OpaqueJSON("jsonb") || document.Ordered == "" || !d.hasEncoding("UTF8") {
		return sqlgen.Term{}, false
	}
	sql := document.Ordered
	for _, key := range keys[:len(keys)-1] {
		sql += " -> " + quoteText(key)
	}
	term := d.Computed("("+sql+" ->> "+quoteText(keys[len(keys)-1])+")", pushdown.Type{Kind: pushdown.Varchar})
	term.Equal = term.SQL
	return term, true
}

// Narrow lets the indexes on lower(x) and on arrays serve.
func (d *database) Narrow(e pushdown.Expr, args []sqlgen.Term) (string, bool) {
	if len(args) < 2 {
		return "", false
	}
	switch column := args[0].Column.(type) {
	case sqlgen.Folded:
		list := sqlgen.List(column.Sought(e, sqlgen.ASCIIOnly, sqlgen.Dotted, sqlgen.Turkish), quoteText)
		return column.Function() + "(" + column.Text.SQL + ") IN " + list, list != "" && column.Text.Equal != "" && isStorable(list)
	case attribute:
		return d.membership(e, column, args[0].SQL)
	}
	return "", false
}

var memberships = []string{"list_contains", "list_has", "array_contains", "array_has", "contains"}

// membership is rechecked, as PostgreSQL would also search an array of more dimensions than its type.
func (d *database) membership(e pushdown.Expr, a attribute, column string) (string, bool) {
	sought, operator := e.Args[1:], " @> "
	if list := e.Args[1]; slices.Contains([]string{"list_has_any", "array_has_any", "&&"}, e.Func) && list.Func == "list_value" {
		sought, operator = list.Args, " && "
	} else if !slices.Contains(memberships, e.Func) {
		return "", false
	}
	element := a.scalarType()
	isText := element.Kind == pushdown.Varchar && (a.OID == pgtype.TextOID || a.OID == pgtype.VarcharOID)
	if a.Dimensions != 1 || a.Domain || !a.isBinary() || !isText && !isExactNumber(element.Kind) && element.Kind != pushdown.UUID {
		return "", false
	}
	elements := make([]string, len(sought))
	for i, constant := range sought {
		if constant.Op != pushdown.Literal || constant.Type != element || constant.Value.Null || !d.holds(constant.Value.Text()) {
			return "", false
		}
		elements[i] = `"` + elementEscaper.Replace(constant.Value.Text()) + `"`
	}
	return column + operator + quoteText("{"+strings.Join(elements, ",")+"}"), true
}

// Shift fails where the result is out of range, as DuckDB does.
func (d *database) Shift(e pushdown.Expr, moment sqlgen.Term, by sqlgen.Interval) sqlgen.Term {
	const hour = 3_600_000_000
	rest := (by.Microseconds%hour + hour) % hour // before version 15, each field has only 32 bits
	hours := (by.Microseconds - rest) / hour
	interval := fmt.Sprintf("interval '%+d months %+d days %+d hours %+d.%06d seconds'", by.Months, by.Days, hours, rest/1e6, rest%1e6)
	sql := "(" + moment.SQL + " + " + interval + ")"
	switch e.Type.Kind {
	case pushdown.Date:
		sql = fmt.Sprintf("(%s + (%d))", moment.SQL, by.Days)
	case pushdown.TimestampTZ:
		sql = "((" + moment.SQL + " AT TIME ZONE 'UTC' + " + interval + ") AT TIME ZONE 'UTC')"
	}
	term := d.Computed(sql, e.Type)
	term.MayFail = true
	return term
}
