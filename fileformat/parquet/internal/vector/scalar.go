package vector

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

func LittleEndian(n decimal128.Num) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, n.LowBits()), uint64(n.HighBits()))
}

// ValueOf copies out one value of a vector of type t.
func ValueOf(t pushdown.Type, raw []byte) pushdown.Value {
	switch {
	case t.Kind.IsBytes():
		return pushdown.BytesValue(t, bytes.Clone(raw))
	case t.Kind == pushdown.Float:
		return pushdown.FloatValue(t, float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))))
	case t.Kind == pushdown.Double:
		return pushdown.FloatValue(t, math.Float64frombits(binary.LittleEndian.Uint64(raw)))
	}
	var extended [16]byte
	if !IsUnsigned(t.Kind) && raw[len(raw)-1] >= 0x80 {
		Fill(extended[:], 0xff)
	}
	copy(extended[:], raw)
	high, low := binary.LittleEndian.Uint64(extended[8:]), binary.LittleEndian.Uint64(extended[:])
	return pushdown.WideValue(t, decimal128.New(int64(high), low))
}

func IsUnsigned(kind pushdown.Kind) bool {
	return kind == pushdown.UTinyInt || kind == pushdown.USmallInt || kind == pushdown.UInteger || kind == pushdown.UBigInt
}

// WidthOf is the bytes that a vector gives a value of type t, or zero if that
// varies.
func WidthOf(t pushdown.Type) int {
	switch t.Kind {
	case pushdown.Boolean, pushdown.TinyInt, pushdown.UTinyInt:
		return 1
	case pushdown.SmallInt, pushdown.USmallInt:
		return 2
	case pushdown.Integer, pushdown.UInteger, pushdown.Float, pushdown.Date:
		return 4
	case pushdown.HugeInt, pushdown.Decimal, pushdown.Interval:
		return 16
	}
	if t.Kind.IsBytes() {
		return 0
	}
	return 8
}

// AppendValue undoes [ValueOf].
func AppendValue(dst *Vector, value pushdown.Value) {
	switch kind := value.Type.Kind; {
	case kind.IsBytes():
		dst.AppendBytes(value.Data)
	case kind == pushdown.Float:
		View[float32](dst.Extend(1))[0] = float32(value.Float())
	default:
		copy(dst.Extend(1), LittleEndian(value.Wide()))
	}
}
