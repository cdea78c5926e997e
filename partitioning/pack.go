package partitioning

import "flightgate/pushdown"

// Pack divides splits among at most limit endpoints, and at least one. Each
// group gets its own while there are enough; beyond that, neighbouring groups
// share by size. Read in order, the endpoints give the splits in order.
func Pack(splits []pushdown.Split, limit int) [][]pushdown.Split {
	var starts []int
	var remaining int64
	for i, split := range splits {
		if i == 0 || split.Group != splits[i-1].Group {
			starts = append(starts, i)
		}
		remaining += weight(split)
	}
	free := min(limit, len(starts))
	var endpoints [][]pushdown.Split
	var begin int
	var filled int64
	for group := 1; group < len(starts) && free > 1; group++ {
		for _, split := range splits[starts[group-1]:starts[group]] {
			filled += weight(split)
		}
		if groupsLeft := len(starts) - group; groupsLeft < free || filled*int64(free) >= remaining {
			endpoints = append(endpoints, splits[begin:starts[group]])
			begin, remaining, filled, free = starts[group], remaining-filled, 0, free-1
		}
	}
	return append(endpoints, splits[begin:])
}

// weight counts a split of unknown size as something.
func weight(split pushdown.Split) int64 { return max(1, split.Bytes) }
