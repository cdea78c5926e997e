package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// builder makes the operators of one remainder.
type builder struct {
	planner.Shown
	words vocabulary
	// qualifies says that there are several tables, so columns need their aliases.
	qualifies  bool
	commons    map[string]*common
	correlated int // counts those that the binder made
	subqueries map[*sqltree.Subquery]value
}

// treeOf returns nil if the remainder is too long or too deep to parse.
func treeOf(ctx context.Context, shown planner.Shown) (*operator, error) {
	b := &builder{Shown: shown, words: vocabularyOf(shown.Query.Tree.Root), commons: map[string]*common{}, subqueries: map[*sqltree.Subquery]value{}}
	b.qualifies = len(b.Scans)+len(b.words.constants)+len(b.words.commons) > 1
	var root *operator
	if direct := b.Direct; direct != nil {
		if root, _ = b.scan(0); direct.Limit != nil {
			root = over(engine.LimitOperator, "LIMIT", planner.LimitText(*direct.Limit, pushdown.Expr.String), root)
			root.finishes = true
		}
	} else {
		parsed, err := sqltree.Parse(ctx, b.Query.Binder, b.Remainder)
		if code := pushdown.CodeOf(err); code == pushdown.ResourceExhausted || code == pushdown.InvalidArgument {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, engine.WithoutSQL(err)
		}
		root, _ = b.query(parsed.Root, nil, true)
	}
	for op := range root.all() {
		op.why = b.whyKept(op)
	}
	return root, nil
}

// isRegular says that the names are the binder's, and not the user's own.
func (b *builder) isRegular() bool { return b.Fallback == "" && !b.Query.Settings.NoPushdown }

// printer gives the subqueries that it meets to user, as inputs.
func (b *builder) printer(s *scope, user *operator) (p printer) {
	p.casts = b.words.casts
	p.known = func(n sqltree.Node) (value, bool) {
		switch n := n.(type) {
		case *sqltree.Column:
			if b.isRegular() {
				return s.find(n.Names)
			}
		case *sqltree.Subquery:
			if _, ok := b.subqueries[n]; !ok && user != nil {
				b.subqueries[n] = b.subquery(n, p, s, user)
			}
			v, ok := b.subqueries[n]
			return v, ok
		}
		return value{}, false
	}
	return p
}

func (b *builder) subquery(n *sqltree.Subquery, p printer, s *scope, user *operator) value {
	if query, ok := n.Query.(*sqltree.Select); ok && user.finishes && sqltree.Is[*sqltree.NoTable](query.From) {
		return p.subquery(n, "…") // a long list, which the planner has made one text
	}
	name := fmt.Sprint("subquery ", len(b.subqueries)+1)
	b.subqueries[n] = value{} // so that those within it take later numbers
	input, _ := b.query(n.Query, s, true)
	user.add(over(engine.OtherOperator, "", name, input))
	v := p.subquery(n, name)
	v.scans = v.scans.with(input.scans)
	return v
}

// query returns a query's top operator and its columns. Only with isResult are they all listed.
func (b *builder) query(n sqltree.Node, outer *scope, isResult bool) (op *operator, columns []column) {
	clauses := n.(sqltree.Query).Clauses()
	definitions := make([]*operator, len(clauses.With))
	titles := make([]string, len(clauses.With))
	for i, table := range clauses.With {
		definitions[i], columns = b.query(table.Query, outer, false)
		b.define(table.Name, definitions[i], columns, table.Columns)
		titles[i] = b.commons[table.Name].title
	}
	s := &scope{outer: outer, byName: map[[2]string]value{}}
	switch n := n.(type) {
	case *sqltree.Select:
		op, columns = b.selection(n, s, isResult)
	case *sqltree.SetOperation:
		op, columns = b.setOperation(n, outer, isResult)
		s.add("", columns)
	case *sqltree.Recursive:
		op, columns = b.query(n.Start, outer, false)
		b.define(n.Name, op, columns, n.Columns)
		step, _ := b.query(n.Step, outer, false)
		op = over(engine.RecursiveOperator, "RECURSIVE", "RECURSIVE "+n.Name, op, step)
	}
	op = b.modified(op, n.(sqltree.Query), s, columns)
	for i, title := range slices.Backward(titles) {
		op = over(engine.WithOperator, "WITH", "WITH "+title, definitions[i], op)
	}
	return op, columns
}

func (b *builder) setOperation(n *sqltree.SetOperation, outer *scope, isResult bool) (*operator, []column) {
	keyword := strings.ReplaceAll(n.Name, "_", " ")
	if n.All {
		keyword += " ALL"
	}
	op := over(engine.SetOperator, keyword, keyword)
	var columns []column
	for i, query := range n.Queries {
		input, own := b.query(query, outer, true)
		if op.add(input); i == 0 {
			columns = slices.Clone(own)
		}
	}
	for i := range columns {
		columns[i].text, columns[i].scans = columns[i].bare, op.scans
		if name := columns[i].name; isResult && b.words.isAlias[name] {
			columns[i].text, columns[i].level = name, atomLevel
		}
	}
	return op, columns
}

// scanUnder returns the scan whose rows op gives as they are, or with its partial aggregate merged.
func (b *builder) scanUnder(op *operator) *planner.ShownScan {
	if op != nil && op.kind == engine.AggregateOperator && op.finishes {
		op = op.inputs[0]
	}
	if op == nil || op.kind != engine.ScanOperator {
		return nil
	}
	return &b.Scans[op.scan]
}

// isStage finds the SELECT in which the planner finishes what a scan was offered.
func isStage(query sqltree.Query) bool {
	n, ok := query.(*sqltree.Select)
	return ok && n.From.(sqltree.Table).Reference().Alias == engine.ScannedAlias
}

func (b *builder) filtered(input *operator, keyword string, predicate sqltree.Node, s *scope, finishes bool) *operator {
	// The filter of an [engine.FilteredScan] does no work.
	if kept, ok := predicate.(*sqltree.Column); predicate == nil || ok && b.isRegular() && slices.Equal(kept.Names, []string{engine.KeptColumn}) {
		return input
	}
	op := over(engine.FilterOperator, keyword, "", input)
	op.syntax, op.finishes = sqltree.Conjuncts(predicate), finishes
	op.conditions = b.printer(s, op).conjuncts(op.syntax)
	op.text = keyword + " " + list(andLevel, " AND ", op.conditions).text
	return op
}

func (b *builder) selection(n *sqltree.Select, s *scope, isResult bool) (*operator, []column) {
	op := b.filtered(sampled(b.from(n.From, s), n.Sample), "WHERE", n.Where, s, isStage(n))
	aggregates, windows := b.callsOf(n)
	if len(aggregates)+len(n.GroupBy) > 0 || n.Grouping != sqltree.ExplicitGrouping {
		if op != nil && op.kind == engine.ScanOperator && b.Scans[op.scan].Taken.Aggregate == pushdown.Superset {
			return b.merge(op, s.columns), s.columns
		}
		op = b.filtered(b.aggregate(op, n, aggregates, s), "HAVING", n.Having, s, false)
	}
	if len(windows) > 0 {
		op = over(engine.WindowOperator, "WINDOW", "", op)
		op.text = "WINDOW " + b.defined(b.printer(s, op).each(orLevel, windows...))
		op = b.filtered(op, "QUALIFY", n.Qualify, s, false)
	}
	return b.project(op, n, s, slices.Concat(aggregates, windows), isResult)
}

// callsOf returns the aggregate and window calls of one SELECT.
func (b *builder) callsOf(n *sqltree.Select) (aggregates, windows []sqltree.Node) {
	for expression := range sqltree.Within[sqltree.Expression](n) {
		switch call := expression.(type) {
		case *sqltree.Window:
			windows = append(windows, call)
		case *sqltree.Call:
			if name, functions := call.Name(), b.Query.Engine; functions.FunctionKind(name) == engine.OtherFunction && functions.IsAggregate(name) {
				aggregates = append(aggregates, call)
			}
		}
	}
	return aggregates, windows
}

// defined lists values once each, with the aliases that the user gave them.
func (b *builder) defined(values []value) string {
	var texts []string
	seen := map[string]bool{}
	for _, v := range values {
		if alias := b.words.aliasOf(v); alias != "" {
			v.text += " AS " + alias
		}
		if !seen[v.text] {
			seen[v.text], texts = true, append(texts, v.text)
		}
	}
	return strings.Join(texts, ", ")
}

func (b *builder) merge(scan *operator, columns []column) *operator {
	values := make([]value, len(columns))
	for i, c := range columns {
		values[i] = c.value
	}
	keys := len(b.Scans[scan.scan].Work.Aggregate.Keys)
	op := aggregateOver(scan, commas(values[keys:]).text, commas(values[:keys]).text)
	op.finishes = true
	return op
}

func aggregateOver(input *operator, measures, keys string) *operator {
	if keys == "" {
		return over(engine.AggregateOperator, "AGGREGATE", "AGGREGATE "+measures, input)
	} else if measures != "" {
		measures = "AGGREGATE " + measures + " "
	}
	return over(engine.AggregateOperator, "GROUP BY", measures+"GROUP BY "+keys, input)
}

func (b *builder) aggregate(input *operator, n *sqltree.Select, calls []sqltree.Node, s *scope) *operator {
	subqueries := &operator{}
	p := b.printer(s, subqueries)
	keys := p.each(orLevel, n.GroupBy...)
	grouping := commas(keys).text
	if n.Grouping != sqltree.ExplicitGrouping {
		grouping = "ALL"
	} else if len(n.GroupSets) > 1 {
		sets := make([]value, len(n.GroupSets))
		for i, set := range n.GroupSets {
			var members []value
			for _, key := range set {
				members = append(members, keys[key])
			}
			sets[i] = phrase(atomLevel, "(", commas(members), ")")
		}
		grouping = groupingSets + " (" + commas(sets).text + ")"
	}
	op := aggregateOver(input, b.defined(p.each(orLevel, calls...)), grouping)
	op.syntax = slices.Concat(calls, n.GroupBy)
	op.add(subqueries.inputs...)
	return op
}

const groupingSets = "GROUPING SETS"

// project leaves out a subquery's SELECT that computes nothing. below are the calls that
// the operators beneath it have computed.
func (b *builder) project(input *operator, n *sqltree.Select, s *scope, below []sqltree.Node, isResult bool) (*operator, []column) {
	op := over(engine.ProjectOperator, "SELECT", "", input)
	p := b.printer(s, op)
	isBelow := map[sqltree.Node]bool{}
	for _, call := range below {
		isBelow[call] = true
	}
	isKey := map[string]bool{}
	for _, key := range p.each(orLevel, n.GroupBy...) {
		isKey[key.text] = true
	}
	var columns []column
	var listed []string
	for _, item := range n.Items {
		if sqltree.Is[*sqltree.Star](item) && b.isRegular() {
			for _, c := range s.columns {
				if columns = append(columns, c); isResult {
					listed = append(listed, c.text)
				}
			}
			continue
		}
		v, own := p.print(item), item.(sqltree.Expression).Info().Alias
		name, alias := own, ""
		if written, ok := item.(*sqltree.Column); ok && name == "" {
			name = written.Names[len(written.Names)-1]
		}
		inner := item
		for sqltree.Is[*sqltree.Cast](inner) && p.print(sqltree.Uncast(inner)).text == v.text {
			inner = sqltree.Uncast(inner)
		}
		isColumn := sqltree.Is[*sqltree.Column](inner) || sqltree.Is[*sqltree.Star](inner)
		if !isColumn || strings.Contains(v.bare, "(") {
			alias = b.words.aliasOf(v)
		}
		if (isResult || !b.isRegular()) && b.words.isAlias[own] {
			alias = own
		}
		isComputed := !isColumn && !isBelow[inner] && !isKey[v.text] && sqltree.ConstantOf(inner).Kind == ""
		if isComputed {
			op.syntax = append(op.syntax, item)
		}
		text := v.text
		if alias != "" && alias != v.bare {
			text, v = text+" AS "+alias, value{alias, alias, atomLevel, v.scans}
		}
		if isResult || isComputed || input == nil || alias != "" && isColumn && !b.isRegular() {
			listed = append(listed, text)
		}
		columns = append(columns, column{name, v.short()})
	}
	if len(listed) == 0 && input != nil {
		return input, columns
	}
	op.text = "SELECT " + strings.Join(listed, ", ")
	return op, columns
}

// modified adds DISTINCT, ORDER BY and LIMIT.
func (b *builder) modified(op *operator, query sqltree.Query, s *scope, columns []column) *operator {
	for _, modifier := range query.Clauses().Modifiers {
		next := over(engine.SortOperator, "ORDER BY", "", op)
		next.finishes = isStage(query)
		p := b.printer(s, next)
		switch modifier := modifier.(type) {
		case *sqltree.Distinct:
			next.kind, next.keyword, next.syntax = engine.AggregateOperator, "DISTINCT", modifier.On
			keys := p.each(orLevel, modifier.On...)
			if next.text = "DISTINCT"; len(keys) > 0 && len(keys) < len(columns) {
				next.text += " ON"
			}
			next.text, next.finishes = strings.TrimSpace(next.text+" "+commas(keys).text), false
		case *sqltree.Order:
			for _, key := range modifier.Keys {
				next.syntax = append(next.syntax, key.Value)
			}
			next.text = "ORDER BY " + p.sortKeys(modifier.Keys).text
		case *sqltree.Limit:
			text := limitText(p, modifier)
			if op.kind == engine.SortOperator && !strings.HasSuffix(op.keyword, "LIMIT") { // which run as one
				op.keyword, op.text = "ORDER BY … LIMIT", op.text+" "+text
				op.add(next.inputs[1:]...)
				continue
			}
			next.kind, next.keyword, next.text = engine.LimitOperator, "LIMIT", text
		}
		op = next
	}
	return op
}

func limitText(p printer, limit *sqltree.Limit) string {
	text := ""
	if limit.Count != nil {
		if text = p.print(limit.Count).text; limit.Unit != sqltree.RowCount {
			text += "%"
		}
	}
	text = "LIMIT " + cmp.Or(text, "ALL")
	if limit.Offset != nil {
		if offset := p.print(limit.Offset).text; offset != "0" {
			text += " OFFSET " + offset
		}
	}
	return text
}
