package parquet

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

func (f *footer) gauges() map[*meta.Leaf]*meta.Gauge {
	gauges := map[*meta.Leaf]*meta.Gauge{}
	for _, leaf := range f.Measured {
		gauges[leaf] = f.NewGauge(leaf)
	}
	return gauges
}

// widened returns the file's columns, with the types that some gauges have found.
func (f *footer) widened(gauges map[*meta.Leaf]*meta.Gauge) []arrow.Field {
	fields := f.Root.Field.Type.(*arrow.StructType).Fields()
	for i, column := range f.Root.Children {
		if len(gauges) == 0 || pushdown.HoldsKind(column.Field, pushdown.Variant) {
			continue
		}
		var leaves []*meta.Leaf
		column.EachLeaf(nil, func(_ []string, leaf *meta.Leaf) { leaves = append(leaves, leaf) })
		fields[i] = pushdown.MapScalars(fields[i], func(field arrow.Field) arrow.Field {
			gauge := gauges[leaves[0]]
			if leaves = leaves[1:]; gauge == nil {
				return field
			}
			return gauge.Widen(field)
		})
	}
	return fields
}

func (f *footer) TypedByValues() bool { return len(f.Measured) > 0 }

var _ format.Timed = (*footer)(nil)

func (f *footer) TimeUnits() string {
	if !f.TypedByValues() && !pushdown.HoldsKind(f.Root.Field, pushdown.Interval) {
		return ""
	}
	return fmt.Sprint(f.Forms())
}

func (f *footer) Finest() []arrow.Field {
	if !f.TypedByValues() {
		return nil
	}
	gauges := map[*meta.Leaf]*meta.Gauge{}
	for _, leaf := range f.Measured {
		gauges[leaf] = meta.FinestGauge(leaf)
	}
	return f.widened(gauges)
}

// Measure reads the measured leaves alone, and shows their values to the gauges in place
// of converting them.
func (f *footer) Measure(ctx context.Context, file io.ReaderAt, rows int64) ([]arrow.Field, error) {
	opened, err := newReader(ctx, file, f.Footer, format.Request{Units: format.AllUnits(f), Limit: rows}, pushdown.ReadOptions{})
	if err != nil {
		return nil, err
	}
	gauges := f.gauges()
	for _, leaf := range f.Measured {
		conversion := f.Convert(leaf, leaf.Natural)
		conversion.Apply = func(_ *meta.Conversion, dst, stored *vector.Vector) {
			gauges[leaf].Observe(stored)
			dst.Extend(stored.N)
		}
		opened.measured = append(opened.measured, &shape{source: opened.addSource(conversion)})
	}
	err = pushdown.EachBatch(opened, func(arrow.RecordBatch) error { return nil })
	return f.widened(gauges), err
}
