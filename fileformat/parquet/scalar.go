package parquet

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

// vectorOf holds one non-NULL value.
func vectorOf(value pushdown.Value) vector {
	v := vector{width: widthOf(value.Type)}
	switch {
	case v.width == 0:
		v.appendBytes(value.Data)
	case value.Type.Kind == pushdown.Float:
		view[float32](v.extend(1))[0] = float32(value.Float())
	default:
		copy(v.extend(1), littleEndian(value.Wide()))
	}
	return v
}

func littleEndian(n decimal128.Num) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, n.LowBits()), uint64(n.HighBits()))
}

// valueOf copies out one value of a vector of type t.
func valueOf(t pushdown.Type, raw []byte) pushdown.Value {
	switch {
	case t.Kind.IsBytes():
		return pushdown.BytesValue(t, bytes.Clone(raw))
	case t.Kind == pushdown.Float:
		return pushdown.FloatValue(t, float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))))
	case t.Kind == pushdown.Double:
		return pushdown.FloatValue(t, math.Float64frombits(binary.LittleEndian.Uint64(raw)))
	}
	var extended [16]byte
	if !isUnsigned(t.Kind) && raw[len(raw)-1] >= 0x80 {
		fill(extended[:], 0xff)
	}
	copy(extended[:], raw)
	high, low := binary.LittleEndian.Uint64(extended[8:]), binary.LittleEndian.Uint64(extended[:])
	return pushdown.WideValue(t, decimal128.New(int64(high), low))
}

func isUnsigned(kind pushdown.Kind) bool {
	integer, ok := integerTypes[kind]
	return ok && !integer.signed
}
