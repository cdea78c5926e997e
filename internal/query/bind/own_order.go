package bind

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// An enum and an opaque type have an order of their own, which DuckDB would take for that
// of their text: it casts an enum to text to compare it with 'medium', finds that no
// address is both above '9.0.0.1' and below '10.0.0.1', and makes a range of LIKE '10.%'.
// Types are not known before binding, so the edits here go by names, and change nothing
// for a value of another type.

// patternFunctions are those that DuckDB may turn into comparisons.
var patternFunctions = []string{"~~", "!~~", "~~~", "like_escape", "not_like_escape", "prefix", "starts_with", "^@", "regexp_matches", "regexp_full_match"}

// choosingFunctions give one of their arguments, by its order.
var choosingFunctions = []string{"least", "greatest"}

// names are folded, and may stand for columns of some types.
type names map[string]bool

// ownOrder has those for any type with an order of its own, and for the opaque ones.
type ownOrder struct {
	any, opaque names
	// labels are those of all the enums.
	labels []string
	// hasMany says that the query has more edits than DuckDB prints quickly as CASEs.
	hasMany bool
}

const mostCases = 20

type edit struct {
	place *sqltree.Node
	with  sqltree.Expression
}

// KeepOwnOrder has a query over these columns compare enums and opaque values as what they are.
func KeepOwnOrder(ctx context.Context, binder engine.Binder, t *sqltree.Tree, columns []arrow.Field) error {
	o := ownOrder{any: namesOf(t, columns, pushdown.Enum, pushdown.Opaque), opaque: namesOf(t, columns, pushdown.Opaque)}
	if o.any == nil {
		return nil
	}
	for _, column := range columns {
		if enum, ok := pushdown.FindScalar(column, func(t pushdown.Type) bool { return t.Kind == pushdown.Enum }); ok {
			o.labels = append(o.labels, enum.Labels()...)
		}
	}
	if err := t.KeepNames(ctx, binder, func(n sqltree.Node) bool { return len(o.edits(n)) > 0 }); err != nil {
		return err
	}
	edits := o.allEdits(t.Root)
	if o.hasMany = len(edits) > mostCases; o.hasMany {
		edits = o.allEdits(t.Root)
	}
	for _, each := range edits {
		t.Replace(each.place, each.with)
	}
	return t.Reparse(ctx, binder)
}

// namesOf returns those of the columns that hold some kinds, and any alias that the query gives.
func namesOf(t *sqltree.Tree, columns []arrow.Field, kinds ...pushdown.Kind) names {
	var all []string
	for _, column := range columns {
		if _, ok := pushdown.FindScalar(column, func(t pushdown.Type) bool { return slices.Contains(kinds, t.Kind) }); ok {
			all = append(all, column.Name)
		}
	}
	if all == nil {
		return nil
	}
	for n := range sqltree.All[sqltree.Node](t.Root) {
		switch n := n.(type) {
		case sqltree.Expression:
			all = append(all, n.Info().Alias)
		case sqltree.NamedTable:
			all = append(all, n.Names().Columns...)
		case sqltree.Query:
			for _, common := range n.Clauses().With {
				all = append(all, common.Columns...)
			}
		}
	}
	found := names{}
	for _, name := range all {
		found[pushdown.FoldName(name)] = true
	}
	return found
}

func (o ownOrder) allEdits(root sqltree.Node) (edits []edit) {
	for n := range sqltree.All[sqltree.Expression](root) {
		edits = append(edits, o.edits(n)...)
	}
	return edits
}

// shield hides what stands for an operand of the query.
func (o ownOrder) shield(operand, hidden, value sqltree.Node) sqltree.Expression {
	if o.hasMany && sqltree.ConstantOf(sqltree.Uncast(operand)).Kind == sqltree.String {
		return sqltree.ShieldAtOnce(hidden, value)
	}
	return sqltree.Shield(hidden, value)
}

func (o ownOrder) edits(n sqltree.Node) []edit {
	switch n := n.(type) {
	case *sqltree.Comparison:
		if n.Mirrored() == n.Op() { // for an enum, DuckDB's own equality is right
			o.any = o.opaque
		}
		return append(o.typed(n.Left, &n.Right), o.typed(n.Right, &n.Left)...)
	case *sqltree.Between:
		return o.typed(n.Value, &n.Lower, &n.Upper)
	case *sqltree.Operator:
		if n.Operation == sqltree.Coalesce {
			var arms []*sqltree.Node
			for i := range n.Operands {
				arms = append(arms, &n.Operands[i])
			}
			return o.labelled(arms)
		}
	case *sqltree.Case:
		arms := []*sqltree.Node{&n.Else}
		for _, when := range n.Whens {
			arms = append(arms, &when.Then)
		}
		return o.labelled(arms)
	case *sqltree.Call:
		if len(n.Arguments) > 1 && slices.Contains(patternFunctions, n.Name()) && o.any.mayGive(n.Arguments[0].Value) {
			pattern := &n.Arguments[1].Value
			return []edit{{pattern, o.shield(*pattern, *pattern, n.Arguments[0].Value)}}
		}
		if !slices.Contains(choosingFunctions, n.Name()) {
			return nil
		}
		if at := slices.IndexFunc(n.Values(), o.any.mayGive); at >= 0 {
			var places []*sqltree.Node
			for _, argument := range n.Arguments {
				places = append(places, &argument.Value)
			}
			return o.typed(n.Arguments[at].Value, places...)
		}
	case *sqltree.Cast: // which asks for the text, and which DuckDB would drop but for a call around it
		if o.any.mayGive(n.Value) && isText(n.To) {
			inner := sqltree.Clone(n)
			inner.Alias = ""
			return []edit{{&n.Value, sqltree.NewCall("rtrim", inner, &sqltree.Constant{Kind: sqltree.String})}}
		}
	}
	return nil
}

// typed gives text constants the type of the value that they are compared with.
func (o ownOrder) typed(value sqltree.Node, operands ...*sqltree.Node) (edits []edit) {
	for _, place := range operands {
		if sqltree.ConstantOf(sqltree.Uncast(*place)).Kind != sqltree.String || !o.any.mayGive(value) {
			continue
		}
		typed := (*place).(sqltree.Expression)
		if !sqltree.Is[*sqltree.Cast](typed) {
			typed = sqltree.NewCall("cast_to_type", typed, value)
		}
		if o.opaque.mayGive(value) {
			typed = o.shield(*place, typed, value)
		}
		edits = append(edits, edit{place, typed})
	}
	return edits
}

// labelled keeps a choice between an enum and some of its labels from becoming text.
func (o ownOrder) labelled(arms []*sqltree.Node) []edit {
	at := slices.IndexFunc(arms, func(arm *sqltree.Node) bool { return sqltree.Is[*sqltree.Column](*arm) && o.any.mayGive(*arm) })
	if at < 0 || slices.ContainsFunc(arms, func(arm *sqltree.Node) bool {
		constant := sqltree.ConstantOf(*arm)
		return constant.Kind == sqltree.String && !slices.Contains(o.labels, constant.Text)
	}) {
		return nil
	}
	o.opaque = nil
	return o.typed(*arms[at], arms...)
}

// mayGive reports whether a value may come from one of the columns, and can be written twice.
func (ns names) mayGive(value sqltree.Node) bool {
	switch value := value.(type) {
	case *sqltree.Column:
		return slices.ContainsFunc(value.Names, func(name string) bool { return ns[pushdown.FoldName(name)] })
	case *sqltree.Call, *sqltree.Operator, *sqltree.Window:
		return sqltree.Has(value, func(column *sqltree.Column) bool { return ns.mayGive(column) }) && !sqltree.Has(value, cannotRepeat)
	}
	return false
}

// cannotRepeat finds what gives rows, and what is itself edited and would double at each depth.
func cannotRepeat(n sqltree.Node) bool {
	switch n := n.(type) {
	case *sqltree.Subquery, *sqltree.Star, *sqltree.Comparison, *sqltree.Between, *sqltree.Cast:
		return true
	case *sqltree.Call:
		return n.Name() == "unnest" || slices.Contains(patternFunctions, n.Name()) || slices.Contains(choosingFunctions, n.Name())
	}
	return false
}

func isText(t *sqltree.Type) bool {
	spelt, err := pushdown.ParseColumns("c " + t.Name)
	return err == nil && pushdown.TypeOf(spelt[0]) == textType
}
