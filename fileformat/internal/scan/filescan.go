package scan

import (
	"slices"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// fileScan is a scan of one file.
type fileScan struct {
	*Scan
	object     *storage.Object
	values     []pushdown.Value        // of the partition columns
	statistics *tableformat.Statistics // or nil
	residual   []pushdown.Expr         // the filters that its constants do not settle
	units      format.Statistics       // from its footer or the index; nil until then, or if the format has none
}

func (s *Scan) on(file tableformat.File) fileScan {
	return fileScan{Scan: s, object: &file.Object, values: file.Partition.Values, statistics: file.Statistics, residual: file.Residual}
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
	if f.statistics != nil && f.table.isStored(column) {
		return f.statistics.Bounds(column)
	}
	return f.constantBounds(column)
}

// admit folds the file's constants into the filters, which then read only
// stored columns. It reports whether the file is worth opening.
func (f *fileScan) admit() (possible bool) {
	if predicate.Reads(f.table.isConstant, f.residual...) {
		if f.residual, possible = predicate.Fold(f.residual, f.constantBounds); !possible {
			return false
		}
	}
	if f.statistics != nil && !predicate.MayMatch(f.residual, f.unopenedBounds) {
		return false
	}
	return f.buckets().keeps(f.object.Path)
}

// boundsIn returns a row group's bounds for the columns of filters and sort keys.
func (f fileScan) boundsIn(group int) predicate.Bounds {
	return func(column pushdown.Path) pushdown.Bounds {
		if !f.table.isStored(column) {
			return f.constantBounds(column)
		}
		as, ok := typeIn(f.residual, column)
		for i := 0; !ok; i++ {
			as, ok = f.order[i].Expr.Type, slices.Equal(f.order[i].Expr.Path, column)
		}
		return f.units.Bounds(group, column, as)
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
	if f.units.Units()[group].Rows == 0 {
		return false
	}
	if f.sample != nil && float64(table.HashPath(f.object.Path, f.sample.Seed, group)>>11)/(1<<53)*100 >= f.sample.Percent {
		return false
	}
	return len(f.residual) == 0 || predicate.MayMatch(f.residual, f.boundsIn(group))
}

// wantsAll reports whether every row that a row group stores is in the result, so that
// its footer speaks for them. Aggregates, LIMIT and top-N all rest on this.
func (f fileScan) wantsAll(group int) bool {
	return !f.statistics.HasDeletes() && (len(f.residual) == 0 || pushdown.Predicate(pushdown.And, f.residual...).MustMatch(f.boundsIn(group)))
}
