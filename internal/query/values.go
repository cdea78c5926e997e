package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// valuesList is the VALUES list of a write. It has no rows for any other query.
type valuesList struct {
	tree      *tree
	rows      [][]node
	positions map[string]int // of the parameters, by identifier
}

func (s *Service) parseValues(ctx context.Context, request Request) (values valuesList, err error) {
	const keyword = "VALUES"
	if !strings.EqualFold(request.SQL[:min(len(request.SQL), len(keyword))], keyword) {
		return values, nil
	}
	if values.tree, err = (&boundQuery{ctx: ctx, service: s}).reparse(request.SQL); err != nil {
		return values, err
	}
	root := values.tree.root()
	if len(root.nodes("select_list")) != 1 || len(root.list("modifiers")) > 0 {
		return values, nil
	}
	values.positions = parameterPositions(values.tree)
	for _, row := range root.child("from_table").list("values") {
		var cells []node
		eachNode(row, func(cell node) { cells = append(cells, cell) })
		values.rows = append(values.rows, cells)
	}
	return values, nil
}

// position is that of the parameter that stands alone in a cell, or -1.
func (v valuesList) position(cell node) int {
	if !isParameter(cell) {
		return -1
	}
	return v.positions[cell.text("identifier")]
}

// isParameters reports whether the list is one row of just the parameters, in order.
func (v valuesList) isParameters(count int) bool {
	if len(v.rows) != 1 || len(v.rows[0]) != count {
		return false
	}
	for column, cell := range v.rows[0] {
		if v.position(cell) != column {
			return false
		}
	}
	return true
}

// typeValues returns the write's query. In an INSERT, DuckDB casts each cell of a
// VALUES list to its column's type. In a query it first finds a column's cells a
// common type, which turns '007' above 1 into 7, and rounds a BIGINT above 1e0.
func (l *loader) typeValues(values valuesList) (string, error) {
	if len(values.rows) < 2 || l.existing == nil || l.write.ByName {
		return l.request.SQL, nil
	}
	destinations, err := l.destinations(make([]arrow.Field, len(values.rows[0])))
	if err != nil {
		return "", err
	}
	q := &boundQuery{ctx: l.ctx, service: l.service}
	for column, to := range destinations {
		if values.isUniform(column) || l.takesDigits(to) {
			continue
		}
		if l.isExact(to) { // text keeps each value for the exact cast
			to = pushdown.Type{Kind: pushdown.Varchar}.Field(to.Name)
		}
		typed, err := q.reparse("SELECT " + castOf("NULL", pushdown.TypeName(to)))
		if err != nil {
			return "", err
		}
		for _, row := range values.rows {
			if column < len(row) {
				cast, cell := maps.Clone(typed.root().nodes("select_list")[0]), row[column]
				cast["child"] = maps.Clone(cell)
				cell.become(cast)
			}
		}
		values.tree.changed = true
	}
	return q.print(values.tree)
}

// isUniform reports whether a column is all text constants or all integers, NULLs
// aside. Such a column is left to the loader's own cast, whose errors name it.
func (v valuesList) isUniform(column int) bool {
	var kinds []string
	for _, row := range v.rows {
		if column >= len(row) || row[column].class() != "CONSTANT" {
			return false
		}
		if kind := row[column].child("literal").text("kind"); kind != "NULL" && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return len(kinds) == 0 || len(kinds) == 1 && (kinds[0] == "STRING" || kinds[0] == "INTEGER")
}
