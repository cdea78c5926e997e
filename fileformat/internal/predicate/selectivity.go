package predicate

import (
	"math"

	"flightgate/pushdown"
)

// The shares of rows that filters are taken to keep when bounds say nothing.
const equalShare, rangeShare = 0.1, 0.3

// Selectivity guesses the share of rows that a simple filter keeps, taking
// values to be spread evenly and columns to be independent.
func Selectivity(e pushdown.Expr, bounds Bounds) float64 {
	switch {
	case e.MustMatch(bounds):
		return 1
	case !e.MayMatch(bounds):
		return 0
	case e.Op == pushdown.And:
		return conjunction(e.Args, bounds)
	case e.Op == pushdown.Or:
		none := 1.0
		for _, arg := range e.Args {
			none *= 1 - Selectivity(arg, bounds)
		}
		return 1 - none
	}
	return comparison(e, bounds(e.Args[0].Path))
}

func conjunction(terms []pushdown.Expr, bounds Bounds) float64 {
	share := 1.0
	ranges := map[string]float64{} // the two ends of a range are not independent
	for _, term := range terms {
		own := Selectivity(term, bounds)
		switch term.Op {
		case pushdown.Less, pushdown.LessEqual, pushdown.Greater, pushdown.GreaterEqual:
			column := term.Args[0].Path.String()
			if other, ok := ranges[column]; ok && other+own > 1 {
				own = (other + own - 1) / other
			} else {
				ranges[column] = own
			}
		}
		share *= own
	}
	return share
}

func comparison(e pushdown.Expr, bounds pushdown.Bounds) float64 {
	low, high := position(bounds.Min), position(bounds.Max)
	width, one := high-low, equalShare
	known := width > 0 && !math.IsInf(width, 0)
	if kind := e.Args[0].Type.Kind; known && (kind.IsInteger() || kind == pushdown.Date) {
		one = 1 / (width + 1)
	}
	listed := min(1, one*float64(len(e.Args)-1))
	switch e.Op {
	case pushdown.Equal, pushdown.In:
		return listed
	case pushdown.NotEqual, pushdown.NotIn:
		return max(equalShare, 1-listed)
	case pushdown.IsNull, pushdown.Prefix:
		return equalShare
	case pushdown.IsNotNull:
		return 1 - equalShare
	}
	share := (position(&e.Args[1].Value) - low) / width
	if !known || math.IsNaN(share) {
		return rangeShare
	}
	if e.Op == pushdown.Greater || e.Op == pushdown.GreaterEqual {
		share = 1 - share
	}
	return min(1, max(share, 0.001))
}

// position places a value on a line, or is NaN.
func position(v *pushdown.Value) float64 {
	switch {
	case v == nil || v.Type.Kind.IsBytes():
		return math.NaN()
	case v.Type.Kind.IsFloat():
		return v.Float()
	}
	return v.Wide().ToFloat64(0)
}
