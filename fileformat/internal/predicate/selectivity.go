package predicate

import (
	"math"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// The shares of rows that filters are taken to keep when bounds say nothing.
const equalShare, rangeShare = 0.1, 0.3

// Spreads says what was counted of each column.
type Spreads = func(pushdown.Path) format.Spread

// Selectivity guesses the share of rows that a simple filter keeps, taking
// values to be spread evenly and columns to be independent.
func Selectivity(e pushdown.Expr, bounds Bounds, spreads Spreads) float64 {
	switch {
	case e.MustMatch(bounds):
		return 1
	case !e.MayMatch(bounds):
		return 0
	case e.Op == pushdown.And:
		return conjunction(e.Args, bounds, spreads)
	case e.Op == pushdown.Or:
		none := 1.0
		for _, arg := range e.Args {
			none *= 1 - Selectivity(arg, bounds, spreads)
		}
		return 1 - none
	}
	spread := spreads(e.Args[0].Path)
	switch {
	case e.Op != pushdown.IsNull && e.Op != pushdown.IsNotNull:
		return comparison(e, bounds(e.Args[0].Path), spread) * Present(spread)
	case spread.Nulls == 0:
		spread = format.Spread{Rows: 1 / equalShare, Nulls: 1}
	}
	if e.Op == pushdown.IsNull {
		return 1 - Present(spread)
	}
	return Present(spread)
}

// Present is the share of rows that are not known to be NULL.
func Present(spread format.Spread) float64 {
	return 1 - float64(spread.Nulls)/float64(max(1, spread.Rows))
}

func conjunction(terms []pushdown.Expr, bounds Bounds, spreads Spreads) float64 {
	share := 1.0
	ranges := map[string]float64{} // the two ends of a range are not independent
	for _, term := range terms {
		own := Selectivity(term, bounds, spreads)
		switch term.Op {
		case pushdown.Less, pushdown.LessEqual, pushdown.Greater, pushdown.GreaterEqual:
			column := term.Args[0].Path.String()
			all := Present(spreads(term.Args[0].Path))
			if other, ok := ranges[column]; ok && other+own > all {
				own = (other + own - all) / other
			} else {
				ranges[column] = own
			}
		}
		share *= own
	}
	return share
}

func comparison(e pushdown.Expr, bounds pushdown.Bounds, spread format.Spread) float64 {
	low, high := position(bounds.Min), position(bounds.Max)
	width, one := high-low, equalShare
	known := width > 0 && !math.IsInf(width, 0)
	if spread.Distinct > 0 {
		one = 1 / float64(spread.Distinct)
	} else if known && isWhole(e.Args[0].Type.Kind) {
		one = 1 / (width + 1)
	}
	listed := min(1, one*float64(len(e.Args)-1))
	switch e.Op {
	case pushdown.Equal, pushdown.In:
		return listed
	case pushdown.NotEqual, pushdown.NotIn:
		return max(equalShare, 1-listed)
	case pushdown.Prefix, pushdown.Like:
		return equalShare
	case pushdown.NotLike:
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
