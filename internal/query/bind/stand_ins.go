package bind

import (
	"context"
	"crypto/rand"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// DuckDB takes 70 µs and 18 KB to bind each constant of a list, and more in a longer one. So in
// a WHERE it is shown a stand-in: one item of each form, which decide the type of the
// comparison, and a volatile NULL, which keeps the optimizer from drawing any conclusion
// from those few. The items are put back into the regular SQL. Whenever that is in
// doubt, and for any error, the query is bound whole.

// standInFrom is well above [pushdown.LongList], as a volatile filter can cost an optimization.
const standInFrom = 1000

// standInMark, with a list's index, is in the volatile item. No query can know it.
var standInMark = "list_" + rand.Text() + "_"

// abridged is a query with stand-ins, and the items that they stand for.
type abridged struct {
	sql   string
	lists [][]sqltree.Node
}

// abridge returns nil if the query has no list that a stand-in can take the place of.
func (q *Query) abridge(ctx context.Context) *abridged {
	if len(q.Tree.SQL) < 2*standInFrom {
		return nil
	}
	var a abridged
	for _, query := range filteredSelects(q.Tree.Root) {
		for in := range sqltree.Within[*sqltree.Operator](query.Where) {
			if in.Op() != pushdown.In || len(in.Operands) <= standInFrom {
				continue
			}
			whole := in.Operands
			if few := oneOfEachForm(whole[1:]); few != nil {
				mark := pushdown.QuoteText(standInMark + strconv.Itoa(len(a.lists)))
				volatile := &sqltree.Raw{SQL: "CASE WHEN hash(random(), " + mark + ") = 0 THEN NULL END"}
				in.Operands, a.lists = slices.Concat(whole[:1], few, []sqltree.Node{volatile}), append(a.lists, whole[1:])
				defer func() { in.Operands = whole }()
			}
		}
	}
	if a.lists == nil {
		return nil
	}
	var err error
	if a.sql, err = sqltree.Print(ctx, q.Binder, q.Tree.Root); err != nil {
		return nil
	}
	return &a
}

// form is all that an item's type depends on.
type form struct {
	kind       sqltree.ConstantKind
	cast       pushdown.Type
	isNegative bool
	// size counts an integer's bits, or a fraction's digits.
	size, scale int
}

func formOf(item sqltree.Node) (f form, ok bool) {
	constant, ok := sqltree.Uncast(item).(*sqltree.Constant)
	if !ok {
		return f, false
	}
	f.kind = constant.Kind
	if cast, isCast := item.(*sqltree.Cast); isCast {
		if f.cast, ok = cast.To.Scalar(); ok {
			_, ok = constant.As(f.cast)
		}
		return f, ok
	}
	switch f.kind {
	case sqltree.Integer:
		number, err := strconv.ParseInt(constant.Text, 10, 64)
		f.isNegative, f.size = number < 0, bits.Len64(uint64(max(number, ^number)))
		return f, err == nil
	case sqltree.Numeric:
		whole, fraction, _ := strings.Cut(constant.Text, ".")
		f.isNegative, f.size, f.scale = strings.HasPrefix(whole, "-"), len(whole), len(fraction)
		return f, !strings.ContainsAny(constant.Text, "eE_")
	}
	return f, f.kind == sqltree.String || f.kind == sqltree.Null
}

// oneOfEachForm keeps the items' order. It returns nil unless all are plain constants, or casts of them.
func oneOfEachForm(items []sqltree.Node) (few []sqltree.Node) {
	seen := map[form]bool{}
	for _, item := range items {
		f, ok := formOf(item)
		if !ok {
			return nil
		} else if !seen[f] {
			seen[f], few = true, append(few, item)
		}
	}
	return few
}

// Regular returns the tree of the query's regular SQL.
func (q *Query) Regular(ctx context.Context) (*sqltree.Tree, error) {
	regularize := func(sql string) (*sqltree.Tree, error) {
		regular, err := q.Binder.Regularize(ctx, q.Scope, sql)
		if err != nil {
			return nil, err
		}
		return sqltree.Parse(ctx, q.Binder, regular)
	}
	if a := q.abridge(ctx); a != nil {
		if t, err := regularize(a.sql); err == nil && a.restore(t) {
			return t, nil
		}
	}
	return regularize(q.Tree.SQL)
}

// restore puts the items back, and reports whether it could for every stand-in. It passes over
// one that stayed above a join or a common table, which the true list might have entered.
func (a *abridged) restore(regular *sqltree.Tree) bool {
	left := strings.Count(regular.SQL, standInMark)
	isCommon := func(name *sqltree.TableName) bool { return name.Common != nil }
	for _, query := range slices.Collect(sqltree.All[*sqltree.Select](regular.Root)) {
		if query.Where == nil || sqltree.Has[*sqltree.Join](query.From, nil) || sqltree.Has(query.From, isCommon) {
			continue
		}
		for _, in := range slices.Collect(sqltree.Within[*sqltree.Operator](query.Where)) {
			if in.Op() != pushdown.In {
				continue
			}
			if items, to := a.standsFor(in.Operands[len(in.Operands)-1]); items != nil {
				if in.Operands, left = castAll(in.Operands[0], items, to), left-1; in.Operands == nil {
					return false
				}
			}
		}
	}
	regular.Edited = true
	return left == 0
}

// standsFor knows a volatile item only within a plain cast, so not one that has been given a collation.
func (a *abridged) standsFor(item sqltree.Node) (items []sqltree.Node, to *sqltree.Type) {
	if cast, ok := item.(*sqltree.Cast); ok && sqltree.Is[*sqltree.Case](cast.Value) {
		for constant := range sqltree.All[*sqltree.Constant](cast.Value) {
			if index, ok := strings.CutPrefix(constant.Text, standInMark); ok {
				at, _ := strconv.Atoi(index)
				return a.lists[at], cast.To
			}
		}
	}
	return nil, nil
}

// castAll returns the operands of an IN as the binder would print them, or nil if a cast could change an item.
func castAll(tested sqltree.Node, items []sqltree.Node, to *sqltree.Type) []sqltree.Node {
	as, ok := to.Scalar()
	if !ok {
		return nil
	}
	operands, casts := append(make([]sqltree.Node, 0, 1+len(items)), tested), make([]sqltree.Cast, len(items))
	for i, item := range items {
		f, _ := formOf(item)
		constant := sqltree.Uncast(item).(*sqltree.Constant)
		_, isValue := constant.As(as)
		isSame := f.cast == pushdown.Type{} || f.cast == as || f.cast.Kind.IsInteger() && as.Kind.IsInteger()
		// A fraction would become a float by way of DECIMAL.
		if !isValue || !isSame || as.Kind.IsFloat() && f.kind != sqltree.Integer && f.kind != sqltree.Null {
			return nil
		}
		casts[i] = sqltree.Cast{Value: constant, To: to}
		operands = append(operands, &casts[i])
	}
	return operands
}
