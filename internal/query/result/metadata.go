package result

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/carrier"
	"flightgate/pushdown"
)

// The keys of a column's metadata in Flight SQL.
const (
	flightSQLKey     = "ARROW:FLIGHT:SQL:"
	typeNameKey      = flightSQLKey + "TYPE_NAME"
	precisionKey     = flightSQLKey + "PRECISION"
	scaleKey         = flightSQLKey + "SCALE"
	caseSensitiveKey = flightSQLKey + "IS_CASE_SENSITIVE"
	searchableKey    = flightSQLKey + "IS_SEARCHABLE"
)

// originKeys name a column's table, in the order of a full name.
var originKeys = []string{flightSQLKey + "CATALOG_NAME", flightSQLKey + "SCHEMA_NAME", flightSQLKey + "TABLE_NAME"}

// MaxDetailedColumns keeps a wide result's schema within one message. Beyond
// it, metadata has only what reading the values needs.
const MaxDetailedColumns = 1000

// typeSizes has JDBC's precision and scale: digits, bits of a mantissa, or characters.
var typeSizes = map[pushdown.Kind][2]int32{
	pushdown.Boolean: {1},
	pushdown.TinyInt: {3}, pushdown.SmallInt: {5}, pushdown.Integer: {10}, pushdown.BigInt: {19}, pushdown.HugeInt: {38},
	pushdown.UTinyInt: {3}, pushdown.USmallInt: {5}, pushdown.UInteger: {10}, pushdown.UBigInt: {20},
	pushdown.Float: {24}, pushdown.Double: {53}, pushdown.Decimal: {38, 38},
	pushdown.Varchar: {math.MaxInt32}, pushdown.JSON: {math.MaxInt32}, pushdown.Blob: {math.MaxInt32}, pushdown.UUID: {36},
	pushdown.Date: {10}, pushdown.Time: {15, 6}, pushdown.TimeNS: {18, 9},
	pushdown.TimestampS: {19}, pushdown.TimestampMS: {23, 3}, pushdown.Timestamp: {26, 6},
	pushdown.TimestampNS: {29, 9}, pushdown.TimestampTZ: {32, 6}, pushdown.TimestampTZNS: {35, 9},
}

// TypeSize returns a kind's largest precision and scale, or zero where it has none.
func TypeSize(kind pushdown.Kind) (precision, scale int32) {
	return typeSizes[kind][0], typeSizes[kind][1]
}

// columnMetadata is what JDBC and ODBC learn of a column, given with the type
// that it goes out as.
func columnMetadata(column arrow.Field, detailed bool) arrow.Metadata {
	keys, values := []string{typeNameKey}, []string{pushdown.TypeName(column)}
	add := func(key, value string) { keys, values = append(keys, key), append(values, value) }
	scalar := pushdown.TypeOf(column)
	precision, scale := TypeSize(scalar.Kind)
	decimal, isDecimal := column.Type.(*arrow.Decimal128Type)
	if isDecimal {
		precision, scale = decimal.Precision, decimal.Scale
	}
	if isDecimal || detailed && precision > 0 {
		add(precisionKey, strconv.Itoa(int(precision)))
		add(scaleKey, strconv.Itoa(int(scale)))
	}
	if types, ok := column.Metadata.GetValue(carrier.SourceTypesKey); ok {
		add(carrier.SourceTypesKey, types)
	}
	if !detailed {
		return arrow.NewMetadata(keys, values)
	}
	add(searchableKey, "1")
	if scalar.Kind == pushdown.Varchar || scalar.Kind == pushdown.JSON {
		add(caseSensitiveKey, "1")
	}
	for _, key := range originKeys {
		if value, ok := column.Metadata.GetValue(key); ok {
			add(key, value)
		}
	}
	return arrow.NewMetadata(keys, values)
}

// WithOrigin marks a column as belonging to the table of this full name.
func WithOrigin(column arrow.Field, table []string) arrow.Field {
	keys, values := column.Metadata.Keys(), column.Metadata.Values()
	for i, key := range originKeys {
		if column.Metadata.FindKey(key) < 0 {
			keys, values = append(keys[:len(keys):len(keys)], key), append(values[:len(values):len(values)], table[i])
		}
	}
	column.Metadata = arrow.NewMetadata(keys, values)
	return column
}
