package write

import (
	"slices"
	"strings"

	"flightgate/internal/query/bind"
	"flightgate/internal/query/sqltree"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// scope returns a clause's condition and values as they must be written in the query,
// which sees both tables where the clause may see only one.
func (l *lowering) scope(clause statement.Clause) (condition string, values []string, _ error) {
	texts := append([]string{clause.If}, clause.Values...)
	var given []int
	var items []string
	for i, text := range texts {
		if text != "" {
			given, items = append(given, i), append(items, enclosed(text))
		}
	}
	if len(items) == 0 {
		return "", clause.Values, nil
	}
	parsed, err := sqltree.Parse(l.ctx, l.binder(), "SELECT "+strings.Join(items, ", "))
	if err != nil {
		return "", nil, err
	}
	if l.namesWiderRow(parsed.Root) {
		return "", nil, pushdown.Errorf(pushdown.Unimplemented, "a statement that changes rows cannot use a whole row of %s; list the columns instead", l.names[0].table)
	}
	for i, item := range parsed.Root.(*sqltree.Select).Items {
		edited, err := l.qualify(item, clause.When)
		if err == nil && edited {
			texts[given[i]], err = sqltree.Print(l.ctx, l.binder(), &sqltree.Select{From: &sqltree.NoTable{}, Grouping: sqltree.ExplicitGrouping, Items: []sqltree.Node{item}})
			texts[given[i]] = strings.TrimPrefix(texts[given[i]], "SELECT ")
		}
		if err != nil {
			return "", nil, err
		}
	}
	return texts[0], texts[1:], nil
}

// namesWiderRow reports whether a source to which the gateway has added columns is used as a value.
func (l *lowering) namesWiderRow(n sqltree.Node) bool {
	return (l.statement.Upsert != nil || l.joined != nil) && len(l.names) > 0 && pushdown.FindName(l.existing, l.names[0].table) < 0 && bind.NamesRow(n, l.names[0].table)
}

// qualify leaves subqueries and lambdas alone, as their names may be their own.
func (l *lowering) qualify(n sqltree.Node, when statement.Match) (edited bool, _ error) {
	switch n := n.(type) {
	case sqltree.Query, *sqltree.Lambda:
		return false, nil
	case *sqltree.Column:
		return l.qualifyColumn(n, when)
	case *sqltree.Window, *sqltree.Star:
		return false, errSpansRows
	case *sqltree.Call:
		if slices.Contains(unnesting, n.Name()) || l.service.Engine().IsAggregate(n.Name()) {
			return false, errSpansRows
		}
	}
	for child := range sqltree.Children(n) {
		changed, err := l.qualify(*child, when)
		if edited = edited || changed; err != nil {
			return false, err
		}
	}
	return edited, nil
}

var unnesting = []string{"unnest", "unlist", "generate_subscripts", "regexp_split_to_table"}

var errSpansRows = pushdown.Errorf(pushdown.InvalidArgument, "a statement that changes rows can use an aggregate, a window, a star or unnest only in a subquery")

func (l *lowering) qualifyColumn(column *sqltree.Column, when statement.Match) (edited bool, _ error) {
	first, isQualified := column.Names[0], len(column.Names) > 1
	at := slices.IndexFunc(l.names, func(each sourceColumn) bool { return pushdown.SameName(each.name, first) })
	inTarget, inSource := pushdown.FindName(l.existing, first) >= 0, at >= 0
	if isQualified && pushdown.SameName(first, l.alias()) {
		inTarget, inSource = true, false
	} else if isQualified && len(l.names) > 0 && pushdown.SameName(first, l.names[0].table) {
		inTarget, inSource = false, true
	}
	switch {
	case when == statement.NotMatched && inTarget && !inSource, when == statement.NotMatchedBySource && inSource && !inTarget:
		return false, l.invalid("%s has no row to take %s from", pushdown.Public(when.String()), strings.Join(column.Names, "."))
	case !inTarget || !inSource:
	case when == statement.NotMatchedBySource, l.statement.Upsert != nil:
		column.Names, edited = slices.Insert(column.Names, 0, l.alias()), true
	case when == statement.NotMatched && l.names[at].table != "":
		column.Names, edited = slices.Insert(column.Names, 0, l.names[at].table), true
	}
	return edited, nil
}
