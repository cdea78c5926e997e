package fileformat

import (
	"slices"
	"sort"

	"flightgate/pushdown"
)

// longList is the length from which an IN list is kept sorted, and searched.
const longList = 16

type boundsFunc = func(pushdown.Path) pushdown.Bounds

func isLongList(e pushdown.Expr) bool {
	return e.Op == pushdown.In && len(e.Args) > longList && !e.Args[0].Type.Kind.IsFloat() // NaN lies outside bounds
}

// sortLists readies a simple filter, in place, for trimmed.
func sortLists(e pushdown.Expr) {
	if e.Op == pushdown.And || e.Op == pushdown.Or {
		for _, arg := range e.Args {
			sortLists(arg)
		}
	} else if isLongList(e) {
		slices.SortFunc(e.Args[1:], func(a, b pushdown.Expr) int { return a.Value.Compare(b.Value) })
	}
}

// trimmed leaves out of a long IN list the values beyond the bounds, so that a
// join's keys cost each partition and row group only its own share.
func trimmed(e pushdown.Expr, bounds boundsFunc) (_ pushdown.Expr, possible bool) {
	if !isLongList(e) {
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

// mayMatch reports false only if no row within the bounds satisfies all of the
// simple filters.
func mayMatch(filters []pushdown.Expr, bounds boundsFunc) bool {
	for _, filter := range filters {
		if filter, possible := trimmed(filter, bounds); !possible || !isLongList(filter) && !filter.MayMatch(bounds) {
			return false
		}
	}
	return true
}

// fold drops from simple filters the terms that the bounds settle; possible is
// false if no row can match.
func fold(filters []pushdown.Expr, bounds boundsFunc) (open []pushdown.Expr, possible bool) {
	for _, filter := range filters {
		rest, possible := foldOne(filter, bounds)
		if !possible {
			return nil, false
		}
		open = append(open, rest...)
	}
	return open, true
}

func foldOne(e pushdown.Expr, bounds boundsFunc) (open []pushdown.Expr, possible bool) {
	switch e.Op {
	case pushdown.And:
		return fold(e.Args, bounds)
	case pushdown.Or:
		return foldOr(e.Args, bounds)
	}
	e, possible = trimmed(e, bounds)
	switch {
	case possible && isLongList(e) && !isSingle(bounds(e.Args[0].Path)):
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

func foldOr(terms []pushdown.Expr, bounds boundsFunc) (open []pushdown.Expr, possible bool) {
	for _, term := range terms {
		switch rest, possible := foldOne(term, bounds); {
		case !possible:
		case len(rest) == 0:
			return nil, true
		case len(rest) == 1:
			open = append(open, rest[0])
		default:
			open = append(open, pushdown.Predicate(pushdown.And, rest...))
		}
	}
	if len(open) > 1 {
		return []pushdown.Expr{pushdown.Predicate(pushdown.Or, open...)}, true
	}
	return open, len(open) > 0
}
