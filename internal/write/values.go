package write

import (
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/result"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// valuesList is the VALUES list of a write. It has no rows for any other query.
type valuesList struct {
	tree     *sqltree.Tree
	rows     [][]sqltree.Node
	modified bool // by ORDER BY or LIMIT
	typed    []typedColumn
}

// typedColumn is a column whose cells have each been put in a cast.
type typedColumn struct {
	to    arrow.Field
	casts []*sqltree.Cast
}

func (l *loader) binder() engine.Binder { return l.service.Engine().Binder(l.request.Principal.ID()) }

// parseValues knows a list in any parentheses. The parser makes a subquery of one
// that a query selects from. DuckDB's INSERT takes one after WITH for a query too.
func (l *loader) parseValues() (values valuesList, err error) {
	if !strings.Contains(strings.ToUpper(l.request.SQL), "VALUES") { // which spares most queries a parse
		return values, nil
	}
	if values.tree, err = sqltree.Parse(l.ctx, l.binder(), l.request.SQL); err != nil {
		return values, err
	}
	if query, ok := values.tree.Root.(*sqltree.Select); ok && len(query.With) == 0 {
		if list, ok := query.From.(*sqltree.Values); ok {
			values.rows, values.modified = list.Rows, len(query.Modifiers) > 0
		}
	}
	return values, nil
}

// position is that of the parameter that stands alone in a cell, or -1.
func (v valuesList) position(cell sqltree.Node) int {
	if parameter, ok := cell.(*sqltree.Parameter); ok {
		return v.tree.Parameters[parameter.Name]
	}
	return -1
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
	for i, to := range destinations {
		if values.isUniform(i) || pushdown.TypeOf(to).Kind == pushdown.Variant || l.isUntyped(to) || l.isExact(to) && values.modified { // text would sort otherwise
			continue
		}
		column := typedColumn{to: to}
		// A column that stores more than it is read as takes numbers as text, or as they come.
		if wider := l.writeField(to, pushdown.Type{Kind: pushdown.Double}.Field(to.Name)); !pushdown.SameType(wider, to) {
			if to = wider; values.modified || !pushdown.HoldsKind(wider, pushdown.Varchar) {
				continue
			}
		}
		if l.isExact(to) { // text keeps each value for the exact cast
			to = pushdown.Type{Kind: pushdown.Varchar}.Field(to.Name)
		}
		typed, err := sqltree.ParseExpression(l.ctx, l.binder(), castOf("NULL", pushdown.TypeName(to)))
		if err != nil {
			return "", err
		}
		for _, row := range values.rows {
			if i < len(row) {
				cast := sqltree.Clone(typed.(*sqltree.Cast))
				cast.Value, row[i] = row[i], cast
				column.casts = append(column.casts, cast)
			}
		}
		values.typed, values.tree.Edited = append(values.typed, column), true
	}
	return values.tree.Text(l.ctx, l.binder())
}

// runValues runs the write's query, and names the column if one of typeValues' casts
// fails. DuckDB does not, so it finds how many must be TRY_CAST for that failure to go.
func (l *loader) runValues(request bind.Request, values valuesList) error {
	err := l.load(request)
	if err == nil || len(values.typed) == 0 {
		return err
	}
	if err = engine.WithoutSQL(err); !strings.HasPrefix(err.Error(), "Conversion Error") {
		return err
	}
	tried := sort.Search(len(values.typed)+1, func(tried int) bool {
		for i, column := range values.typed {
			for _, cast := range column.casts {
				cast.Try = i < tried
			}
		}
		var again error
		if request.SQL, again = values.tree.Text(l.ctx, l.binder()); again == nil {
			again = l.read(request, result.Discard{})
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
	var kinds []sqltree.ConstantKind
	for _, row := range v.rows {
		if column >= len(row) || !sqltree.Is[*sqltree.Constant](row[column]) {
			return false
		}
		if kind := sqltree.ConstantOf(row[column]).Kind; kind != sqltree.Null && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return len(kinds) == 0 || len(kinds) == 1 && (kinds[0] == sqltree.String || kinds[0] == sqltree.Integer)
}
