package query

import (
	"context"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// valuesList is the VALUES list of a write. It has no rows for any other query.
type valuesList struct {
	tree      *tree
	rows      [][]node
	positions map[string]int // of the parameters, by identifier
	modified  bool           // by ORDER BY or LIMIT
	typed     []typedColumn
}

// typedColumn is a column whose cells have each been put in a cast.
type typedColumn struct {
	to    arrow.Field
	casts []node
}

func (s *Service) parseValues(ctx context.Context, request Request) (values valuesList, err error) {
	if !strings.Contains(strings.ToUpper(request.SQL), "VALUES") { // which spares most queries a parse
		return values, nil
	}
	if values.tree, err = (&boundQuery{ctx: ctx, service: s}).reparse(request.SQL); err != nil {
		return values, err
	}
	root := values.tree.root()
	if !isValuesList(root) {
		return values, nil
	}
	values.positions, values.modified = parameterPositions(values.tree), len(root.list("modifiers")) > 0
	for _, row := range root.child("from_table").list("values") {
		var cells []node
		eachNode(row, func(cell node) { cells = append(cells, cell) })
		values.rows = append(values.rows, cells)
	}
	return values, nil
}

// isValuesList knows one in any parentheses. The parser makes a subquery of a list
// that a query selects from. DuckDB's INSERT takes one after WITH for a query too.
func isValuesList(query node) bool {
	return query.child("from_table").text("type") == "EXPRESSION_LIST" && len(query.commonTables()) == 0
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
	if len(v.rows) != 1 || v.modified || len(v.rows[0]) != count {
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
func (l *loader) typeValues(values *valuesList) (string, error) {
	if len(values.rows) < 2 || l.existing == nil || l.write.ByName {
		return l.request.SQL, nil
	}
	destinations, err := l.destinations(make([]arrow.Field, len(values.rows[0])))
	if err != nil {
		return "", err
	}
	q := &boundQuery{ctx: l.ctx, service: l.service}
	for i, to := range destinations {
		if values.isUniform(i) || l.takesDigits(to) || l.isUntyped(to) || l.isExact(to) && values.modified { // text would sort otherwise
			continue
		}
		column := typedColumn{to: to}
		if l.isExact(to) { // text keeps each value for the exact cast
			to = pushdown.Type{Kind: pushdown.Varchar}.Field(to.Name)
		}
		typed, err := q.reparse("SELECT " + castOf("NULL", pushdown.TypeName(to)))
		if err != nil {
			return "", err
		}
		for _, row := range values.rows {
			if i < len(row) {
				cast, cell := maps.Clone(typed.root().nodes("select_list")[0]), row[i]
				cast["child"] = maps.Clone(cell)
				cell.become(cast)
				column.casts = append(column.casts, cell)
			}
		}
		values.typed, values.tree.changed = append(values.typed, column), true
	}
	return q.print(values.tree)
}

// runValues runs the write's query, and names the column if one of typeValues' casts
// fails. DuckDB does not, so it finds how many must be TRY_CAST for that failure to go.
func (l *loader) runValues(request Request, values valuesList) error {
	err := l.service.run(l.ctx, request, l)
	if err == nil || len(values.typed) == 0 {
		return err
	}
	if err = engine.WithoutSQL(err); !strings.HasPrefix(err.Error(), "Conversion Error") {
		return err
	}
	tried := sort.Search(len(values.typed)+1, func(tried int) bool {
		for i, column := range values.typed {
			for _, cast := range column.casts {
				cast["try_cast"] = i < tried
			}
		}
		var again error
		if request.SQL, again = (&boundQuery{ctx: l.ctx, service: l.service}).print(values.tree); again == nil {
			again = engine.WithoutSQL(l.service.run(l.ctx, request, discard{}))
		}
		return again == nil || again.Error() != err.Error()
	})
	if tried == 0 || tried > len(values.typed) || l.ctx.Err() != nil {
		return err
	}
	return inColumn(values.typed[tried-1].to, err)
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
