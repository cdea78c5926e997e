package remote

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

var (
	_ pushdown.Composer = (*table)(nil)
	_ pushdown.Weigher  = scan{}
)

// Compose serves another Flightgate alone. Of any other server too little is known.
func (t *table) Compose(tree pushdown.Tree, tables []pushdown.Table) (pushdown.Table, string) {
	members, described, names := make([]*table, len(tables)), make([]sqlgen.Table, len(tables)), make([]string, len(tables))
	for i, each := range tables {
		member, ok := each.(*table)
		if !ok || member.source != t.source || member.tree != nil {
			return nil, "its tables are of different sources"
		} else if !member.dialect.isGateway {
			return nil, "only another Flightgate is sent more than one table's work"
		}
		members[i], described[i], names[i] = member, member.described(), member.name.Table
	}
	composed, whyNot := sqlgen.Compose(gatewaySyntax{}, tree, described, "")
	if whyNot != "" {
		return nil, whyNot
	}
	var fields []arrow.Field
	var items []string
	for _, column := range composed.Columns {
		field := column.Term.Type.Field(column.Name)
		if origin := column.Origin; origin != nil {
			field, _ = pushdown.Path{origin.Column}.Find(members[origin.Table].schema.Fields())
		}
		field.Name, field.Nullable = column.Name, true
		fields, items = append(fields, field), append(items, column.Select+" AS "+pushdown.QuoteName(column.Name))
	}
	result := &table{source: t.source, dialect: t.dialect, schema: arrow.NewSchema(fields, nil), tree: tree}
	result.name = pushdown.TableName{Schema: t.name.Schema, Table: strings.Join(names, "+")}
	result.isView = slices.ContainsFunc(members, func(member *table) bool { return member.isView })
	if result.from = "(" + composed.SQL + ")"; len(items) > 0 {
		result.from = "(SELECT " + strings.Join(items, ", ") + " FROM " + result.from + ")"
	}
	return result, ""
}

// Weigh goes by the tree's shape. The upstream runs the same engine nearer to the rows, so it
// is better unless it would send more of them, and it has no estimate of that.
func (s scan) Weigh(context.Context, bool) (whyNot string) {
	multiplies := func(r pushdown.Relation) bool {
		return !r.AtMostOne && (r.Step == pushdown.InnerJoin || r.Step == pushdown.LeftJoin || r.Step == pushdown.FullJoin)
	}
	if tree := s.table.tree; s.query.Limit() == nil && !tree.Reduces() && slices.ContainsFunc(tree, multiplies) {
		return "the join may multiply rows, and nothing reduces them upstream"
	}
	return ""
}
