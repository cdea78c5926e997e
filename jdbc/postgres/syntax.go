package postgres

import (
	"fmt"
	"slices"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (d *database) hasEncoding(names ...string) bool {
	encoding := d.encoding.Load()
	return encoding != nil && slices.Contains(names, *encoding)
}

func (d *database) Computed(sql string, t pushdown.Type) dialect.Term {
	term := dialect.Term{Type: t, SQL: sql}
	switch {
	case t.Kind == pushdown.Varchar:
		// In these encodings alone, bytes sort as UTF-8's do.
		if d.hasEncoding("UTF8", "LATIN1", "SQL_ASCII") {
			term.Ordered = bytewise(sql)
		}
	case remoteTypes[t.Kind] != "":
		term.Ordered = sql
	}
	return term
}

func bytewise(text string) string { return "(" + text + ` COLLATE "C")` }

func (*database) Select(sql string, t pushdown.Type) (string, bool) {
	remote, ok := remoteTypes[t.Kind]
	return sql + "::" + remote, ok
}

func (*database) SortKey(term dialect.Term, descending, nullsFirst bool) string {
	key := term.Ordered
	if descending {
		key += " DESC"
	}
	switch {
	case nullsFirst == descending, term.Column != nil && term.Column.NotNull:
		return key
	case nullsFirst:
		return key + " NULLS FIRST"
	}
	return key + " NULLS LAST"
}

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

func (d *database) Translate(e pushdown.Expr, args []dialect.Term) (dialect.Term, bool) {
	if remoteTypes[e.Type.Kind] == "" || len(args) == 0 {
		return dialect.Term{}, false
	}
	var s spelling
	switch kind := args[0].Type.Kind; {
	case e.Op == pushdown.Cast || e.Op == pushdown.TryCast:
		if s = d.cast(e, args[0].Type); s.mayFail && e.Op == pushdown.TryCast {
			return dialect.Term{}, false
		}
	case isExactNumber(kind) || kind.IsFloat():
		s = arithmetic(e, args)
	case slices.ContainsFunc(args, func(arg dialect.Term) bool { return isMoment(arg.Type.Kind) }):
		s = d.dateCall(e, args)
	case kind == pushdown.Varchar && d.hasEncoding("UTF8"):
		s = textCall(e, args)
	}
	operands := make([]string, len(args))
	for i, arg := range args {
		operands[i] = arg.SQL
	}
	term := d.Computed(expand(s.template, operands...), e.Type)
	term.MayFail = s.mayFail
	return term, s.template != ""
}

// spelling is a template for [expand]. The zero value declines.
type spelling struct {
	template string
	mayFail  bool
}

func safe(template string) spelling     { return spelling{template, false} }
func fallible(template string) spelling { return spelling{template, true} }

// constant returns the value of a literal other than NULL.
func constant(term dialect.Term) (pushdown.Value, bool) {
	if term.Constant == nil || term.Constant.Null {
		return pushdown.Value{}, false
	}
	return *term.Constant, true
}
