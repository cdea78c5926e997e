package remote

import (
	"slices"
	"strings"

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

// restoreKinds marks the UUID, JSON and HUGEINT values within a field, by
// following [pushdown.TypeName]'s spelling of it. It returns the rest of that.
func restoreKinds(field arrow.Field, spelt string) (arrow.Field, string) {
	switch nested := field.Type.(type) {
	case *arrow.MapType:
		key, rest := restoreKinds(nested.KeyField(), strings.TrimPrefix(spelt, "MAP("))
		value, rest := restoreKinds(nested.ItemField(), strings.TrimPrefix(rest, ", "))
		field.Type = mapOf(key, value)
		return field, strings.TrimPrefix(rest, ")")
	case *arrow.ListType:
		item, rest := restoreKinds(nested.ElemField(), spelt)
		_, rest, _ = strings.Cut(rest, "]")
		field.Type = arrow.ListOfField(item)
		return field, rest
	case *arrow.StructType:
		members, rest := nested.Fields(), strings.TrimPrefix(spelt, "STRUCT(")
		for i, member := range members {
			rest = strings.TrimPrefix(strings.TrimPrefix(rest, ", "), pushdown.QuoteName(member.Name)+" ")
			members[i], rest = restoreKinds(member, rest)
		}
		field.Type = arrow.StructOf(members...)
		return field, strings.TrimPrefix(rest, ")")
	}
	for _, kind := range []pushdown.Kind{pushdown.UUID, pushdown.JSON, pushdown.HugeInt} {
		marked := pushdown.Type{Kind: kind}.Field(field.Name)
		if rest, ok := strings.CutPrefix(spelt, string(kind)); ok && arrow.TypeEqual(marked.Type, field.Type) {
			return marked, rest
		}
	}
	return field, strings.TrimPrefix(strings.TrimPrefix(spelt, pushdown.TypeName(field)), "_NS")
}
