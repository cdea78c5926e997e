package fileformat

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// fileScan is a scan of one file.
type fileScan struct {
	*scan
	object  *storage.Object
	values  []pushdown.Value // of the partition columns
	pending []pushdown.Expr  // the filters that are still open
	footer  *footer          // nil until it is read, and for text
}

func (s *scan) on(file plannedFile) fileScan {
	return fileScan{scan: s, object: &file.Object, values: file.partition.values, pending: file.pending}
}

// constant returns a column's value if the whole file has one.
func (f fileScan) constant(column pushdown.Path) (pushdown.Value, bool) {
	if key := f.table.keyOf(column); key >= 0 {
		return f.values[key], true
	}
	if field := f.table.fileFieldOf(column); field >= 0 {
		return fileFields[field].value(*f.object), true
	}
	return pushdown.Value{}, false
}

func (f fileScan) constantBounds(column pushdown.Path) pushdown.Bounds {
	if value, ok := f.constant(column); ok {
		return pushdown.BoundsOf(value)
	}
	return pushdown.Bounds{}
}

// unopenedBounds is what is known without the file's footer.
func (f fileScan) unopenedBounds(column pushdown.Path) pushdown.Bounds {
	if logged := f.table.logged[f.object.Path]; logged != nil && logged.bounds != nil && f.table.isStored(column) {
		return logged.bounds(column)
	}
	return f.constantBounds(column)
}

// admit folds the file's constants into the filters, which then read only
// stored columns. It reports whether the file is worth opening.
func (f *fileScan) admit() (possible bool) {
	if reads(f.table.isConstant, f.pending...) {
		if f.pending, possible = fold(f.pending, f.constantBounds); !possible {
			return false
		}
	}
	if f.table.logged != nil && !mayMatch(f.pending, f.unopenedBounds) {
		return false
	}
	return f.buckets().keeps(f.object.Path)
}

// boundsIn returns a row group's bounds for the columns of filters and sort keys.
func (f fileScan) boundsIn(group int) boundsFunc {
	return func(column pushdown.Path) pushdown.Bounds {
		if !f.table.isStored(column) {
			return f.constantBounds(column)
		}
		as, ok := typeIn(f.pending, column)
		for i := 0; !ok; i++ {
			as, ok = f.order[i].Expr.Type, slices.Equal(f.order[i].Expr.Path, column)
		}
		return f.footer.Bounds(group, column, as)
	}
}

// boundsAcross encloses the values of several row groups.
func (f fileScan) boundsAcross(groups []int) boundsFunc {
	return func(column pushdown.Path) (all pushdown.Bounds) {
		for i, group := range groups {
			own := f.boundsIn(group)(column)
			if own.Min == nil || own.Max == nil {
				return pushdown.Bounds{}
			}
			if i == 0 || own.Min.Compare(*all.Min) < 0 {
				all.Min = own.Min
			}
			if i == 0 || own.Max.Compare(*all.Max) > 0 {
				all.Max = own.Max
			}
		}
		return all
	}
}

// typeIn finds a column among simple filters.
func typeIn(filters []pushdown.Expr, column pushdown.Path) (pushdown.Type, bool) {
	for i := range filters {
		if e := &filters[i]; e.Op == pushdown.And || e.Op == pushdown.Or {
			if as, ok := typeIn(e.Args, column); ok {
				return as, true
			}
		} else if slices.Equal(e.Args[0].Path, column) {
			return e.Args[0].Type, true
		}
	}
	return pushdown.Type{}, false
}

// wants reports whether a row group is in the sample and may hold a match.
func (f fileScan) wants(group int) bool {
	if f.footer.groups[group].Rows == 0 {
		return false
	}
	if f.sample != nil && float64(hashOf(f.object.Path, f.sample.Seed, group)>>11)/(1<<53)*100 >= f.sample.Percent {
		return false
	}
	return len(f.pending) == 0 || mayMatch(f.pending, f.boundsIn(group))
}

// wantsAll reports whether every row of a row group matches.
func (f fileScan) wantsAll(group int) bool {
	return len(f.pending) == 0 || pushdown.Predicate(pushdown.And, f.pending...).MustMatch(f.boundsIn(group))
}

// hashOf is uniform, and the same in every process.
func hashOf(path string, seed int64, index int) uint64 {
	text := binary.AppendVarint(binary.AppendVarint(make([]byte, 0, 128), seed), int64(index))
	sum := sha256.Sum256(append(text, path...))
	return binary.LittleEndian.Uint64(sum[:])
}
