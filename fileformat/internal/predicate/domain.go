package predicate

import (
	"math"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// Domain guesses how many distinct values a column has, from some of its units.
type Domain struct {
	low, high      float64
	bounded        bool
	rows, distinct float64 // of the unit with the most distinct values
}

// Add takes in one unit.
func (d *Domain) Add(bounds pushdown.Bounds, spread format.Spread) {
	if bounds.Min != nil && bounds.Max != nil && isWhole(bounds.Min.Type.Kind) {
		low, high := position(bounds.Min), position(bounds.Max)
		if d.bounded {
			low, high = min(low, d.low), max(high, d.high)
		}
		d.low, d.high, d.bounded = low, high, true
	}
	if distinct := float64(spread.Distinct); distinct > d.distinct {
		d.rows, d.distinct = float64(spread.Rows), distinct
	}
}

// Size is the guess for a table of so many rows.
func (d *Domain) Size(rows float64) float64 {
	// Values that repeat this often in one unit are likely to be those of the others too.
	const repeats = 100
	size := math.Inf(1)
	if d.distinct > 0 && d.distinct*repeats <= d.rows {
		size = d.distinct
	}
	if d.bounded && (math.IsInf(size, 1) || d.high-d.low < size*repeats) {
		size = d.high - d.low + 1
	}
	return min(size, rows)
}

func isWhole(kind pushdown.Kind) bool { return kind.IsInteger() || kind == pushdown.Date }
