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
// A long list or OR is taken out of a larger query too, as binding costs 40 times as much for
// each constant. DuckDB never even parses the items of such a list.
//
// A template is a matter of syntax alone. Tables, grants and the clock are still
// looked up for every query, so nothing here can go stale.

// template is what the queries of one shape have in common.
type template struct {
	// residual is the query without the predicates. It is empty if it has none.
	residual   string
	predicates []predicate
	// kept holds, by position, the constants that are part of the residual.
	kept map[int]string
	// parameters leaves out those within long lists.
	parameters int
	hasLong    bool
}

// predicate tests a column against operands, or joins terms with AND or OR.
type predicate struct {
	op       pushdown.Op
	column   []string
	operands []operand
	terms    []predicate
	// from is nil in a query of one table.
	from []member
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
	maxTemplateBytes = 8 << 20
)

// templateOf returns nil unless predicates can be taken out of the request's query.
func (b *Binder) templateOf(ctx context.Context, request Request) (*template, statement.Outline) {
	const bytesPerConstant = 300
	o := statement.OutlineOf(request.SQL, pushdown.LongList)
	if o.Shape == "" || len(o.SQL) > maxTemplateSQL && o.Ors < pushdown.LongList || strings.ContainsRune(request.SQL, 0) {
		return nil, o
	}
	t, ok := b.templates.Get(o.Shape)
	if !ok || !t.keeps(o.Constants) {
		var err error
		if t, err = learn(ctx, b.engine.Binder(request.Principal.ID()), o); err != nil {
			return nil, o // binding will report it
		}
		b.templates.Put(o.Shape, t, int64(3*len(o.SQL)+bytesPerConstant*len(o.Constants)))
	}
	if t.residual == "" {
		return nil, o
	}
	return t, o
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
func learn(ctx context.Context, binder engine.Binder, o statement.Outline) (*template, error) {
	parsed, err := sqltree.Parse(ctx, binder, o.SQL)
	if err != nil {
		return nil, err
	}
	l := learner{o.Constants, parsed.Parameters, &template{kept: map[int]string{}, parameters: len(parsed.Parameters)}}
	for position, constant := range o.Constants {
		l.kept[position] = constant.Value
	}
	if query, from := singleTable(parsed.Root); from != nil && query.Sample == nil && from.Sample == nil && !sqltree.Has[*sqltree.Subquery](query, nil) {
		l.takeOut(query, nil)
	} else if o.Lists > 0 || o.Ors+1 >= pushdown.LongList {
		for _, query := range filteredSelects(parsed.Root) {
			l.takeOut(query, membersOf(query.From, true))
		}
	}
	for position := range l.kept {
		if o.Constants[position].Items != nil { // the residual would have only its stand-in
			return &template{}, nil
		}
	}
	if len(l.predicates) == 0 || sqltree.Has[*sqltree.Parameter](parsed.Root, nil) {
		return &template{}, nil
	}
	l.residual, err = sqltree.Print(ctx, binder, parsed.Root)
	return l.template, err
}

type learner struct {
	constants []statement.Constant
	positions map[string]int // of parameters
	*template
}

// takeOut leaves short predicates in a larger query, where DuckDB carries them across joins.
func (l learner) takeOut(query *sqltree.Select, from []member) {
	query.Where = sqltree.And(slices.DeleteFunc(sqltree.Conjuncts(query.Where), func(conjunct sqltree.Node) bool {
		found, ok := l.predicate(conjunct)
		isLong := ok && l.isLong(found)
		if !ok || !isLong && (from != nil || sqltree.Is[*sqltree.Conjunction](conjunct) || found.op == pushdown.NotIn) {
			return false
		}
		found.from = from
		l.predicates, l.hasLong = append(l.predicates, found), l.hasLong || isLong
		l.release(found)
		return true
	}))
}

func (l learner) isLong(p predicate) bool {
	return len(p.terms)+len(p.operands) >= pushdown.LongList || slices.ContainsFunc(p.terms, l.isLong) ||
		slices.ContainsFunc(p.operands, func(each operand) bool { return !each.isParameter && l.constants[each.position].Items != nil })
}

// release notes that the residual lacks a predicate's constants.
func (l learner) release(p predicate) {
	for _, term := range p.terms {
		l.release(term)
	}
	for _, operand := range p.operands {
		if !operand.isParameter {
			delete(l.kept, operand.position)
		}
	}
}

// predicate reports false for a condition that must stay in the query.
func (l learner) predicate(n sqltree.Node) (found predicate, ok bool) {
	switch n := n.(type) {
	case *sqltree.Comparison:
		if op := n.Op(); op == "" || op == pushdown.Distinct || op == pushdown.NotDistinct {
			return found, false
		} else if sqltree.Is[*sqltree.Column](n.Left) {
			return l.test(n.Left, op, n.Right)
		}
		return l.test(n.Right, n.Mirrored(), n.Left)
	case *sqltree.Between:
		lower, hasLower := l.test(n.Value, pushdown.GreaterEqual, n.Lower)
		upper, hasUpper := l.test(n.Value, pushdown.LessEqual, n.Upper)
		return predicate{op: pushdown.And, terms: []predicate{lower, upper}}, hasLower && hasUpper
	case *sqltree.Conjunction:
		found = predicate{op: n.Op(), terms: make([]predicate, len(n.Operands))}
		for i, term := range n.Operands {
			if found.terms[i], ok = l.predicate(term); !ok {
				break
			}
		}
	case *sqltree.Operator:
		if n.Op() == pushdown.In && len(n.Operands) > 2 {
			return l.test(n.Operands[0], pushdown.In, n.Operands[1:]...)
		} else if n.Op() == pushdown.Not {
			found, ok = l.predicate(n.Operands[0])
			found.op, ok = pushdown.NotIn, ok && found.op == pushdown.In
		}
	}
	return found, ok
}

func (l learner) test(tested sqltree.Node, op pushdown.Op, operands ...sqltree.Node) (predicate, bool) {
	column, ok := tested.(*sqltree.Column)
	if !ok || len(column.Names) > 2 {
		return predicate{}, false
	}
	found := predicate{column: column.Names, op: op, operands: make([]operand, len(operands))}
	for i, n := range operands {
		if found.operands[i], ok = l.operand(n); !ok {
			break
		}
	}
	return found, ok
}

// operand finds the one constant of the text that a node was parsed from.
func (l learner) operand(n sqltree.Node) (found operand, ok bool) {
	if parameter, ok := n.(*sqltree.Parameter); ok {
		_, err := strconv.Atoi(parameter.Name)
		return operand{position: l.positions[parameter.Name], isParameter: true}, err == nil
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
