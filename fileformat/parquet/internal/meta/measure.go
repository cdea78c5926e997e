package meta

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/decimals"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// Some stored types promise more than their values use, and more than is of use to a
// query. BigQuery stores prices with 38 decimal places, which leave no room to multiply
// them. pandas stores whole microseconds as nanoseconds, for which DuckDB has few functions.
// So these leaves start with the narrow type, and their values widen it.

func (f *Footer) isTypedByValues(l *Leaf) bool {
	return l.wide || l.Form() == ZonedNanos || l.Form() == Int96 && !f.origin.spark // which has only microseconds
}

// Gauge finds the type that the values of one of [Footer.Measured] need.
type Gauge struct {
	leaf  *Leaf
	finer bool  // than microseconds
	scale int32 // of a decimal
}

// NewGauge starts from what a leaf's statistics show.
func (f *Footer) NewGauge(l *Leaf) *Gauge {
	g := &Gauge{leaf: l}
	for _, chunks := range f.Chunks {
		stats := &chunks[l.Index].Meta.Statistics
		for _, bound := range [][]byte{stats.Min, stats.Max} {
			if l.Physical == pq.Int64 && len(bound) == l.Width {
				g.Observe(&vector.Vector{Width: l.Width, N: 1, Data: bound})
			}
		}
	}
	return g
}

// FinestGauge is as if it had seen a nanosecond. It is nil for a decimal.
func FinestGauge(l *Leaf) *Gauge {
	if l.wide {
		return nil
	}
	return &Gauge{leaf: l, finer: true}
}

// Observe takes stored values.
func (g *Gauge) Observe(stored *vector.Vector) {
	if !g.leaf.wide {
		for i := range stored.N { // INT96 also starts with its nanoseconds
			nanos := int64(binary.LittleEndian.Uint64(stored.At(i)))
			g.finer = g.finer || nanos%1000 != 0 && nanos != math.MaxInt64 && nanos != -math.MaxInt64
		}
		return
	}
	var rest big.Int
	for i, unit := 0, powerOfTen(g.leaf.scale-g.scale); i < stored.N; i++ {
		for n := unscaled(stored.At(i)); g.scale < decimals.MaxPrecision && rest.Rem(n, unit).Sign() != 0; {
			g.scale++
			unit = powerOfTen(g.leaf.scale - g.scale)
		}
	}
}

// Widen returns the leaf's field with a type for the values so far.
func (g *Gauge) Widen(field arrow.Field) arrow.Field {
	switch {
	case g.leaf.wide:
		field.Type = &arrow.Decimal128Type{Precision: decimals.MaxPrecision, Scale: g.scale}
	case g.finer && g.leaf.Physical == pq.Int96:
		field.Type = inference.EitherZoneNS
	case g.finer:
		return pushdown.Type{Kind: pushdown.TimestampTZNS}.Field(field.Name)
	}
	return field
}
