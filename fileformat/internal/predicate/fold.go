package predicate

import (
	"slices"
	"sort"

	"flightgate/pushdown"
)

// longList is the length from which an IN list is kept sorted, and searched.
const longList = 16

// Bounds says what is known of each column.
type Bounds = func(pushdown.Path) pushdown.Bounds

// IsLongList picks the filters that are searched instead of evaluated.
func IsLongList(e pushdown.Expr) bool {
	return e.Op == pushdown.In && len(e.Args) > longList && !e.Args[0].Type.Kind.IsFloat() // NaN lies outside bounds
}

// SortLists readies a simple filter, in place, for Trim.
func SortLists(e pushdown.Expr) {
	if e.Op == pushdown.And || e.Op == pushdown.Or {
		for _, arg := range e.Args {
			SortLists(arg)
		}
	} else if IsLongList(e) {
		slices.SortFunc(e.Args[1:], func(a, b pushdown.Expr) int { return a.Value.Compare(b.Value) })
	}
}

// Trim leaves out of a long IN list the values beyond the bounds, so that a
// join's keys cost each partition and row group only its own share.
func Trim(e pushdown.Expr, bounds Bounds) (_ pushdown.Expr, possible bool) {
	if !IsLongList(e) {
		return e, true
	}
	known, list := bounds(e.Args[0].Path), e.Args[1:]
	if known.Min != nil {
		list = list[sort.Search(len(list), func(i int) bool { return list[i].Value.Compare(*known.Min) >= 0 }):]
	}
	if known.Max != nil {
		list = list[:sort.Search(len(list), func(i int) bool { return list[i].Value.Compare(*known.Max) > 0 })]
	}
	if len(list) < len(e.Args)/2 { // a smaller gain does not repay the copy
		e.Args = slices.Concat(e.Args[:1], list)
	}
	return e, len(list) > 0 && !known.AllNull
}

// MayMatch reports false only if no row within the bounds satisfies all of the
// simple filters.
func MayMatch(filters []pushdown.Expr, bounds Bounds) bool {
	for _, filter := range filters {
		if filter, possible := Trim(filter, bounds); !possible || !IsLongList(filter) && !filter.MayMatch(bounds) {
			return false
		}
	}
	return true
}

// Fold drops from simple filters the terms that the bounds settle; possible is
// false if no row can match.
func Fold(filters []pushdown.Expr, bounds Bounds) (residual []pushdown.Expr, possible bool) {
	for _, filter := range filters {
		rest, possible := foldOne(filter, bounds)
		if !possible {
			return nil, false
		}
		residual = append(residual, rest...)
	}
	return residual, true
}

func foldOne(e pushdown.Expr, bounds Bounds) (residual []pushdown.Expr, possible bool) {
	switch e.Op {
	case pushdown.And:
		return Fold(e.Args, bounds)
	case pushdown.Or:
		return foldOr(e.Args, bounds)
	}
	e, possible = Trim(e, bounds)
	switch {
	case possible && IsLongList(e) && !isSingle(bounds(e.Args[0].Path)):
	case !possible || !e.MayMatch(bounds):
		return nil, false
	case e.MustMatch(bounds):
		return nil, true
	}
	return []pushdown.Expr{e}, true
}

func isSingle(b pushdown.Bounds) bool {
	return b.Min != nil && b.Max != nil && b.Min.Compare(*b.Max) == 0
}

func foldOr(terms []pushdown.Expr, bounds Bounds) (residual []pushdown.Expr, possible bool) {
	for _, term := range terms {
		switch rest, possible := foldOne(term, bounds); {
		case !possible:
		case len(rest) == 0:
			return nil, true
		case len(rest) == 1:
			residual = append(residual, rest[0])
		default:
			residual = append(residual, pushdown.Predicate(pushdown.And, rest...))
		}
	}
	if len(residual) > 1 {
		return []pushdown.Expr{pushdown.Predicate(pushdown.Or, residual...)}, true
	}
	return residual, len(residual) > 0
}

// Reads reports whether any column of the expressions passes a test.
func Reads(test func(pushdown.Path) bool, expressions ...pushdown.Expr) bool {
	for i := range expressions {
		if e := &expressions[i]; e.Op == pushdown.Column && test(e.Path) || Reads(test, e.Args...) {
			return true
		}
	}
	return false
}

// NullsLast orders values of one type.
func NullsLast(a, b pushdown.Value) int {
	switch {
	case a.Null == b.Null:
		return a.Compare(b)
	case a.Null:
		return 1
	}
	return -1
}
