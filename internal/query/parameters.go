package query

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

func isParameter(n node) bool { return n.class() == "PARAMETER" }

// parameterPositions gives each placeholder's place, from zero, by its name.
func parameterPositions(t *tree) map[string]int {
	positions := map[string]int{}
	for _, entry := range t.statement.nodes("named_param_map") {
		position, _ := entry["value"].(json.Number).Int64()
		positions[entry.text("key")] = int(position) - 1
	}
	return positions
}

// arguments are one row of parameters. Without a batch, all are NULL.
type arguments struct {
	batch arrow.RecordBatch
	row   int
	// bareIntegers lets DuckDB fit each integer to its use, as in round(x, ?).
	bareIntegers bool
}

// constant returns a parameter as SQL of the client's type, never of the type
// that was advertised: id = ? with 1.5 must match nothing.
func (a arguments) constant(name string, position int) (string, error) {
	if a.batch == nil {
		return "NULL", nil
	}
	if _, err := strconv.Atoi(name); err != nil {
		if named := a.batch.Schema().FieldIndices(name); len(named) == 1 {
			position = named[0]
		}
	}
	if position >= int(a.batch.NumCols()) {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "parameter $%s has no value", name)
	}
	sql, err := a.sql(a.batch.Column(position), a.row)
	if err != nil {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "parameter $%s: %w", name, err)
	}
	return sql, nil
}

func (a arguments) sql(column arrow.Array, row int) (string, error) {
	switch column := column.(type) {
	case *array.Null:
		return "NULL", nil
	case array.ExtensionArray:
		return a.sql(column.Storage(), row)
	case *array.DenseUnion:
		return a.sql(column.Field(column.ChildID(row)), int(column.ValueOffset(row)))
	case *array.SparseUnion:
		return a.sql(column.Field(column.ChildID(row)), row)
	}
	if column.IsNull(row) {
		// A NULL of text or a nested type stays untyped, so it fits anywhere.
		if scalar := pushdown.TypeOf(arrow.Field{Type: column.DataType()}); scalar.Kind != pushdown.Other && scalar.Kind != pushdown.Varchar && !a.bareIntegers {
			return pushdown.NullValue(scalar).SQL(), nil
		}
		return "NULL", nil
	}
	switch column := column.(type) {
	case *array.Dictionary:
		return a.sql(column.Dictionary(), column.GetValueIndex(row))
	case array.ListLike:
		return a.listSQL(column, row)
	case *array.Struct:
		members := make([]string, column.NumField())
		for i, field := range column.DataType().(*arrow.StructType).Fields() {
			member, err := a.sql(column.Field(i), row)
			if err != nil {
				return "", err
			}
			members[i] = pushdown.QuoteName(field.Name) + " := " + member
		}
		return "struct_pack(" + strings.Join(members, ", ") + ")", nil
	case *array.MonthDayNanoInterval:
		value := column.Value(row)
		return intervalSQL(value.Months, value.Days, value.Nanoseconds/1000), nil
	case *array.Duration:
		return intervalSQL(0, 0, toMicroseconds(int64(column.Value(row)), column.DataType().(*arrow.DurationType).Unit)), nil
	}
	value, err := parameterValue(column, row)
	switch {
	case err != nil:
		return "", err
	case value.Type.Kind == pushdown.Varchar, a.bareIntegers && value.Type.Kind.IsInteger():
		return value.String(), nil // bare text, like DuckDB's own parameters, also compares with a date
	}
	return value.SQL(), nil
}

func (a arguments) listSQL(column array.ListLike, row int) (string, error) {
	var items []string
	for at, end := column.ValueOffsets(row); at < end; at++ {
		item, err := a.sql(column.ListValues(), int(at))
		if err != nil {
			return "", err
		}
		items = append(items, item)
	}
	list := "[" + strings.Join(items, ", ") + "]"
	if column.DataType().ID() == arrow.MAP {
		return "map_from_entries(" + list + ")", nil
	}
	return list, nil
}

func intervalSQL(months, days int32, microseconds int64) string {
	return fmt.Sprintf("to_months(%d) + to_days(%d) + to_microseconds(%d)", months, days, microseconds)
}

func toMicroseconds(count int64, unit arrow.TimeUnit) int64 {
	if unit == arrow.Nanosecond {
		return count / 1000
	}
	return count * unit.Multiplier().Microseconds()
}

// parameterValue reads a scalar of any Arrow type that clients send.
func parameterValue(column arrow.Array, row int) (pushdown.Value, error) {
	of := func(kind pushdown.Kind) pushdown.Type { return pushdown.Type{Kind: kind} }
	switch column := column.(type) {
	case interface{ Value(int) string }:
		return textValue(column.Value(row)), nil
	case interface{ Value(int) []byte }:
		return pushdown.BytesValue(of(pushdown.Blob), column.Value(row)), nil
	case *array.Float16:
		return pushdown.FloatValue(of(pushdown.Float), float64(column.Value(row).Float32())), nil
	case *array.Date64:
		return pushdown.IntValue(of(pushdown.Date), int64(arrow.Date32FromTime(column.Value(row).ToTime()))), nil
	case *array.Time32:
		unit := column.DataType().(*arrow.Time32Type).Unit
		return pushdown.IntValue(of(pushdown.Time), toMicroseconds(int64(column.Value(row)), unit)), nil
	case *array.Timestamp:
		count, timestamp := int64(column.Value(row)), column.DataType().(*arrow.TimestampType)
		if timestamp.TimeZone != "" {
			return pushdown.IntValue(of(pushdown.TimestampTZ), toMicroseconds(count, timestamp.Unit)), nil
		}
		if timestamp.Unit != arrow.Nanosecond {
			return pushdown.IntValue(of(pushdown.Timestamp), toMicroseconds(count, timestamp.Unit)), nil
		}
	case *array.Decimal256:
		if decimal := column.DataType().(*arrow.Decimal256Type); decimal.Precision <= decimal128.MaxPrecision {
			narrow := pushdown.Type{Kind: pushdown.Decimal, Precision: decimal.Precision, Scale: decimal.Scale}
			return pushdown.WideValue(narrow, decimal128.FromBigInt(column.Value(row).BigInt())), nil
		}
	}
	scalar := pushdown.TypeOf(arrow.Field{Type: column.DataType()})
	if scalar.Kind == pushdown.Other || scalar.Scale < 0 {
		return pushdown.Value{}, fmt.Errorf("the Arrow type %s is not supported", column.DataType())
	}
	return pushdown.ValueAt(scalar, column, row), nil
}

// parameterSchema advertises types that every client can bind. Clients cast a
// value to the type, so numbers get the widest: JDBC would wrap a long into an
// INTEGER, and database/sql would refuse it. JDBC writes milliseconds whatever
// the unit.
func parameterSchema(parameters []arrow.Field, settings Settings) *arrow.Schema {
	fields := make([]arrow.Field, len(parameters))
	for i, parameter := range parameters {
		fields[i] = resultField(parameter, Settings{PlainTimestamps: settings.PlainTimestamps})
		switch id := fields[i].Type.ID(); {
		case id == arrow.TIMESTAMP:
			fields[i].Type = &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: fields[i].Type.(*arrow.TimestampType).TimeZone}
		case id == arrow.TIME64:
			fields[i].Type = arrow.FixedWidthTypes.Time32ms
		case id == arrow.FLOAT32:
			fields[i].Type = arrow.PrimitiveTypes.Float64
		case arrow.IsInteger(id) && (id != arrow.UINT64 || settings.WidenUnsigned):
			fields[i].Type = arrow.PrimitiveTypes.Int64
		}
	}
	return arrow.NewSchema(fields, nil)
}

// ParameterText returns the first value of a parameter that is text or an integer.
func ParameterText(column arrow.Array) (string, error) {
	if union, ok := column.(*array.DenseUnion); ok {
		offset := int64(union.ValueOffset(0))
		column = array.NewSlice(union.Field(union.ChildID(0)), offset, offset+1)
		defer column.Release()
	}
	if column.IsValid(0) && column.DataType().ID() != arrow.NULL {
		if value, err := parameterValue(column, 0); err == nil && value.Type.Kind == pushdown.Varchar {
			return string(value.Data), nil
		} else if err == nil && value.Type.Kind.IsInteger() {
			return value.String(), nil
		}
	}
	return "", pushdown.Errorf(pushdown.InvalidArgument, "the value must be text or an integer, and not NULL")
}
