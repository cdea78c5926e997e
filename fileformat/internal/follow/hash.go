package follow

import (
	"math"
	"slices"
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

// maxOmissions bounds the ways in which one batch is hashed.
const maxOmissions = 32

// hashedColumn has a hash for each value of a column or a struct's field, and zero for NULL.
type hashedColumn struct {
	name   string
	values []uint64
}

// hashColumns leaves out the columns that hold only NULLs. A row's hash is the sum of
// its values' hashes, so it outlasts what a rewrite may do to a row: other names or
// another order of columns, a wider type, a value's text in its place. Logs hold
// these hashes, so they must never change.
func hashColumns(batch arrow.RecordBatch) (columns []hashedColumn) {
	for i, column := range batch.Columns() {
		if name := batch.ColumnName(i); !strings.HasPrefix(name, pandasIndex) || !arrow.IsInteger(column.DataType().ID()) {
			columns = appendHashed(columns, name, column)
		}
	}
	return columns
}

func appendHashed(columns []hashedColumn, name string, column arrow.Array) []hashedColumn {
	if nested, ok := column.(*array.Struct); ok {
		for i, field := range nested.DataType().(*arrow.StructType).Fields() {
			columns = appendHashed(columns, name+"."+field.Name, nested.Field(i))
		}
		return columns
	}
	if column.NullN() == column.Len() {
		return columns
	}
	values, valueAt, hasNulls := make([]uint64, column.Len()), hasherOf(column), column.NullN() > 0
	for row := range values {
		if !hasNulls || column.IsValid(row) {
			values[row] = scramble(scramble(valueAt(row)) + 1) // so that 0 differs from NULL
		}
	}
	return append(columns, hashedColumn{pushdown.FoldName(name), values})
}

// hashRows leaves out the columns at some indexes.
func hashRows(rows int, columns []hashedColumn, omitted []int) []uint64 {
	hashes := make([]uint64, rows)
	for i, column := range columns {
		if !slices.Contains(omitted, i) {
			for row, value := range column.values {
				hashes[row] += value
			}
		}
	}
	return hashes
}

// sumRows is the same for the same rows in any order. Unlike a row's hash, it also tells
// which column holds each value, so a debit does not pass for the credit that reverses it.
func sumRows(rows int, columns []hashedColumn) (sum uint64) {
	hashes := make([]uint64, rows)
	for _, column := range columns {
		weight := xxh3.HashString(column.name) | 1
		for row, value := range column.values {
			hashes[row] += value * weight
		}
	}
	for _, hash := range hashes {
		sum += scramble(hash) // or values could change rows unnoticed
	}
	return sum
}

// omissions returns the sets of columns that a rewrite may have added to files of
// some earlier schemas. Where a schema also has names that the columns lack, as many
// of the unknown columns may be those under new names, and each choice is tried.
func omissions(columns []hashedColumn, schemas [][]string) (all [][]int) {
	var choose func(chosen, from []int, count int)
	choose = func(chosen, from []int, count int) {
		isKnown := func(other []int) bool { return slices.Equal(other, chosen) }
		if count == 0 && len(chosen) > 0 && len(chosen) < len(columns) && !slices.ContainsFunc(all, isKnown) {
			all = append(all, chosen)
		}
		for i := len(from) - count; count > 0 && i >= 0 && len(all) < maxOmissions; i-- {
			choose(append(slices.Clip(chosen), from[i]), from[i+1:], count-1)
		}
	}
	for _, schema := range slices.Backward(schemas) {
		var unknown []int
		for i, column := range columns {
			if !slices.Contains(schema, column.name) {
				unknown = append(unknown, i)
			}
		}
		choose(unknown, nil, 0)
		choose(nil, unknown, len(columns)-len(schema))
	}
	return all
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
		elements := hashRows(column.ListValues().Len(), appendHashed(nil, "", column.ListValues()), nil)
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
