package meta

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/google/uuid"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// StoredForms lists every way the file could store a value, since a bloom
// filter hashes stored bytes. It returns nil when they cannot be listed. A
// value that the file's type cannot hold may give any form: it matches no row.
func (c *Conversion) StoredForms(value pushdown.Value) [][]byte {
	switch from := c.From; {
	case c.viaText, c.mayBeRebased(value):
	case from.Physical == pq.Float || from.Physical == pq.Double:
		return floatForms(value.Float(), from.Width)
	case from.Natural.Kind == pushdown.UUID:
		if id, err := uuid.ParseBytes(value.Data); err == nil {
			return [][]byte{id[:]}
		}
	case c.To.Kind.IsBytes():
		return [][]byte{value.Data}
	case c.To.Kind.IsFloat() || c.divide > 1:
	case from.IsInteger() && c.multiply > 1:
		if n := value.Int(); n != math.MaxInt64 && n != -math.MaxInt64 {
			return [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(n/c.multiply))[:from.Width]}
		}
	case from.IsInteger() || from.decimal && !from.wide && from.Width > 0 && from.Width <= 16:
		stored := vector.LittleEndian(value.Wide().ReduceScaleBy(c.To.Scale-from.scale, false))[:from.Width]
		if from.IsBytes() {
			slices.Reverse(stored)
		}
		return [][]byte{stored}
	}
	return nil
}

func floatForms(value float64, width int) (forms [][]byte) {
	equals := []float64{value}
	switch {
	case math.IsNaN(value):
		return nil
	case value == 0:
		equals = append(equals, -value)
	}
	for _, equal := range equals {
		bits := math.Float64bits(equal)
		if width == 4 {
			bits = uint64(math.Float32bits(float32(equal)))
		}
		forms = append(forms, binary.LittleEndian.AppendUint64(nil, bits)[:width])
	}
	return forms
}
