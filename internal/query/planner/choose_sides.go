package planner

import (
	"cmp"
	"fmt"
	"slices"

	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

const (
	// largerBy is how many times the rows of a small side a scan must have to get its keys.
	largerBy = 4
	// siftedRows is the most that a side may have for a scan that sifts by its keys, and wants no list.
	siftedRows = 10 * plan.SmallRows
	// mostKeys is the most run-time filters of one scan.
	mostKeys = 8
)

// sideChooser keeps the sides that are worth running first, smallest first, so that one narrows the next.
type sideChooser struct {
	*Plan
	names  []string
	placed map[*smallSide]bool
	hasRun map[int]bool // by scan
}

func (p *Plan) chooseSmallSides() {
	c := sideChooser{Plan: p, names: p.ScanNames(), placed: map[*smallSide]bool{}, hasRun: map[int]bool{}}
	slices.SortStableFunc(p.candidates, func(a, b *smallSide) int { return cmp.Compare(c.rows(a), c.rows(b)) })
	for _, side := range p.candidates {
		c.place(side)
	}
}

func (c *sideChooser) rows(side *smallSide) int64 {
	if side.stage == nil {
		return 0
	}
	scan := side.stage.scan
	switch limit := scan.Work.Limit; {
	case limit != nil:
		return min(limit.Rows, scan.Estimate.Rows)
	case scan.Work.Aggregate != nil && len(scan.Work.Aggregate.Keys) == 0:
		return 1
	}
	return scan.Estimate.Rows
}

func (c *sideChooser) place(side *smallSide) {
	if c.placed[side] {
		return
	}
	c.placed[side] = true
	for _, inner := range c.candidates {
		if side.Encloses(inner.SmallSide) {
			c.place(inner)
		}
	}
	rows, from := c.rows(side), "constants"
	isNarrowed := side.stage != nil && len(side.stage.scan.keysFrom) > 0
	if side.stage != nil {
		from = c.names[side.stage.index]
	} else if len(side.Scans) > 0 {
		from = "a subquery"
	}
	var kept []plan.JoinKey
	for _, key := range side.Keys {
		// A side that an earlier one narrows may be far smaller than its estimate.
		most := c.mostRows(side, &key)
		if most < 0 || most < rows && !isNarrowed {
			continue
		}
		target := c.Scans[key.Scan]
		if key.Label = fmt.Sprintf("%s from %s", key.Target, from); key.Op != pushdown.Equal && key.Op != pushdown.NotDistinct {
			key.Label = fmt.Sprintf("%s %s the value from %s", key.Target, key.Op, from)
		}
		target.keysFrom, target.getsFilters = append(target.keysFrom, key.Label), target.getsFilters || !key.Sifts
		side.MostRows, kept = max(side.MostRows, most), append(kept, key)
	}
	if side.Keys = kept; len(kept) == 0 {
		return
	}
	for _, scan := range side.Scans {
		c.hasRun[scan] = true
	}
	side.IsFiltered = side.stage != nil && side.stage.onlyFilters() && (side.isSelective || isNarrowed)
	if side.stage != nil && rows <= side.MostRows {
		// Its filter now acts on the other scans, whose estimates will show it.
		c.remainder[side.Pieces[0]] = side.stage.sqlOver(false)
	}
	c.smallSides = append(c.smallSides, side.SmallSide)
}

// mostRows says how a key would reach its scan, and returns the most rows with which
// its side is worth running for that. It is negative if the scan has no use for the key.
func (c *sideChooser) mostRows(side *smallSide, key *plan.JoinKey) int64 {
	target := c.Scans[key.Scan]
	if c.hasRun[key.Scan] || len(target.keysFrom) == mostKeys || slices.Contains(side.Scans, key.Scan) {
		return -1
	}
	if wanting, ok := target.Source.(pushdown.KeyFilterer); ok {
		key.Most = wanting.WantsKeys(key.Target)
	}
	most := target.Estimate.Rows / largerBy
	if key.Most > 0 {
		return min(most, plan.SmallRows)
	}
	sifter, ok := target.Source.(pushdown.KeySifter)
	if !ok {
		return -1
	}
	distinct := sifter.DistinctKeys(key.Target)
	if key.Sifts = key.Op == pushdown.Equal || key.Op == pushdown.NotDistinct; distinct == 0 {
		return -1
	}
	if side.isSelective {
		return min(most, siftedRows)
	}
	// A whole table is likely to have every key, unless it has far fewer rows than that, or will have.
	most = min(most, siftedRows, distinct/2)
	if rows := c.rows(side); rows > most && len(side.stage.scan.keysFrom) > 0 {
		return min(target.Estimate.Rows/largerBy, siftedRows, rows/2)
	}
	return most
}
