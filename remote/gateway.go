package remote

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// gatewayTerm prints nearly anything, since the upstream runs the same engine.
func gatewayTerm(in scope, e pushdown.Expr) (string, bool) {
	if !in.meansTheSame(e) {
		return "", false
	}
	return e.SQL(func(path pushdown.Path) string {
		// A view's text may be an ENUM or the like, which orders in its own way.
		if field, _ := path.Find(in.fields); in.isView && pushdown.TypeOf(field).Kind == pushdown.Varchar {
			return "CAST(" + columnSQL(path) + " AS VARCHAR)"
		}
		return columnSQL(path)
	}), true
}

func gatewayMeasure(in scope, m pushdown.Measure) (string, bool) {
	if m.Arg == nil {
		return "count(*)", true
	}
	arg, ok := gatewayTerm(in, *m.Arg)
	return measureSQL(m, arg), ok
}

// meansTheSame refuses what may hold an instant inside a nested value, since
// such an expression does not say which time zone it needs.
func (in scope) meansTheSame(e pushdown.Expr) bool {
	isNested := func(e pushdown.Expr) bool { return e.Type.Kind == pushdown.Other }
	if e.Op == pushdown.Column {
		field, found := e.Path.Find(in.fields)
		return found && !in.altered[e.Path[0]] && (!isNested(e) || !in.isView && !holdsInstants(field))
	}
	if isNested(e) && !slices.ContainsFunc(e.Args, isNested) {
		return false
	}
	return !slices.ContainsFunc(e.Args, func(arg pushdown.Expr) bool { return !in.meansTheSame(arg) })
}

func holdsInstants(field arrow.Field) bool {
	if nested, ok := field.Type.(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), holdsInstants)
	}
	return pushdown.TypeOf(field).Kind == pushdown.TimestampTZ
}

// zoneOf returns the time zone that any of the expressions need. A query has
// only one.
func zoneOf(exprs ...pushdown.Expr) string {
	for _, e := range exprs {
		if e.Zone != "" {
			return e.Zone
		}
		if zone := zoneOf(e.Args...); zone != "" {
			return zone
		}
	}
	return ""
}
