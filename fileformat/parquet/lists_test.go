package parquet

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

func TestKeySets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SampledFrom([]*rapid.Generator[int64]{
			rapid.Int64(), rapid.Int64Range(-200, 200), rapid.Int64Range(math.MaxInt64-200, math.MaxInt64),
		}).Draw(t, "spread")
		keys := slices.Sorted(slices.Values(rapid.SliceOfN(key, 2, 300).Draw(t, "keys")))
		probes := slices.Concat(keys, rapid.SliceOf(key).Draw(t, "probes"), []int64{keys[0] - 1, keys[len(keys)-1] + 1, math.MinInt64})
		set, mask, absent := newKeySet(keys), make([]byte, len(probes)), vector.Bit(rapid.Bool().Draw(t, "negated"))
		set.mark(mask, probes, absent)
		for i, probe := range probes {
			if mask[i]^absent != vector.Bit(slices.Contains(keys, probe)) {
				t.Fatalf("%d gave %d", probe, mask[i])
			}
		}
	})
}

func TestSortedListsJudgeBoundsAsOthersDo(t *testing.T) {
	number := rapid.Map(rapid.IntRange(0, 12), func(n int) pushdown.Value { return pushdown.FloatValue(double, float64(n)) })
	constant := rapid.OneOf(number, number, number, rapid.Just(pushdown.FloatValue(double, math.NaN())))
	rapid.Check(t, func(t *rapid.T) {
		op := rapid.SampledFrom([]pushdown.Op{pushdown.In, pushdown.NotIn}).Draw(t, "op")
		whole := compare("a", op, rapid.SliceOfN(constant, 1, 9).Draw(t, "list")...)
		ends := slices.SortedFunc(slices.Values(rapid.SliceOfN(number, 2, 2).Draw(t, "ends")), pushdown.Value.Compare)
		known := pushdown.Bounds{Min: &ends[0], Max: &ends[1], NoNulls: true, NoNaN: rapid.Bool().Draw(t, "no NaN")}
		within := func(pushdown.Path) pushdown.Bounds { return known }
		if sorted := whole.Sorted(); !sorted.IsSorted() || sorted.MayMatch(within) != whole.MayMatch(within) || sorted.MustMatch(within) != whole.MustMatch(within) {
			t.Fatalf("%s and %s disagree", sorted, whole)
		}
	})
}
