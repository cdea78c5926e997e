package bind

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// arguments are the first row of a batch of parameters. Without a batch, all are NULL.
type arguments struct {
	batch arrow.RecordBatch
	// bareIntegers lets DuckDB fit each integer to its use, as in round(x, ?).
	bareIntegers bool
}

// substitute puts a constant in place of each of the tree's parameters.
func (a arguments) substitute(ctx context.Context, binder engine.Binder, t *sqltree.Tree) error {
	if a.batch != nil && int(a.batch.NumCols()) != len(t.Parameters) {
		return pushdown.Errorf(pushdown.InvalidArgument, "the query has %d parameters, but %d were bound", len(t.Parameters), a.batch.NumCols())
	}
	if err := t.KeepNames(ctx, binder, sqltree.Is[*sqltree.Parameter]); err != nil {
		return err
	}
	for place := range sqltree.Places(t.Root, nil) {
		if parameter, ok := (*place).(*sqltree.Parameter); ok {
			constant, err := a.constant(parameter.Name, t.Parameters[parameter.Name])
			if err != nil {
				return err
			}
			t.Replace(place, &sqltree.Raw{SQL: constant})
		}
	}
	return nil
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
	sql, err := a.sql(a.batch.Column(position), 0)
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
		return intervalSQL(value.Months, value.Days, value.Nanoseconds, arrow.Nanosecond)
	case *array.Duration:
		return intervalSQL(0, 0, int64(column.Value(row)), column.DataType().(*arrow.DurationType).Unit)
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

func intervalSQL(months, days int32, count int64, unit arrow.TimeUnit) (string, error) {
	length, err := inMicroseconds(pushdown.BigInt, count, unit)
	return fmt.Sprintf("to_months(%d) + to_days(%d) + to_microseconds(%d)", months, days, length.Int()), err
}

func inMicroseconds(kind pushdown.Kind, count int64, unit arrow.TimeUnit) (pushdown.Value, error) {
	microseconds, exact := count/1000, count%1000 == 0
	if per := unit.Multiplier().Microseconds(); per > 0 {
		microseconds = count * per
		exact = microseconds/per == count
	}
	if !exact {
		return pushdown.Value{}, fmt.Errorf("%d %s cannot be counted in microseconds", count, unit)
	}
	return pushdown.IntValue(pushdown.Type{Kind: kind}, microseconds), nil
}

// parameterValue reads a scalar of any Arrow type that clients send.
func parameterValue(column arrow.Array, row int) (pushdown.Value, error) {
	of := func(kind pushdown.Kind) pushdown.Type { return pushdown.Type{Kind: kind} }
	switch column := column.(type) {
	case interface{ Value(int) string }:
		return pushdown.TextValue(column.Value(row)), nil
	case interface{ Value(int) []byte }:
		return pushdown.BytesValue(of(pushdown.Blob), column.Value(row)), nil
	case *array.Float16:
		return pushdown.FloatValue(of(pushdown.Float), float64(column.Value(row).Float32())), nil
	case *array.Date64:
		return pushdown.IntValue(of(pushdown.Date), int64(arrow.Date32FromTime(column.Value(row).ToTime()))), nil
	case *array.Time32:
		unit := column.DataType().(*arrow.Time32Type).Unit
		return inMicroseconds(pushdown.Time, int64(column.Value(row)), unit)
	case *array.Timestamp:
		count, timestamp := int64(column.Value(row)), column.DataType().(*arrow.TimestampType)
		switch isFine := timestamp.Unit == arrow.Nanosecond; {
		case timestamp.TimeZone != "" && isFine && count%1000 != 0:
			return pushdown.IntValue(of(pushdown.TimestampTZNS), count), nil
		case timestamp.TimeZone != "":
			return inMicroseconds(pushdown.TimestampTZ, count, timestamp.Unit)
		case !isFine:
			return inMicroseconds(pushdown.Timestamp, count, timestamp.Unit)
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
