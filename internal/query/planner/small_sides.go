package planner

import (
	"cmp"
	"fmt"
	"slices"

	"flightgate/internal/query/plan"
)

// largerBy is how many times the rows of a small side a scan must have to get its keys.
const largerBy = 4

// chooseSmallSides keeps the sides that are worth running first, smallest
// first, so that one narrows the next.
func (p *Plan) chooseSmallSides() {
	rows := func(side plan.SmallSide) int64 {
		if side.Scan == plan.NoScan {
			return 0
		}
		scan := p.Scans[side.Scan]
		if limit := scan.Work.Limit; limit != nil {
			return min(limit.Rows, scan.Estimate.Rows)
		}
		return scan.Estimate.Rows
	}
	candidates, names := p.smallSides, append(p.ScanNames(), "constants")
	slices.SortStableFunc(candidates, func(a, b plan.SmallSide) int { return cmp.Compare(rows(a), rows(b)) })
	p.smallSides = nil
	for _, side := range candidates {
		// A side that an earlier one narrows is smaller than its estimate. If
		// it still proves too large, it is left to the remainder.
		likely := rows(side)
		if side.Scan != plan.NoScan && len(p.Scans[side.Scan].keysFrom) > 0 {
			likely = min(likely, plan.SmallRows)
		}
		side.Keys = slices.DeleteFunc(side.Keys, func(key plan.JoinKey) bool {
			hasRun := slices.ContainsFunc(p.smallSides, func(earlier plan.SmallSide) bool { return earlier.Scan == key.Scan })
			return hasRun || likely > plan.SmallRows || likely*largerBy > p.Scans[key.Scan].Estimate.Rows
		})
		if len(side.Keys) == 0 {
			continue
		}
		for _, key := range side.Keys {
			target := p.Scans[key.Scan]
			target.keysFrom = append(target.keysFrom, fmt.Sprintf("%s from %s", key.Target, names[(side.Scan+len(names))%len(names)]))
		}
		p.smallSides = append(p.smallSides, side)
	}
}
