package pushdown

import (
	"bytes"
	"math"
	"slices"
	"sort"
)

// Bounds is what is certain about one column over some rows. The zero value
// knows nothing and so rules nothing out.
type Bounds struct {
	// Min and Max, where not nil, enclose every value that is neither NULL nor
	// NaN. They need not occur among the rows, so truncated statistics serve.
	Min, Max *Value
	NoNulls  bool
	AllNull  bool
	// NoNaN matters for floats alone. Writers leave NaN out of their bounds,
	// and it sorts above Max.
	NoNaN bool
}

// BoundsOf describes rows that all hold v. Against such bounds, MayMatch and
// MustMatch both give a simple filter's exact answer.
func BoundsOf(v Value) Bounds {
	if v.Null {
		return Bounds{AllNull: true}
	}
	return Bounds{Min: &v, Max: &v, NoNulls: true, NoNaN: true}
}

// MayMatch reports false only if no row within the bounds satisfies e.
func (e Expr) MayMatch(bounds func(Path) Bounds) bool {
	switch {
	case e.Op == And:
		return !slices.ContainsFunc(e.Args, func(arg Expr) bool { return !arg.MayMatch(bounds) })
	case e.Op == Or:
		return slices.ContainsFunc(e.Args, func(arg Expr) bool { return arg.MayMatch(bounds) })
	case !e.IsSimple():
		return true
	}
	known := bounds(e.Args[0].Path)
	switch e.Op {
	case IsNull:
		return !known.NoNulls
	case IsNotNull:
		return !known.AllNull
	}
	return !known.AllNull && known.anyValue(e.Op, e)
}

// MustMatch reports true only if every row within the bounds satisfies e.
func (e Expr) MustMatch(bounds func(Path) Bounds) bool {
	switch {
	case e.Op == And:
		return !slices.ContainsFunc(e.Args, func(arg Expr) bool { return !arg.MustMatch(bounds) })
	case e.Op == Or:
		return slices.ContainsFunc(e.Args, func(arg Expr) bool { return arg.MustMatch(bounds) })
	case !e.IsSimple():
		return false
	}
	known := bounds(e.Args[0].Path)
	switch e.Op {
	case IsNull:
		return known.AllNull
	case IsNotNull:
		return known.NoNulls
	case Prefix:
		prefix := e.Args[1].Value.Data
		return known.NoNulls && known.Min != nil && known.Max != nil &&
			bytes.HasPrefix(known.Min.Data, prefix) && bytes.HasPrefix(known.Max.Data, prefix)
	}
	return known.NoNulls && !known.anyValue(opposites[e.Op], e)
}

var opposites = map[Op]Op{
	Equal: NotEqual, NotEqual: Equal,
	Less: GreaterEqual, GreaterEqual: Less,
	Greater: LessEqual, LessEqual: Greater,
	In: NotIn, NotIn: In,
	Like: NotLike, NotLike: Like,
	IsNull: IsNotNull, IsNotNull: IsNull,
	Distinct: NotDistinct, NotDistinct: Distinct,
}

// Negate returns NOT e, moving the negation inward as far as it goes.
func (e Expr) Negate() Expr {
	if opposite, ok := opposites[e.Op]; ok {
		return Predicate(opposite, e.Args...)
	}
	switch e.Op {
	case Not:
		return e.Args[0]
	case And, Or:
		negated := Predicate(And)
		if e.Op == And {
			negated.Op = Or
		}
		for _, arg := range e.Args {
			negated.Args = append(negated.Args, arg.Negate())
		}
		return negated
	}
	return Predicate(Not, e)
}

// anyValue reports whether some non-NULL value within b may satisfy op with the constants of test.
func (b Bounds) anyValue(op Op, test Expr) bool {
	first := test.Args[1].Value
	if first.Type.Kind.IsFloat() && !b.NoNaN &&
		BoundsOf(FloatValue(first.Type, math.NaN())).anyValue(op, test) {
		return true
	}
	switch op {
	case Less:
		return b.Min == nil || b.Min.Compare(first) < 0
	case LessEqual:
		return b.Min == nil || b.Min.Compare(first) <= 0
	case Greater:
		return b.Max == nil || b.Max.Compare(first) > 0
	case GreaterEqual:
		return b.Max == nil || b.Max.Compare(first) >= 0
	case Equal, In:
		return b.enclosesAny(test)
	case NotEqual, NotIn:
		single := b.Min != nil && b.Max != nil && b.Min.Compare(*b.Max) == 0
		return !single || !b.enclosesAny(test)
	case Prefix:
		return b.enclosesPrefix(first.Data)
	case Like, NotLike:
		pattern := ParsePattern(first.Data)
		if b.Min != nil && b.Max != nil && b.Min.Compare(*b.Max) == 0 {
			return pattern.Matches(b.Min.Data) == (op == Like)
		}
		return op == NotLike || b.enclosesPrefix(pattern.Prefix())
	}
	return true
}

func (b Bounds) enclosesPrefix(prefix []byte) bool {
	return (b.Max == nil || bytes.Compare(b.Max.Data, prefix) >= 0) &&
		(b.Min == nil || bytes.Compare(b.Min.Data, prefix) <= 0 || bytes.HasPrefix(b.Min.Data, prefix))
}

func (b Bounds) enclosesAny(test Expr) bool {
	constants := test.Args[1:]
	if test.IsSorted() { // then the first that is not below the bounds decides
		first := sort.Search(len(constants), func(i int) bool { return b.Min == nil || b.Min.Compare(constants[i].Value) <= 0 })
		constants = constants[first:min(first+1, len(constants))]
	}
	return slices.ContainsFunc(constants, b.encloses)
}

func (b Bounds) encloses(constant Expr) bool {
	return (b.Min == nil || b.Min.Compare(constant.Value) <= 0) &&
		(b.Max == nil || b.Max.Compare(constant.Value) >= 0)
}
