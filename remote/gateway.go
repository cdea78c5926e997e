package remote

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// gatewaySyntax spells nearly anything, since another Flightgate runs the same engine.
// The exception is what may hold an instant inside a nested value, since such an
// expression does not say which time zone it needs.
type gatewaySyntax struct{}

func (gatewaySyntax) Traits() sqlgen.Traits {
	same := traits
	same.SameEngine = true
	return same
}

func (gatewaySyntax) Literal(v pushdown.Value) (string, bool)           { return v.SQL(), true }
func (gatewaySyntax) Computed(sql string, t pushdown.Type) sqlgen.Term  { return sqlgen.Plain(sql, t) }
func (gatewaySyntax) Output(sql string, _ pushdown.Type) (string, bool) { return sql, true }

func (gatewaySyntax) column(t *table, e pushdown.Expr) sqlgen.Term {
	sql := t.dialect.reference(e.Path)
	columns, _ := t.schema.FieldsByName(e.Path[0])
	switch field, found := e.Path.Find(columns); {
	case !found, isNested(e) && (t.isView || holdsInstants(field)):
		return sqlgen.Term{}
	case t.isView && pushdown.TypeOf(field).Kind == pushdown.Varchar: // which may be an ENUM, with an order of its own
		sql = "CAST(" + sql + " AS VARCHAR)"
	}
	return sqlgen.Plain(sql, e.Type)
}

// Translate has pushdown print the one operation, with its operands standing in as columns.
func (gatewaySyntax) Translate(e pushdown.Expr, args []sqlgen.Term) (sqlgen.Term, bool) {
	operation := e
	operation.Args = make([]pushdown.Expr, len(args))
	for i, arg := range args {
		operation.Args[i] = pushdown.ColumnExpr(arg.Type, arg.SQL)
	}
	sql := operation.SQL(pushdown.Path.String)
	if e.Type.Kind == pushdown.Boolean { // as every infix operator's is
		sql = "(" + sql + ")"
	}
	return sqlgen.Plain(sql, e.Type), !isNested(e) || slices.ContainsFunc(e.Args, isNested)
}

func (gatewaySyntax) Measure(m pushdown.Measure, arg sqlgen.Term, over string) (sqlgen.Term, bool) {
	return sqlgen.Plain(sqlgen.Call(m, arg.SQL)+over, m.Type), true
}

func (gatewaySyntax) Same(a, b sqlgen.Term) string {
	return "(" + a.SQL + " IS NOT DISTINCT FROM " + b.SQL + ")"
}

func (gatewaySyntax) Only(value, from string) string { return "(SELECT " + value + " " + from + ")" }

func isNested(e pushdown.Expr) bool { return e.Type.Kind == pushdown.Other }

func holdsInstants(field arrow.Field) bool {
	if nested, ok := field.Type.(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), holdsInstants)
	}
	return pushdown.TypeOf(field).Kind.IsZoned()
}
