package partitioning

// Strides returns the ascending values at which to cut the keys from lower to
// upper into count ranges, by the rule of Spark's JDBC source. There are fewer
// ranges if there are fewer keys. The first and last range are open-ended, so
// that the bounds never filter.
func Strides(lower, upper int64, count int) []int64 {
	if lower >= upper || count <= 1 {
		return nil
	}
	// Unsigned arithmetic holds the distance between any two bounds.
	span := uint64(upper) - uint64(lower)
	ranges := min(uint64(count), span)
	stride, spare := span/ranges, span%ranges
	cut := uint64(lower) + (spare+1)/2 // the outer ranges share the spare keys
	cuts := make([]int64, ranges-1)
	for i := range cuts {
		cut += stride
		cuts[i] = int64(cut)
	}
	return cuts
}
