package pushdown

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
)

// LongList is the length from which a list of constants, or of terms, gets special care.
const LongList = 100

// sortedList vouches for the constants of an In or a NotIn.
type sortedList struct {
	op   Op
	args int

	once     sync.Once
	prepared any
}

// IsSorted reports whether e is a list that [Expr.Sorted] has put in order. Judging it
// against bounds is then a search, and nothing else needs to walk its constants.
func (e Expr) IsSorted() bool {
	return e.list != nil && e.list.op == e.Op && e.list.args == len(e.Args) &&
		e.Args[0].Op == Column && e.Args[1].Op == Literal && e.Args[0].Type == e.Args[1].Type
}

// Sorted returns a filter with the constants of each simple In and NotIn in order, and
// without repeats. It leaves e as it is, and costs nothing for a list that is sorted.
func (e Expr) Sorted() Expr {
	switch {
	case e.Op == And, e.Op == Or:
		e.Args = slices.Clone(e.Args)
		for i := range e.Args {
			e.Args[i] = e.Args[i].Sorted()
		}
	case (e.Op == In || e.Op == NotIn) && len(e.Args) > 1 && !e.IsSorted() && e.IsSimple():
		e.Args = inOrder(e.Args)
		e.list = &sortedList{op: e.Op, args: len(e.Args)}
	}
	return e
}

// inOrder sorts positions, as an Expr is slow to move.
func inOrder(args []Expr) []Expr {
	compare := func(a, b int32) int {
		return cmp.Or(cmp.Compare(args[a].Value.High, args[b].Value.High), cmp.Compare(args[a].Value.Low, args[b].Value.Low))
	}
	if kind := args[0].Type.Kind; kind.IsBytes() {
		compare = func(a, b int32) int { return bytes.Compare(args[a].Value.Data, args[b].Value.Data) }
	} else if kind.IsFloat() {
		compare = func(a, b int32) int { return args[a].Value.Compare(args[b].Value) }
	}
	order, ascends := make([]int32, len(args)-1), true
	for i := range order {
		order[i] = int32(i + 1)
		ascends = ascends && (i == 0 || compare(order[i-1], order[i]) < 0)
	}
	if ascends {
		return args
	}
	slices.SortFunc(order, compare)
	order = slices.CompactFunc(order, func(a, b int32) bool { return compare(a, b) == 0 })
	sorted := append(make([]Expr, 0, 1+len(order)), args[0])
	for _, at := range order {
		sorted = append(sorted, args[at])
	}
	return sorted
}

// Prepared returns prepare(e), which a sorted list computes once for all the files that it
// is used on. The result may depend only on the operation, the type and the constants.
func Prepared[T any](e Expr, prepare func(Expr) T) T {
	if e.IsSorted() {
		e.list.once.Do(func() { e.list.prepared = prepare(e) })
		if prepared, ok := e.list.prepared.(T); ok {
			return prepared
		}
	}
	return prepare(e)
}

// Operands returns the arguments that may read columns: all but a sorted list's constants.
func (e Expr) Operands() []Expr {
	if e.IsSorted() {
		return e.Args[:1]
	}
	return e.Args
}

// Rewritten returns e with each expression in it replaced, from the innermost out. It passes
// over the constants of a sorted list, and copies arguments only if change reports true.
func (e Expr) Rewritten(change func(Expr) (Expr, bool)) (_ Expr, changed bool) {
	for i, arg := range e.Operands() {
		if arg, isNew := arg.Rewritten(change); isNew {
			if !changed {
				e.Args, changed = slices.Clone(e.Args), true
			}
			e.Args[i] = arg
		}
	}
	e, isNew := change(e)
	return e, changed || isNew
}
