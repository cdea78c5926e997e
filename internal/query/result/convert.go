package result

import (
	"math"
	"time"
	_ "time/tzdata" // for hosts without a zone database

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// convertValues returns data as another fixed-width type, with the same NULLs.
func convertValues[From, To arrow.FixedWidthType](
	c conformer, data arrow.ArrayData, to arrow.DataType, convert func(From) (To, error),
) (arrow.ArrayData, error) {
	nulls, values, end := data.Buffers()[0], memory.NewResizableBuffer(c.allocator), data.Offset()+data.Len()
	defer values.Release()
	if data.Len() > 0 {
		values.Resize(end * to.(arrow.FixedWidthDataType).Bytes())
		source, target := arrow.GetData[From](data.Buffers()[1].Bytes()), arrow.GetData[To](values.Bytes())
		for row := data.Offset(); row < end; row++ {
			if nulls != nil && nulls.Len() > 0 && bitutil.BitIsNotSet(nulls.Bytes(), row) {
				continue
			}
			var err error
			if target[row], err = convert(source[row]); err != nil {
				return nil, err
			}
		}
	}
	return array.NewData(to, data.Len(), []*memory.Buffer{nulls, values}, nil, data.NullN(), data.Offset()), nil
}

func (c conformer) hugeInts(data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	if to.ID() == arrow.INT64 {
		return convertValues(c, data, to, func(value decimal128.Num) (int64, error) {
			if low := int64(value.LowBits()); value.HighBits() == low>>63 {
				return low, nil
			}
			return 0, pushdown.Errorf(pushdown.OutOfRange,
				"column %q holds %s, which overflows int64; SET hugeint = decimal to receive it", c.name, value.BigInt())
		})
	}
	return convertValues(c, data, to, func(value decimal128.Num) (decimal128.Num, error) {
		if fitsDecimal(value) {
			return value, nil
		}
		return value, pushdown.Errorf(pushdown.OutOfRange,
			"column %q holds %s, which overflows the 38 digits that hugeint = decimal gives; cast it to VARCHAR or DOUBLE", c.name, value.BigInt())
	})
}

func fitsDecimal(value decimal128.Num) bool {
	largest := decimal128.GetMaxValue(decimal128.MaxPrecision)
	return value.LessEqual(largest) && value.GreaterEqual(largest.Negate())
}

// signedTypes has, for each unsigned type, the smallest signed one that holds it.
var signedTypes = map[arrow.Type]arrow.DataType{
	arrow.UINT8:  arrow.PrimitiveTypes.Int16,
	arrow.UINT16: arrow.PrimitiveTypes.Int32,
	arrow.UINT32: arrow.PrimitiveTypes.Int64,
	arrow.UINT64: &arrow.Decimal128Type{Precision: 20},
}

//nolint:unparam // it has the form that convertValues takes
func widen[From arrow.UintType, To arrow.IntType](value From) (To, error) { return To(value), nil }

func (c conformer) signed(data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	switch data.DataType().ID() {
	case arrow.UINT8:
		return convertValues(c, data, to, widen[uint8, int16])
	case arrow.UINT16:
		return convertValues(c, data, to, widen[uint16, int32])
	case arrow.UINT32:
		return convertValues(c, data, to, widen[uint32, int64])
	}
	return convertValues(c, data, to, func(value uint64) (decimal128.Num, error) { return decimal128.FromU64(value), nil })
}

// wallClocks turns instants into what clocks in the session's zone showed.
func (c conformer) wallClocks(data arrow.ArrayData, to *arrow.TimestampType) (arrow.ArrayData, error) {
	zone, err := c.zone()
	if err != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument,
			"timestamptz = plain needs a timezone with a standard name, such as Europe/Paris: %v", err)
	}
	perSecond := int64(time.Second / to.Unit.Multiplier())
	return convertValues(c, data, to, func(instant int64) (int64, error) {
		if isInfinite(instant) {
			return instant, nil
		}
		_, offset := arrow.Timestamp(instant).ToTime(to.Unit).In(zone).Zone()
		wall := instant + int64(offset)*perSecond
		if wall < instant != (offset < 0) || isInfinite(wall) {
			return 0, pushdown.Errorf(pushdown.OutOfRange,
				"column %q holds a timestamp that is out of range in %s; SET timestamptz = zoned to receive it", c.name, zone)
		}
		return wall, nil
	})
}

func isInfinite(timestamp int64) bool {
	return timestamp == math.MaxInt64 || timestamp == -math.MaxInt64
}
