package write

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// A write whose query lies wholly in its own source need not fetch the rows: a
// [pushdown.Copier] takes them where they are. Whatever it declines goes the usual way,
// which also reports any fault in the statement.

// staying returns the request for rows that are not to leave their source.
func staying(request bind.Request) bind.Request {
	if request.Settings.Trees == plan.ByCost {
		request.Settings.Trees = plan.InPlace
	}
	return request
}

// selection returns a plan's rows as values for some columns, if they are all of one scan. The
// first columns of the plan, up to kept, are taken as they are.
func (l *loader) selection(p *planner.Plan, kept int, columns []arrow.Field, sources []int) (_ pushdown.Selection, ok bool) {
	scan := p.WholeScan()
	if scan == nil || slices.Contains(sources, -1) {
		return pushdown.Selection{}, false
	}
	rows := pushdown.Selection{Scan: scan, Values: slices.Clone(p.Outputs[:kept])}
	for i, column := range columns {
		value, ok := l.assigned(p.Outputs[sources[i]], column)
		if !ok {
			return rows, false
		}
		rows.Values = append(rows.Values, value)
	}
	return rows, true
}

// copy has the writer take the rows of a query that p is a plan for.
func (l *loader) copy(request bind.Request, p *planner.Plan) (isTaken bool, err error) {
	copier, ok := l.writer.(pushdown.Copier)
	isElsewhere := func(table *bind.Table) bool { return table.Catalog != l.target.Catalog }
	if !ok || !copier.CanCopy() || l.write.Stream != nil || request.Settings.Trees == plan.Never || len(p.Scans) == 0 || slices.ContainsFunc(p.Query.Tables, isElsewhere) {
		return false, nil
	}
	if slices.ContainsFunc(p.Scans, func(scan *planner.Scan) bool { return scan.WhyKept != "" }) {
		if p, err = l.prepare(staying(request)); err != nil {
			return false, err
		}
	}
	rows, ok := l.selection(p, 0, l.schema.Fields(), l.sources)
	if !ok {
		return false, nil
	}
	return copier.Copy([]pushdown.Selection{rows}, &l.rows)
}

// copy has the editor take each clause's changes from a query of its own.
func (e *edit) copy(editor pushdown.Editor, request bind.Request, address int) (isTaken bool, err error) {
	copier, ok := editor.(pushdown.Copier)
	if !ok || !copier.CanCopy() || e.entry.Restriction != nil || e.statement.Upsert != nil || e.joined != nil || request.HasParameters() ||
		request.Settings.NoPushdown || request.Settings.Trees == plan.Never {
		return false, nil
	}
	lowered := lowering{edit: e, request: request, address: address}
	changes, err := lowered.changes()
	if err != nil || slices.ContainsFunc(changes, func(c *change) bool { return c.clause.Action == statement.DoError }) {
		return false, nil
	}
	var all []pushdown.Selection
	for i, c := range changes {
		if !c.isAction() {
			continue
		}
		request.SQL = lowered.clauseQuery(changes, i)
		p, err := e.prepare(staying(request))
		if err != nil || len(changes) > 1 && p.Query.Scope.ReadsClock { // which each query would read anew
			return false, nil
		}
		c.fit(e.loader, p.Query.Columns)
		sources := make([]int, len(c.Columns))
		for k := range sources {
			sources[k] = c.first + k
		}
		rows, ok := e.selection(p, c.first, c.Columns, sources)
		if !ok || len(rows.Values) == 0 || p.Scans[0].Composed == nil {
			return false, nil
		}
		rows.Action = c.Action
		all = append(all, rows)
	}
	if isTaken, err = copier.Copy(all, &e.rows); isTaken && err == nil {
		err = editor.Commit()
	}
	if errors.Is(err, pushdown.ErrChangedTwice) {
		err = e.changedTwice()
	}
	return isTaken, err
}

// clauseQuery gives the address, unless the rows are new, and the values of one clause's changes.
func (l *lowering) clauseQuery(changes []*change, at int) string {
	c := changes[at]
	var items []string
	for i := 0; i < l.address && c.Verb != pushdown.Insert; i++ {
		items = append(items, l.own(pushdown.AddressName(i)))
	}
	head, from, where := "SELECT ", l.table(), cmp.Or(l.statement.Condition, "true")
	if l.isMerge() {
		from = map[statement.Match]string{
			statement.Matched:            l.source + " JOIN " + l.table(),
			statement.NotMatched:         l.source + " ANTI JOIN " + l.table(),
			statement.NotMatchedBySource: l.table() + " ANTI JOIN " + l.source,
		}[c.clause.When] + " " + l.on
		where = "CASE"
		for i, other := range changes[:at+1] {
			if other.clause.When == c.clause.When {
				where += fmt.Sprintf(" WHEN %s THEN %t", enclosed(cmp.Or(other.clause.If, "true")), i == at)
			}
		}
		where += " ELSE false END"
	} else if l.statement.Source != "" { // of whose matches any one serves
		head, from = head+"DISTINCT ON ("+strings.Join(items, ", ")+") ", from+", "+l.statement.Source
	}
	c.first, items = len(items), append(items, c.values...)
	for i := range items {
		items[i] += fmt.Sprintf(" AS %s%d", changeName, i)
	}
	return l.statement.With + " " + head + strings.Join(items, ", ") + " FROM " + from + " WHERE " + enclosed(where)
}
