package mysql

import (
	"bytes"
	"database/sql/driver"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/decimals"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

func mismatch(field arrow.Field, column *dialect.Column, value driver.Value) error {
	_, isBytes := value.([]byte)
	switch {
	case column == nil:
		return valueError{pushdown.Errorf(pushdown.OutOfRange, "an aggregate overflows its type, or a column's type has changed")}
	case isBytes && field.Type.ID() == arrow.STRING:
		return valueError{pushdown.Errorf(pushdown.DataLoss, "column %s holds text that is not UTF-8; repair it or leave the column out", field.Name)}
	case column.Unfit != "":
		return valueError{dialect.Unfit(field, column.UnfitValue)}
	}
	return valueError{pushdown.Errorf(pushdown.FailedPrecondition, "column %s is no longer of type %s; run the query again", field.Name, column.RemoteType)}
}

func decoderFor(_ int, builder array.Builder) sqldb.Decoder {
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		var flag uint8
		decode := integer(func(n uint8) { flag = n })
		return func(value driver.Value) bool {
			ok := decode(value)
			b.Append(flag == 1)
			return ok && flag <= 1
		}
	case *array.Int8Builder:
		return integer(b.Append)
	case *array.Int16Builder:
		return integer(b.Append)
	case *array.Int32Builder:
		return integer(b.Append)
	case *array.Int64Builder:
		return integer(b.Append)
	case *array.Uint8Builder:
		return integer(b.Append)
	case *array.Uint16Builder:
		return integer(b.Append)
	case *array.Uint32Builder:
		return integer(b.Append)
	case *array.Uint64Builder:
		return integer(b.Append)
	case *array.Float32Builder:
		return float(b.Append)
	case *array.Float64Builder:
		return float(b.Append)
	case *array.Decimal128Builder:
		return decimal(b)
	case *array.Date32Builder:
		return instant(b, func(micros int64) bool {
			b.Append(arrow.Date32(micros / microsPerDay))
			return micros%microsPerDay == 0
		})
	case *array.TimestampBuilder:
		return instant(b, func(micros int64) bool { b.Append(arrow.Timestamp(micros)); return true })
	case *array.MonthDayNanoIntervalBuilder:
		return fromBytes(func(text []byte) bool {
			micros, ok := parseClock(text)
			b.Append(arrow.MonthDayNanoInterval{Nanoseconds: micros * 1000})
			return ok
		})
	case *array.StringBuilder:
		return fromBytes(func(text []byte) bool { b.BinaryBuilder.Append(text); return utf8.Valid(text) })
	case *array.BinaryBuilder:
		return fromBytes(func(data []byte) bool { b.Append(data); return true })
	}
	return func(driver.Value) bool { return false }
}

func fromBytes(add func([]byte) bool) sqldb.Decoder {
	return func(value driver.Value) bool {
		data, ok := value.([]byte)
		return ok && add(data)
	}
}

// integer also takes digits: a large BIGINT UNSIGNED, or a DECIMAL made by mixing signs.
func integer[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](add func(T)) sqldb.Decoder {
	return func(value driver.Value) bool {
		n, ok := value.(int64)
		if digits, isBytes := value.([]byte); isBytes {
			if large, err := strconv.ParseUint(string(digits), 10, 64); err == nil && large > math.MaxInt64 {
				add(T(large))
				return T(large) > 0 && uint64(T(large)) == large
			}
			parsed, err := strconv.ParseInt(string(digits), 10, 64)
			n, ok = parsed, err == nil
		}
		add(T(n))
		return ok && int64(T(n)) == n && (T(n) < 0) == (n < 0)
	}
}

func float[T float32 | float64](add func(T)) sqldb.Decoder {
	return func(value driver.Value) bool {
		switch f := value.(type) {
		case float32:
			add(T(f))
			return true
		case float64:
			add(T(f))
			return float64(T(f)) == f || math.IsNaN(f)
		}
		return false
	}
}

func decimal(builder *array.Decimal128Builder) sqldb.Decoder {
	t := builder.Type().(*arrow.Decimal128Type)
	var scratch []byte
	return func(value driver.Value) bool {
		text, ok := value.([]byte)
		if n, isInteger := value.(int64); isInteger {
			scratch = strconv.AppendInt(scratch[:0], n, 10)
			text, ok = scratch, true
		}
		n, fits := decimals.Parse(text, t.Precision, t.Scale)
		builder.Append(n)
		return ok && fits
	}
}

// parseDigits returns -1 for anything but digits.
func parseDigits(digits []byte) (n int64) {
	for _, digit := range digits {
		if digit-'0' > 9 {
			return -1
		}
		n = n*10 + int64(digit-'0')
	}
	return n
}

const microsPerDay = 86_400_000_000

// instant reads "2024-02-29" with an optional clock, and gives NULL for the zero date.
func instant(builder array.Builder, add func(micros int64) bool) sqldb.Decoder {
	return fromBytes(func(text []byte) bool {
		if len(text) < 10 || text[4] != '-' || text[7] != '-' {
			return false
		}
		year, month, day := parseDigits(text[:4]), parseDigits(text[5:7]), parseDigits(text[8:10])
		clock, ok := int64(0), min(year, month, day) >= 0
		if ok && len(text) > 10 {
			clock, ok = parseClock(text[11:])
		}
		midnight := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
		if year == 0 || month == 0 || day == 0 || day > 28 && midnight.Day() != int(day) {
			builder.AppendNull()
			return ok && year+month+day+clock == 0
		}
		return ok && add(midnight.UnixMicro()+clock)
	})
}

// parseClock reads "-838:59:59.000001".
func parseClock(text []byte) (micros int64, ok bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	text, fraction, _ := bytes.Cut(text, []byte("."))
	at := len(text) - len(":mm:ss")
	if at < 1 || text[at] != ':' || text[at+3] != ':' || len(fraction) > 6 {
		return 0, false
	}
	hours, minutes, seconds := parseDigits(text[:at]), parseDigits(text[at+1:at+3]), parseDigits(text[at+4:])
	micros = parseDigits(fraction)
	ok = min(hours, minutes, seconds, micros) >= 0
	for range 6 - len(fraction) {
		micros *= 10
	}
	if micros += ((hours*60+minutes)*60 + seconds) * 1_000_000; negative {
		micros = -micros
	}
	return micros, ok
}
