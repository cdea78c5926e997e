package partitioning

import (
	"math"
	"slices"
	"testing"
)

func TestStrides(t *testing.T) {
	for _, c := range []struct {
		lower, upper int64
		count        int
		want         []int64
	}{
		{0, 100, 4, []int64{25, 50, 75}},
		{0, 11, 4, []int64{4, 6, 8}},
		{-10, -7, 8, []int64{-9, -8}},
		{math.MinInt64, math.MaxInt64, 2, []int64{0}},
		{5, 5, 4, nil},
		{0, 1, 4, nil},
		{0, 100, 1, nil},
	} {
		if got := Strides(c.lower, c.upper, c.count); !slices.Equal(got, c.want) {
			t.Errorf("Strides(%d, %d, %d) = %v, want %v", c.lower, c.upper, c.count, got, c.want)
		}
	}
}
