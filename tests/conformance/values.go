package conformance

import (
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/duckdb/duckdb-go/v2"

	"flightgate/pushdown"
)

func listOf(n int, item func(i int) any) []any {
	items := make([]any, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func instant(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// arrowValue reduces one cell to the form that a [Row] holds.
func arrowValue(column arrow.Array, i int) any {
	if column.IsNull(i) {
		return nil
	}
	switch column := column.(type) {
	case *array.Float32:
		return float64(column.Value(i))
	case *array.Float64:
		return column.Value(i)
	case *array.String:
		return strings.Clone(column.Value(i))
	case *array.Binary:
		return string(column.Value(i))
	case *array.Decimal128:
		return column.Value(i).BigInt().String()
	case *array.Date32:
		return instant(time.Unix(int64(column.Value(i))*86400, 0))
	case *array.Time64:
		unit := column.DataType().(*arrow.Time64Type).Unit
		return instant(time.Time{}.Add(time.Duration(column.Value(i)) * unit.Multiplier()))
	case *array.Timestamp:
		return instant(column.Value(i).ToTime(column.DataType().(*arrow.TimestampType).Unit))
	case *array.MonthDayNanoInterval:
		v := column.Value(i)
		return fmt.Sprint(v.Months, v.Days, v.Nanoseconds)
	case *array.Struct:
		return listOf(column.NumField(), func(f int) any { return arrowValue(column.Field(f), i) })
	case array.ListLike:
		start, end := column.ValueOffsets(i)
		return listOf(int(end-start), func(j int) any { return arrowValue(column.ListValues(), int(start)+j) })
	}
	return column.ValueStr(i)
}

// nativeValue does the same for what DuckDB's driver returns.
func nativeValue(value any, t sqlType) any {
	switch value := value.(type) {
	case nil, float64, string:
		return value
	case float32:
		return float64(value)
	case []byte:
		return string(value)
	case duckdb.Decimal:
		return value.Value.String()
	case time.Time:
		return instant(value)
	case duckdb.Interval:
		return fmt.Sprint(value.Months, value.Days, value.Micros*1000)
	case []any:
		return listOf(len(value), func(i int) any { return nativeValue(value[i], t.children[0]) })
	case map[string]any:
		return listOf(len(t.fields), func(i int) any { return nativeValue(value[t.fields[i]], t.children[i]) })
	case duckdb.OrderedMap:
		keys, values := value.Keys(), value.Values()
		return listOf(len(keys), func(i int) any {
			return []any{nativeValue(keys[i], t.children[0]), nativeValue(values[i], t.children[1])}
		})
	}
	return fmt.Sprint(value)
}

// arrowType names the DuckDB type that an Arrow type carries. It ignores field
// metadata, as clients do.
func arrowType(dataType arrow.DataType) sqlType {
	switch dataType := dataType.(type) {
	case *arrow.TimestampType:
		if dataType.TimeZone != "" && dataType.Unit == arrow.Microsecond {
			return sqlType{name: "TIMESTAMPTZ"} // the same instants, whichever zone displays them
		}
	case *arrow.MapType:
		return sqlType{name: "MAP", children: []sqlType{arrowType(dataType.KeyType()), arrowType(dataType.ItemType())}}
	case arrow.ListLikeType:
		return sqlType{name: "LIST", children: []sqlType{arrowType(dataType.Elem())}}
	case *arrow.StructType:
		t := sqlType{name: "STRUCT"}
		for _, field := range dataType.Fields() {
			t.fields, t.children = append(t.fields, field.Name), append(t.children, arrowType(field.Type))
		}
		return t
	}
	if scalar := pushdown.TypeOf(arrow.Field{Type: dataType}); scalar.Kind != pushdown.Other {
		return sqlType{name: scalar.String()}
	}
	return sqlType{name: "arrow " + dataType.String()}
}
