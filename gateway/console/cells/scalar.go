package cells

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	_ "time/tzdata" // a result may be in any zone, whatever this machine has installed

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

const timestampLayout = "2006-01-02 15:04:05.999999999"

// scalarText prints the types that Arrow's own ValueStr would round, or print
// in a form that SQL does not read.
func scalarText(values arrow.Array) appender {
	switch a := values.(type) {
	case *array.Int32:
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, int64(a.Value(row)), 10) }
	case *array.Int64:
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, a.Value(row), 10) }
	case *array.Decimal128:
		scale := int(a.DataType().(arrow.DecimalType).GetScale())
		return func(dst []byte, row int) []byte { return appendDecimal(dst, a.Value(row), scale) }
	case interface{ Value(int) []byte }:
		return func(dst []byte, row int) []byte { return appendBlob(dst, a.Value(row)) }
	case *array.Date32:
		return instantText(a.Date32Values(), math.MaxInt32, time.DateOnly, arrow.Date32.ToTime)
	case *array.Timestamp:
		return timestampText(a)
	case *array.Time64:
		unit := a.DataType().(*arrow.Time64Type).Unit.Multiplier()
		return func(dst []byte, row int) []byte { return appendClock(dst, time.Duration(a.Value(row))*unit) }
	case *array.MonthDayNanoInterval:
		return func(dst []byte, row int) []byte { return appendInterval(dst, a.Value(row)) }
	}
	return func(dst []byte, row int) []byte { return append(dst, values.ValueStr(row)...) }
}

func appendDecimal(dst []byte, value decimal128.Num, scale int) []byte {
	if value.Sign() < 0 {
		dst, value = append(dst, '-'), value.Negate()
	}
	start := len(dst)
	if value.HighBits() == 0 {
		dst = strconv.AppendUint(dst, value.LowBits(), 10)
	} else {
		dst = value.BigInt().Append(dst, 10)
	}
	if scale <= 0 {
		return append(dst, bytes.Repeat([]byte{'0'}, -scale)...)
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// appendBlob prints bytes as DuckDB reads them in a BLOB literal.
func appendBlob(dst, blob []byte) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range blob {
		if b < ' ' || b > '~' || b == '\\' || b == '\'' || b == '"' {
			dst = append(dst, '\\', 'x', digits[b>>4], digits[b&15])
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

func timestampText(a *array.Timestamp) appender {
	dataType := a.DataType().(*arrow.TimestampType)
	zone, err := dataType.GetZone()
	if err != nil {
		zone = time.UTC // the offset is printed, so the instant is still right
	}
	inZone := func(value arrow.Timestamp) time.Time { return value.ToTime(dataType.Unit).In(zone) }
	if dataType.TimeZone == "" {
		return instantText(a.TimestampValues(), math.MaxInt64, timestampLayout, inZone)
	}
	withOffset := instantText(a.TimestampValues(), math.MaxInt64, timestampLayout+"-07:00:00", inZone)
	// Only offsets from before standard time have seconds.
	return func(dst []byte, row int) []byte { return bytes.TrimSuffix(withOffset(dst, row), []byte(":00")) }
}

func instantText[T ~int32 | ~int64](values []T, infinity T, layout string, toTime func(T) time.Time) appender {
	return func(dst []byte, row int) []byte {
		switch values[row] {
		case infinity:
			return append(dst, "infinity"...)
		case -infinity:
			return append(dst, "-infinity"...)
		}
		return toTime(values[row]).AppendFormat(dst, layout)
	}
}

// appendClock prints hours that may pass 23, as in 24:00:00 and in intervals.
func appendClock(dst []byte, span time.Duration) []byte {
	if span < 0 {
		dst, span = append(dst, '-'), span.Abs()
	}
	dst = fmt.Appendf(dst, "%02d:", int64(span/time.Hour))
	return time.Time{}.Add(span%time.Hour).AppendFormat(dst, "04:05.999999999")
}

func appendInterval(dst []byte, interval arrow.MonthDayNanoInterval) []byte {
	start := len(dst)
	dst = appendUnits(dst, interval.Months/12, "year")
	dst = appendUnits(dst, interval.Months%12, "month")
	dst = appendUnits(dst, interval.Days, "day")
	if interval.Nanoseconds != 0 || len(dst) == start {
		return appendClock(dst, time.Duration(interval.Nanoseconds))
	}
	return dst[:len(dst)-1]
}

func appendUnits(dst []byte, count int32, unit string) []byte {
	switch count {
	case 0:
		return dst
	case 1, -1:
		return fmt.Appendf(dst, "%d %s ", count, unit)
	}
	return fmt.Appendf(dst, "%d %ss ", count, unit)
}
