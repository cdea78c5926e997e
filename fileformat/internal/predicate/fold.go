package predicate

import (
	"flightgate/pushdown"
)

// Bounds says what is known of each column.
type Bounds = func(pushdown.Path) pushdown.Bounds

// MayMatch reports false only if no row within the bounds satisfies all of the
// simple filters.
func MayMatch(filters []pushdown.Expr, bounds Bounds) bool {
	for _, filter := range filters {
		if !filter.MayMatch(bounds) {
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
	switch {
	case !e.MayMatch(bounds):
		return nil, false
	case e.MustMatch(bounds):
		return nil, true
	}
	return []pushdown.Expr{e}, true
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
		if e := &expressions[i]; e.Op == pushdown.Column && test(e.Path) || Reads(test, e.Operands()...) {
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
