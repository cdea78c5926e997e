package kafka

import (
	"context"
	"math"
	"slices"
	"sort"

	"flightgate/pushdown"
)

// maxMillis is the last time that a TIMESTAMPTZ holds.
const maxMillis = math.MaxInt64 / 1000

// placeFilters are simple filters on partition, offset and timestamp. All must hold.
type placeFilters []pushdown.Expr

func isOnPlace(filter pushdown.Expr) bool {
	return filter.IsSimple() && !slices.ContainsFunc(filter.Columns(), func(path pushdown.Path) bool {
		return len(path) != 1 || path[0] != partitionName && path[0] != offsetName && path[0] != timestampName
	})
}

// bounds describes a span's records, given what is known of their times.
func (s span) bounds(times pushdown.Bounds) func(pushdown.Path) pushdown.Bounds {
	return func(path pushdown.Path) pushdown.Bounds {
		switch path[0] {
		case partitionName:
			return pushdown.BoundsOf(pushdown.IntValue(partitionType, int64(s.Partition)))
		case offsetName:
			return pushdown.Bounds{Min: new(pushdown.IntValue(offsetType, s.From)), Max: new(pushdown.IntValue(offsetType, s.To-1)), NoNulls: true}
		}
		return times
	}
}

func (f placeFilters) mayMatch(within span, times pushdown.Bounds) bool {
	return pushdown.Predicate(pushdown.And, f...).MayMatch(within.bounds(times))
}

// narrow drops the offsets at either end of a span that the filters rule out.
func (f placeFilters) narrow(s span) span {
	if len(f) == 0 {
		return s
	}
	s.From += int64(sort.Search(int(s.To-s.From), func(n int) bool {
		return f.mayMatch(span{Partition: s.Partition, From: s.From, To: s.From + int64(n) + 1}, pushdown.Bounds{})
	}))
	s.To -= int64(sort.Search(int(s.To-s.From), func(n int) bool {
		return f.mayMatch(span{Partition: s.Partition, From: s.To - int64(n) - 1, To: s.To}, pushdown.Bounds{})
	}))
	return s
}

// earliestMillis returns a time before which no record of a span matches, or zero.
func (f placeFilters) earliestMillis(s span) int64 {
	return int64(sort.Search(maxMillis, func(millis int) bool {
		return f.mayMatch(s, pushdown.Bounds{Max: new(pushdown.IntValue(timestampType, int64(millis)*1000))})
	}))
}

// seek starts each span at its first record that is late enough. No span can end
// early, as any record may be older than the one before it.
func (s scan) seek(ctx context.Context, spans []span) error {
	times := map[int32]int64{}
	for _, each := range spans {
		if millis := s.filters.earliestMillis(each); millis > 0 {
			times[each.Partition] = millis
		}
	}
	if len(times) == 0 {
		return nil
	}
	c := s.table.source.cluster
	return c.withTopic(ctx, s.table.name, func(ctx context.Context, now *topic) error {
		if slices.ContainsFunc(spans, func(each span) bool { return each.TopicID != now.id }) {
			return nil // the readers report the loss
		}
		firsts, err := marksOf(ctx, c.planner, now, times)
		if err != nil {
			return err
		}
		starts, err := marksOf(ctx, c.planner, now, now.everyPartition(logStart))
		if err != nil {
			return err
		}
		for i, each := range spans {
			first, sought := firsts[each.Partition]
			switch start := starts[each.Partition].offset; {
			case !sought || each.From < start: // seeking would hide a loss
			case first.offset >= 0:
				spans[i].From = max(each.From, first.offset)
			case start == 0 || c.allBefore(ctx, now, each.Partition, times[each.Partition]):
				spans[i].From = each.To
			}
		}
		return nil
	})
}

// allBefore confirms that a partition has no record as late as a time. A broker also
// finds none when the first segment that seems to have one has it among deleted records.
func (c *cluster) allBefore(ctx context.Context, t *topic, partition int32, millis int64) bool {
	latest, err := marksOf(ctx, c.planner, t, map[int32]int64{partition: greatestTime})
	return err == nil && latest[partition].offset >= 0 && latest[partition].millis < millis
}

// test returns what decides each record of a span, or nil if all of them match.
func (f placeFilters) test(within span) func(*record) bool {
	all := pushdown.Predicate(pushdown.And, f...)
	if all.MustMatch(within.bounds(pushdown.Bounds{})) {
		return nil
	}
	return compile(all, within.Partition)
}

func compile(e pushdown.Expr, partition int32) func(*record) bool {
	if e.Op == pushdown.And || e.Op == pushdown.Or {
		terms, decisive := make([]func(*record) bool, len(e.Args)), e.Op == pushdown.Or
		for i, arg := range e.Args {
			terms[i] = compile(arg, partition)
		}
		return func(r *record) bool {
			for _, term := range terms {
				if term(r) == decisive {
					return decisive
				}
			}
			return !decisive
		}
	}
	holds := compileComparison(e)
	switch e.Args[0].Path[0] {
	case partitionName:
		answer := holds(int64(partition))
		return func(*record) bool { return answer }
	case offsetName:
		return func(r *record) bool { return holds(r.offset) }
	}
	return func(r *record) bool {
		if r.millis == noTimestamp {
			return e.Op == pushdown.IsNull
		}
		return holds(max(-maxMillis, min(r.millis, maxMillis)) * 1000)
	}
}

// compileComparison returns the test of a value that is not NULL.
func compileComparison(e pushdown.Expr) func(int64) bool {
	constants := make([]int64, len(e.Args)-1)
	for i, arg := range e.Args[1:] {
		constants[i] = arg.Value.Int()
	}
	slices.Sort(constants)
	switch e.Op {
	case pushdown.IsNull, pushdown.IsNotNull:
		return func(int64) bool { return e.Op == pushdown.IsNotNull }
	case pushdown.Less:
		return func(n int64) bool { return n < constants[0] }
	case pushdown.LessEqual:
		return func(n int64) bool { return n <= constants[0] }
	case pushdown.Greater:
		return func(n int64) bool { return n > constants[0] }
	case pushdown.GreaterEqual:
		return func(n int64) bool { return n >= constants[0] }
	}
	wanted := e.Op == pushdown.Equal || e.Op == pushdown.In
	return func(n int64) bool {
		_, found := slices.BinarySearch(constants, n)
		return found == wanted
	}
}
