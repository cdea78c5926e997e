package remote

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	_ "github.com/apache/arrow-go/v18/arrow/extensions" // so that UUID and JSON are always known

	"flightgate/pushdown"
)

// otherKinds carry the Arrow types that no source may give as they are.
var otherKinds = map[arrow.Type]pushdown.Kind{
	arrow.NULL: pushdown.Integer, arrow.FLOAT16: pushdown.Float,
	arrow.LARGE_STRING: pushdown.Varchar, arrow.STRING_VIEW: pushdown.Varchar,
	arrow.LARGE_BINARY: pushdown.Blob, arrow.BINARY_VIEW: pushdown.Blob, arrow.FIXED_SIZE_BINARY: pushdown.Blob,
	arrow.DATE64: pushdown.Date, arrow.TIME32: pushdown.Time,
	arrow.DURATION: pushdown.Interval, arrow.INTERVAL_MONTHS: pushdown.Interval, arrow.INTERVAL_DAY_TIME: pushdown.Interval,
}

var extensionKinds = map[string]pushdown.Kind{"arrow.uuid": pushdown.UUID, "arrow.json": pushdown.JSON, "arrow.bool8": pushdown.Boolean}

// carrier returns the field, among those that sources give, for any field.
func carrier(given arrow.Field) (arrow.Field, error) {
	as := func(name string, dataType arrow.DataType) (arrow.Field, error) {
		return carrier(arrow.Field{Name: name, Type: dataType})
	}
	field := arrow.Field{Name: given.Name, Nullable: true}
	switch t := given.Type.(type) {
	case arrow.ExtensionType:
		if kind, ok := extensionKinds[t.ExtensionName()]; ok {
			return pushdown.Type{Kind: kind}.Field(given.Name), nil
		}
		return as(given.Name, t.StorageType())
	case *arrow.DictionaryType:
		return as(given.Name, t.ValueType)
	case *arrow.RunEndEncodedType:
		return as(given.Name, t.Encoded())
	case *arrow.MapType:
		key, err := as("key", t.KeyType())
		if err != nil {
			return field, err
		}
		value, err := as("value", t.ItemType())
		if err == nil {
			field.Type = mapOf(key, value)
		}
		return field, err
	case arrow.ListLikeType:
		item, err := as("item", t.Elem())
		if err == nil {
			field.Type = arrow.ListOfField(item)
		}
		return field, err
	case arrow.NestedType: // a union is a struct with one member set
		members := t.Fields()
		for i, member := range members {
			var err error
			if members[i], err = carrier(member); err != nil {
				return field, err
			}
		}
		if field.Type = arrow.StructOf(members...); len(members) > 0 {
			return field, nil
		}
	default:
		if scalar := scalarCarrier(t); scalar.Kind != pushdown.Other {
			return scalar.Field(given.Name), nil
		}
	}
	return field, fmt.Errorf("the Arrow type %s is not supported", given.Type)
}

func mapOf(key, value arrow.Field) arrow.DataType {
	key.Nullable = false
	return arrow.MapOfFields(key, value)
}

func scalarCarrier(given arrow.DataType) pushdown.Type {
	switch t := given.(type) {
	case arrow.DecimalType:
		if precision, scale := t.GetPrecision(), t.GetScale(); 0 <= scale && scale <= precision && 0 < precision && precision <= decimal128.MaxPrecision {
			return pushdown.Type{Kind: pushdown.Decimal, Precision: precision, Scale: scale}
		}
		return pushdown.Type{Kind: pushdown.Varchar} // no number here holds every digit
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			return pushdown.Type{Kind: pushdown.TimestampTZ}
		}
	}
	if kind, ok := otherKinds[given.ID()]; ok {
		return pushdown.Type{Kind: kind}
	}
	return pushdown.TypeOf(arrow.Field{Type: given})
}

// keepsMeaning reports whether a type and its carrier differ only in layout.
func keepsMeaning(given arrow.DataType, carried arrow.Field) bool {
	switch t := given.(type) {
	case *arrow.DictionaryType:
		return pushdown.TypeOf(carried).Kind == pushdown.Varchar && keepsMeaning(t.ValueType, carried)
	case *arrow.LargeStringType, *arrow.StringViewType:
		return true
	case *arrow.TimestampType:
		return t.TimeZone == "" || t.Unit == arrow.Microsecond
	case arrow.NestedType:
		if t.ID() != carried.Type.ID() {
			return false
		}
		for i, child := range carried.Type.(arrow.NestedType).Fields() {
			if !keepsMeaning(t.Fields()[i].Type, child) {
				return false
			}
		}
		return true
	}
	return arrow.TypeEqual(given, carried.Type)
}
