package encode

import (
	"encoding/binary"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// lengthBytes precede each value whose width varies.
const lengthBytes = 4

// gatherer appends some non-NULL rows of an array in Parquet's plain encoding,
// but for booleans, which take a byte each.
type gatherer func(l *leaf, dst []byte, from arrow.Array, rows []int32) []byte

// extend makes room for n more values, and returns them too.
func extend[T any](dst []byte, n int) ([]byte, []T) {
	var zero T
	end := len(dst) + n*int(unsafe.Sizeof(zero))
	if end > cap(dst) {
		dst = slices.Grow(dst, max(end-len(dst), len(dst)/2))
	}
	return dst[:end], vector.View[T](dst[len(dst):end])
}

func valuesOf[T any](from arrow.Array) []T {
	return vector.View[T](from.Data().Buffers()[1].Bytes())[from.Data().Offset():]
}

func numbers[From int8 | int16 | int32 | int64 | uint8 | uint16, To int32 | int64](_ *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
	dst, out := extend[To](dst, len(rows))
	values := valuesOf[From](from)
	for i, row := range rows {
		out[i] = To(values[row])
	}
	return dst
}

func booleans(_ *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
	dst, out := extend[bool](dst, len(rows))
	values := from.(*array.Boolean)
	for i, row := range rows {
		out[i] = values.Value(int(row))
	}
	return dst
}

type block [16]byte

func byteArrays(_ *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
	offsets := valuesOf[int32](from)
	var data []byte
	if buffer := from.Data().Buffers()[2]; buffer != nil {
		data = slices.Clip(buffer.Bytes())
	}
	size := lengthBytes * len(rows)
	for _, row := range rows {
		size += int(offsets[row+1] - offsets[row])
	}
	dst, out := extend[byte](dst, size)
	for _, row := range rows {
		value := data[offsets[row]:offsets[row+1]]
		binary.LittleEndian.PutUint32(out, uint32(len(value)))
		// A whole block is quicker to move than a few bytes. The next value overwrites the excess.
		if len(value) <= len(block{}) && cap(value) >= len(block{}) && len(out) >= lengthBytes+len(block{}) {
			*(*block)(out[lengthBytes:]) = *(*block)(value[:len(block{})])
		} else {
			copy(out[lengthBytes:], value)
		}
		out = out[lengthBytes+len(value):]
	}
	return dst
}

// nextValue splits the first value off what byteArrays wrote.
func nextValue(data []byte) (value, rest []byte) {
	end := lengthBytes + int(binary.LittleEndian.Uint32(data))
	return data[lengthBytes:end], data[end:]
}

func scaledTimes(factor int64) gatherer {
	return func(l *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
		dst, out := extend[int64](dst, len(rows))
		values, largest := valuesOf[int64](from), math.MaxInt64/factor
		for i, row := range rows {
			switch value := values[row]; {
			case value == math.MaxInt64 || value == -math.MaxInt64: // infinite in any unit
				out[i] = value
			case value > largest || value < -largest:
				fail(pushdown.OutOfRange, "column %q has a timestamp too far from 1970 to store", l.name)
			default:
				out[i] = value * factor
			}
		}
		return dst
	}
}

func narrowDecimals[To int32 | int64](l *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
	dst, out := extend[To](dst, len(rows))
	values := valuesOf[decimal128.Num](from)
	limit := int64(decimal128.GetScaleMultiplier(int(l.logical.Precision)).LowBits())
	for i, row := range rows {
		value := int64(values[row].LowBits())
		if value>>63 != values[row].HighBits() || value >= limit || value <= -limit {
			l.tooManyDigits()
		}
		out[i] = To(value)
	}
	return dst
}

func wideDecimals(l *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
	dst, out := extend[[16]byte](dst, len(rows))
	values := valuesOf[decimal128.Num](from)
	limit := decimal128.GetScaleMultiplier(int(l.logical.Precision))
	lowest := limit.Negate()
	for i, row := range rows {
		value := values[row]
		if !value.Less(limit) || !value.Greater(lowest) {
			l.tooManyDigits()
		}
		binary.BigEndian.PutUint64(out[i][:], uint64(value.HighBits()))
		binary.BigEndian.PutUint64(out[i][8:], value.LowBits())
	}
	return dst
}

func (l *leaf) tooManyDigits() {
	fail(pushdown.OutOfRange, "column %q has a value that does not fit %s; cast it to a wider type or to VARCHAR", l.name, l.logical)
}

func intervals(l *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
	dst, out := extend[[3]uint32](dst, len(rows))
	values := valuesOf[arrow.MonthDayNanoInterval](from)
	for i, row := range rows {
		value := values[row]
		span := time.Duration(value.Nanoseconds)
		if value.Months < 0 || value.Days < 0 || span < 0 || span%time.Millisecond != 0 || span.Milliseconds() > math.MaxUint32 {
			fail(pushdown.OutOfRange,
				"column %q has an interval that Parquet cannot store: negative, finer than a millisecond, or of over 1193 hours; cast it to VARCHAR", l.name)
		}
		out[i] = [3]uint32{uint32(value.Months), uint32(value.Days), uint32(span.Milliseconds())}
	}
	return dst
}
