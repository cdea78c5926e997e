package fileformat

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"flightgate/pushdown"
)

// pandasIndex starts the name under which pandas stores its own numbering of rows.
const pandasIndex = "__index_level_"

// hashRows gives hashes that ledgers hold, so they must never change. They outlast
// what a rewrite or a wider table may do to a row: another order of columns, a new
// column of NULLs, a wider type, a value's text in its place.
func hashRows(batch arrow.RecordBatch) []uint64 {
	hashes := make([]uint64, batch.NumRows())
	for i, column := range batch.Columns() {
		if name := batch.ColumnName(i); !strings.HasPrefix(name, pandasIndex) || !arrow.IsInteger(column.DataType().ID()) {
			hashColumn(hashes, xxh3.HashString(pushdown.FoldName(name)), column)
		}
	}
	return hashes
}

func hashColumn(hashes []uint64, name uint64, column arrow.Array) {
	if nested, ok := column.(*array.Struct); ok {
		for i, field := range nested.DataType().(*arrow.StructType).Fields() {
			hashColumn(hashes, xxh3.HashStringSeed(pushdown.FoldName(field.Name), name), nested.Field(i))
		}
		return
	}
	valueAt, hasNulls := hasherOf(column), column.NullN() > 0
	for row := range hashes {
		if !hasNulls || column.IsValid(row) {
			hashes[row] += scramble(scramble(valueAt(row)) ^ name)
		}
	}
}

// scramble is the last step of SplitMix64.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func hasherOf(column arrow.Array) func(row int) uint64 {
	switch column := column.(type) {
	case *array.Int8:
		return integerHasher(column.Int8Values())
	case *array.Int16:
		return integerHasher(column.Int16Values())
	case *array.Int32:
		return integerHasher(column.Int32Values())
	case *array.Int64:
		return integerHasher(column.Int64Values())
	case *array.Float32:
		return func(row int) uint64 { return hashNumber(float64(column.Value(row))) }
	case *array.Float64:
		return func(row int) uint64 { return hashNumber(column.Value(row)) }
	case interface{ Value(int) []byte }:
		return func(row int) uint64 { return xxh3.Hash(column.Value(row)) }
	case *array.Date32:
		return func(row int) uint64 { return uint64(column.Value(row).ToTime().UnixMicro()) }
	case *array.Timestamp:
		unit := column.DataType().(*arrow.TimestampType).Unit
		return func(row int) uint64 { return uint64(column.Value(row).ToTime(unit).UnixMicro()) }
	case *array.Decimal128:
		return decimalHasher(column)
	case array.ListLike: // a map is a list of entries
		elements := make([]uint64, column.ListValues().Len())
		hashColumn(elements, 0, column.ListValues())
		return func(row int) (hash uint64) {
			start, end := column.ValueOffsets(row)
			for _, element := range elements[start:end] {
				hash = scramble(hash + element + 1)
			}
			return hash
		}
	}
	return func(row int) uint64 { return hashText(column.ValueStr(row)) }
}

func integerHasher[T int8 | int16 | int32 | int64](values []T) func(int) uint64 {
	return func(row int) uint64 { return uint64(values[row]) }
}

func decimalHasher(column *array.Decimal128) func(int) uint64 {
	// Within these a float64 holds both terms, so the quotient is the one that the text gives.
	const exactUnscaled, exactScale = 1 << 53, 22
	scale := column.DataType().(arrow.DecimalType).GetScale()
	return func(row int) uint64 {
		value := column.Value(row)
		if size := value.Abs(); size.HighBits() == 0 && size.LowBits() < exactUnscaled && scale <= exactScale {
			return hashNumber(float64(int64(value.LowBits())) / math.Pow10(int(scale)))
		}
		return hashText(value.ToString(scale))
	}
}

func hashNumber(number float64) uint64 {
	if number == math.Trunc(number) && math.Abs(number) < math.MaxInt64 {
		return uint64(int64(number))
	}
	return math.Float64bits(number)
}

// hashText takes a text for the value that it spells, as any column may become text.
func hashText(text string) uint64 {
	const longestFloat = len("-1.2345678901234567e-308")
	switch {
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		text = strings.ToLower(text)
	case len(text) >= len(time.DateOnly) && text[4] == '-' && text[7] == '-':
		spaced := strings.Replace(text, "T", " ", 1)
		for _, layout := range []string{time.DateTime, time.DateOnly, time.DateTime + "Z07:00", time.DateTime + "Z07"} {
			if moment, err := time.Parse(layout, spaced); err == nil {
				return uint64(moment.UnixMicro())
			}
		}
	case len(text) > longestFloat || strings.Trim(text, "0123456789+-.eE") != "":
	case strings.ContainsAny(text, ".eE"):
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return hashNumber(number)
		}
	default:
		if number, err := strconv.ParseInt(text, 10, 64); err == nil {
			return uint64(number)
		}
	}
	return xxh3.HashString(text)
}
