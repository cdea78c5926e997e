package encode

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/jackc/pgx/v5/pgtype"
)

var wire = binary.BigEndian

// PostgreSQL counts time from 2000, and Arrow from 1970.
const (
	epochDays   = 10957
	epochMicros = epochDays * 86400 * 1_000_000
)

var errRange = errors.New("it is outside PostgreSQL's range")

// Encoder appends a row's value and, before it, its length.
type Encoder func(out []byte, row int) ([]byte, error)

// Binary returns the encoder of a column for a type, or for arrays of it. It
// drops what is finer than a microsecond.
func Binary(column arrow.Array, oid uint32) Encoder {
	encode := valuesOf(column, oid)
	if column.NullN() == 0 {
		return encode
	}
	return func(out []byte, row int) ([]byte, error) {
		if column.IsNull(row) {
			return wire.AppendUint32(out, math.MaxUint32), nil
		}
		return encode(out, row)
	}
}

func valuesOf(column arrow.Array, oid uint32) Encoder {
	switch c := column.(type) {
	case *array.Boolean:
		return func(out []byte, row int) ([]byte, error) {
			if c.Value(row) {
				return append(out, 0, 0, 0, 1, 1), nil
			}
			return append(out, 0, 0, 0, 1, 0), nil
		}
	case *array.Int8:
		return words16(c.Int8Values())
	case *array.Uint8:
		return words16(c.Uint8Values())
	case *array.Int16:
		return words16(c.Int16Values())
	case *array.Uint16:
		return words32(c.Uint16Values())
	case *array.Int32:
		return words32(c.Int32Values())
	case *array.Uint32:
		return words64(c.Uint32Values())
	case *array.Int64:
		return words64(c.Int64Values())
	case *array.Float32:
		return words32(arrow.GetValues[int32](c.Data(), 1))
	case *array.Float64:
		return words64(arrow.GetValues[int64](c.Data(), 1))
	case *array.Uint64:
		return func(out []byte, row int) ([]byte, error) {
			return appendNumeric(out, decimal128.FromU64(c.Value(row)), 0), nil
		}
	case *array.Decimal128:
		values, scale := c.Values(), int(c.DataType().(*arrow.Decimal128Type).Scale)
		return func(out []byte, row int) ([]byte, error) { return appendNumeric(out, values[row], scale), nil }
	case *array.String:
		return texts(c, oid)
	case *array.Binary:
		return func(out []byte, row int) ([]byte, error) {
			return append(wire.AppendUint32(out, uint32(c.ValueLen(row))), c.Value(row)...), nil
		}
	case *array.List:
		return arrays(c, oid)
	}
	return moments(column)
}

func words16[T int8 | uint8 | int16](values []T) Encoder {
	return func(out []byte, row int) ([]byte, error) {
		return wire.AppendUint16(append(out, 0, 0, 0, 2), uint16(values[row])), nil
	}
}

func words32[T uint16 | int32](values []T) Encoder {
	return func(out []byte, row int) ([]byte, error) { return append32(out, int32(values[row])), nil }
}

func words64[T uint32 | int64](values []T) Encoder {
	return func(out []byte, row int) ([]byte, error) { return append64(out, int64(values[row])), nil }
}

func append32(out []byte, n int32) []byte { return wire.AppendUint64(out, 4<<32|uint64(uint32(n))) }

func append64(out []byte, n int64) []byte {
	return wire.AppendUint64(append(out, 0, 0, 0, 8), uint64(n))
}

func texts(c *array.String, oid uint32) Encoder {
	return func(out []byte, row int) ([]byte, error) {
		switch text := c.Value(row); oid {
		case pgtype.UUIDOID:
			digits := strings.ReplaceAll(text, "-", "")
			return hex.AppendDecode(wire.AppendUint32(out, uint32(len(digits)/2)), []byte(digits))
		case pgtype.JSONBOID:
			return append(append(wire.AppendUint32(out, uint32(len(text)+1)), 1), text...), nil
		default:
			return append(wire.AppendUint32(out, uint32(len(text))), text...), nil
		}
	}
}

func moments(column arrow.Array) Encoder {
	switch c := column.(type) {
	case *array.Date32:
		return func(out []byte, row int) ([]byte, error) { return appendDate(out, int32(c.Value(row))) }
	case *array.Time64:
		nanos := int64(c.DataType().(*arrow.Time64Type).Unit.Multiplier())
		return func(out []byte, row int) ([]byte, error) { return append64(out, int64(c.Value(row))*nanos/1000), nil }
	case *array.Timestamp:
		nanos := int64(c.DataType().(*arrow.TimestampType).Unit.Multiplier())
		return func(out []byte, row int) ([]byte, error) { return appendTimestamp(out, int64(c.Value(row)), nanos) }
	}
	intervals := column.(*array.MonthDayNanoInterval)
	return func(out []byte, row int) ([]byte, error) {
		v := intervals.Value(row)
		out = wire.AppendUint64(append(out, 0, 0, 0, 16), uint64(v.Nanoseconds/1000))
		return wire.AppendUint32(wire.AppendUint32(out, uint32(v.Days)), uint32(v.Months)), nil
	}
}

func appendDate(out []byte, days int32) ([]byte, error) {
	switch {
	case days == math.MaxInt32:
	case days == -math.MaxInt32:
		days = math.MinInt32
	case days <= math.MinInt32+epochDays:
		return nil, errRange
	default:
		days -= epochDays
	}
	return append32(out, days), nil
}

// appendTimestamp takes a count of units that each have so many nanoseconds.
func appendTimestamp(out []byte, n, nanos int64) ([]byte, error) {
	switch micros := nanos / 1000; {
	case n == math.MaxInt64:
	case n == -math.MaxInt64:
		n = math.MinInt64
	case micros == 0:
		n = n/1000 - epochMicros
	case n > math.MaxInt64/micros || n <= (math.MinInt64+epochMicros)/micros:
		return nil, errRange
	default:
		n = n*micros - epochMicros
	}
	return append64(out, n), nil
}
