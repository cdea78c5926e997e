package source

import (
	"slices"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// grouping is a GROUP BY. HAVING and ORDER BY apply to it as a subquery, where
// every database can name its columns.
type grouping struct {
	keys int
	// For each key and then each measure: its SQL, its name in the subquery, and
	// how the outer query reads it.
	items, names, outputs []string
	writer                writer
	having                clause
	partial, mayFail      bool
}

// newGrouping returns nil unless the database can do all of the aggregate.
func newGrouping(w writer, aggregate pushdown.Aggregate) *grouping {
	g := &grouping{keys: len(aggregate.Keys), writer: writer{groupedSyntax{w.syntax}, map[string]dialect.Term{}}}
	var terms []dialect.Term
	for _, key := range aggregate.Keys {
		if len(key.Columns()) == 0 {
			return nil
		}
		term := w.translate(key)
		if term.Unsortable {
			return nil
		}
		term.SQL, g.mayFail = term.Ordered, g.mayFail || term.MayFail
		terms = append(terms, term)
	}
	for _, measure := range aggregate.Measures {
		terms = append(terms, w.measure(measure))
	}
	for i, field := range aggregate.Schema().Fields() {
		if !g.add(field.Name, pushdown.TypeOf(field), terms[i]) {
			return nil
		}
	}
	if len(terms) == 0 {
		return nil
	}
	return g
}

func (w writer) measure(m pushdown.Measure) dialect.Term {
	if m.Arg == nil {
		return dialect.Plain("count(*)", m.Type)
	}
	if arg := w.translate(*m.Arg); arg.SQL != "" && m.Type.Kind != pushdown.Other {
		if term, ok := w.syntax.Measure(m, arg); ok {
			return term
		}
	}
	return dialect.Term{}
}

func (g *grouping) add(name string, t pushdown.Type, term dialect.Term) bool {
	if term.SQL == "" {
		return false
	}
	output, ok := g.writer.syntax.Select(name, t)
	g.items, g.names, g.outputs = append(g.items, term.SQL), append(g.names, name), append(g.outputs, output)
	if term.Ordered != "" {
		column := g.writer.syntax.Computed(name, t)
		column.Type = t
		g.writer.columns[name] = column
	}
	return ok
}

func (g grouping) withHaving(filters []pushdown.Expr) (*grouping, []condition) {
	// A database may move a test of a key in among the filters that guard it.
	if g.partial || g.mayFail {
		return &g, nil
	}
	var taken []condition
	g.having, taken = g.having.with(g.writer, filters)
	return &g, taken
}

// groupedSyntax keeps functions away from grouped text, which is in its Ordered
// form and so may be bytes.
type groupedSyntax struct{ dialect.Syntax }

func (s groupedSyntax) Translate(e pushdown.Expr, args []dialect.Term) (dialect.Term, bool) {
	if slices.ContainsFunc(args, func(arg dialect.Term) bool { return arg.Type.Kind.IsBytes() && arg.Constant == nil }) {
		return dialect.Term{}, false
	}
	return s.Syntax.Translate(e, args)
}
