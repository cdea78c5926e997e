package bind

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// Most small queries repeat with other constants in their WHERE. For a SELECT of
// one table, the predicates that compare a column with constants are therefore
// taken out, and go straight to the table's scan. What is left is the same text
// each time, so the binder answers it from its memo. Without this a lookup by key
// takes 1.4 times as long.
//
// A template is a matter of syntax alone. Tables, grants and the clock are still
// looked up for every query, so nothing here can go stale.

// template is what the queries of one shape have in common.
type template struct {
	// residual is the query without the predicates. It is empty if it has none.
	residual   string
	predicates []predicate
	// kept holds, by position, the constants that are part of the residual.
	kept       map[int]string
	parameters int
}

// predicate tests a column against operands.
type predicate struct {
	column   []string
	op       pushdown.Op
	operands []operand
}

// operand says where a predicate's constant comes from.
type operand struct {
	// position counts the statement's constants, or else its parameters.
	position               int
	isParameter, isNegated bool
	// cast is the type that a text is given, if any.
	cast pushdown.Type
}

const (
	maxTemplateSQL   = 64 << 10
	maxTemplateBytes = 4 << 20
)

// templateOf returns nil unless predicates can be taken out of the request's query.
func (b *Binder) templateOf(ctx context.Context, request Request) (*template, []statement.Constant) {
	if len(request.SQL) > maxTemplateSQL || strings.ContainsRune(request.SQL, 0) {
		return nil, nil
	}
	shape, constants := statement.Constants(request.SQL)
	if shape == "" {
		return nil, nil
	}
	t, ok := b.templates.Get(shape)
	if !ok || !t.keeps(constants) {
		var err error
		if t, err = learn(ctx, b.engine.Binder(request.Principal.ID()), request.SQL, constants); err != nil {
			return nil, nil // binding will report it
		}
		b.templates.Put(shape, t, int64(3*len(request.SQL)))
	}
	if t.residual == "" {
		return nil, nil
	}
	return t, constants
}

func (t *template) keeps(constants []statement.Constant) bool {
	for position, kept := range t.kept {
		if constants[position].Value != kept {
			return false
		}
	}
	return true
}

// learn makes the template of a query.
func learn(ctx context.Context, binder engine.Binder, sql string, constants []statement.Constant) (*template, error) {
	parsed, err := sqltree.Parse(ctx, binder, sql)
	if err != nil {
		return nil, err
	}
	query, from := singleTable(parsed.Root)
	if from == nil || query.Sample != nil || from.Sample != nil || sqltree.Has[*sqltree.Subquery](query, nil) {
		return &template{}, nil
	}
	l := learner{constants, parsed.Parameters}
	t := &template{kept: map[int]string{}, parameters: len(parsed.Parameters)}
	query.Where = sqltree.And(slices.DeleteFunc(sqltree.Conjuncts(query.Where), func(conjunct sqltree.Node) bool {
		found := l.predicates(conjunct)
		t.predicates = append(t.predicates, found...)
		return found != nil
	}))
	if len(t.predicates) == 0 || sqltree.Has[*sqltree.Parameter](query, nil) {
		return &template{}, nil
	}
	for position, constant := range constants {
		t.kept[position] = constant.Value
	}
	for _, taken := range t.predicates {
		for _, operand := range taken.operands {
			if !operand.isParameter {
				delete(t.kept, operand.position)
			}
		}
	}
	t.residual, err = sqltree.Print(ctx, binder, query)
	return t, err
}

type learner struct {
	constants  []statement.Constant
	parameters map[string]int
}

// predicates returns nil for a conjunct that stays in the query.
func (l learner) predicates(conjunct sqltree.Node) []predicate {
	switch n := conjunct.(type) {
	case *sqltree.Comparison:
		if op := n.Op(); op == "" || op == pushdown.Distinct || op == pushdown.NotDistinct {
			return nil
		} else if sqltree.Is[*sqltree.Column](n.Left) {
			return l.predicate(n.Left, op, n.Right)
		}
		return l.predicate(n.Right, n.Mirrored(), n.Left)
	case *sqltree.Between:
		if both := append(l.predicate(n.Value, pushdown.GreaterEqual, n.Lower), l.predicate(n.Value, pushdown.LessEqual, n.Upper)...); len(both) == 2 {
			return both
		}
	case *sqltree.Operator:
		if n.Op() == pushdown.In && len(n.Operands) > 2 {
			return l.predicate(n.Operands[0], pushdown.In, n.Operands[1:]...)
		}
	}
	return nil
}

func (l learner) predicate(tested sqltree.Node, op pushdown.Op, operands ...sqltree.Node) []predicate {
	column, ok := tested.(*sqltree.Column)
	if !ok || len(column.Names) > 2 {
		return nil
	}
	found := predicate{column: column.Names, op: op}
	for _, n := range operands {
		operand, ok := l.operand(n)
		if !ok {
			return nil
		}
		found.operands = append(found.operands, operand)
	}
	return []predicate{found}
}

// operand finds the one constant of the text that a node was parsed from.
func (l learner) operand(n sqltree.Node) (found operand, ok bool) {
	if parameter, ok := n.(*sqltree.Parameter); ok {
		_, err := strconv.Atoi(parameter.Name)
		return operand{position: l.parameters[parameter.Name], isParameter: true}, err == nil
	}
	constant, ok := sqltree.Uncast(n).(*sqltree.Constant)
	if !ok {
		return found, false
	}
	place := constant.Info()
	if cast, isCast := n.(*sqltree.Cast); isCast {
		if found.cast, ok = cast.To.Scalar(); !ok || cast.Try || constant.Kind != sqltree.String {
			return found, false
		}
		if place.Length == 0 { // as it is after a type's name
			place = cast.Info()
		}
	}
	start := int(place.Start)
	found.position, ok = slices.BinarySearchFunc(l.constants, start+int(place.Length), func(c statement.Constant, end int) int { return c.End - end })
	if !ok || found.position > 0 && l.constants[found.position-1].End > start {
		return found, false
	}
	token := l.constants[found.position]
	if token.IsText {
		return found, constant.Kind == sqltree.String && constant.Text == token.Value
	}
	found.isNegated = constant.Text == "-"+token.Value
	// The parser may drop the sign of a zero.
	return found, constant.IsNumber() && (found.isNegated || constant.Text == token.Value && token.End-len(token.Value) == start)
}
