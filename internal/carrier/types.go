package carrier

import (
	"fmt"
	"strings"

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

// Of returns the field, among those that sources give, for any field.
func Of(given arrow.Field) (arrow.Field, error) {
	as := func(name string, dataType arrow.DataType) (arrow.Field, error) {
		return Of(arrow.Field{Name: name, Type: dataType})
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
		members, names := t.Fields(), []string(nil)
		for _, member := range members {
			names = append(names, member.Name)
		}
		for i, name := range pushdown.DistinctNames(names) {
			var err error
			if members[i], err = as(name, members[i].Type); err != nil {
				return field, err
			}
		}
		if field.Type = arrow.StructOf(members...); len(members) > 0 {
			return field, nil
		}
	default:
		if scalar := scalarCarrier(t); t.ID() == arrow.DURATION {
			field.Type, field.Metadata = scalar.Field("").Type, arrow.NewMetadata([]string{durationKey}, []string{""})
			return field, nil
		} else if scalar.Kind != pushdown.Other {
			return scalar.Field(given.Name), nil
		}
	}
	return field, fmt.Errorf("the Arrow type %s is not supported", given.Type)
}

const durationKey = "flightgate.duration"

// IsDuration reports whether [Of] made an interval of a duration. It has no months, so a
// store may keep it as a count, with a sign and finer units than its intervals have.
func IsDuration(field arrow.Field) bool { return field.Metadata.FindKey(durationKey) >= 0 }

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
		if t.TimeZone != "" && t.Unit == arrow.Nanosecond {
			return pushdown.Type{Kind: pushdown.TimestampTZNS}
		} else if t.TimeZone != "" {
			return pushdown.Type{Kind: pushdown.TimestampTZ}
		}
	}
	if kind, ok := otherKinds[given.ID()]; ok {
		return pushdown.Type{Kind: kind}
	}
	return pushdown.TypeOf(arrow.Field{Type: given})
}

// OfResult is Of for a column of a gateway's result, whose metadata tells UUID,
// JSON and HUGEINT from the types that they travel as.
func OfResult(given arrow.Field) (arrow.Field, error) {
	field, err := Of(given)
	if spelt, ok := given.Metadata.GetValue("ARROW:FLIGHT:SQL:TYPE_NAME"); ok && err == nil {
		field, _ = restoreKinds(field, spelt)
	}
	return field, err
}

// restoreKinds marks the UUID, JSON and HUGEINT values within a field, by
// following [pushdown.TypeName]'s spelling of it. It returns the rest of that.
func restoreKinds(field arrow.Field, spelt string) (arrow.Field, string) {
	switch nested := field.Type.(type) {
	case *arrow.MapType:
		key, rest := restoreKinds(nested.KeyField(), strings.TrimPrefix(spelt, "MAP("))
		value, rest := restoreKinds(nested.ItemField(), strings.TrimPrefix(rest, ", "))
		field.Type = mapOf(key, value)
		return field, strings.TrimPrefix(rest, ")")
	case *arrow.ListType:
		item, rest := restoreKinds(nested.ElemField(), spelt)
		_, rest, _ = strings.Cut(rest, "]")
		field.Type = arrow.ListOfField(item)
		return field, rest
	case *arrow.StructType:
		members, rest := nested.Fields(), strings.TrimPrefix(spelt, "STRUCT(")
		for i, member := range members {
			rest = strings.TrimPrefix(strings.TrimPrefix(rest, ", "), pushdown.QuoteName(member.Name)+" ")
			members[i], rest = restoreKinds(member, rest)
		}
		field.Type = arrow.StructOf(members...)
		return field, strings.TrimPrefix(rest, ")")
	}
	for _, kind := range []pushdown.Kind{pushdown.UUID, pushdown.JSON, pushdown.HugeInt} {
		marked := pushdown.Type{Kind: kind}.Field(field.Name)
		if rest, ok := strings.CutPrefix(spelt, string(kind)); ok && arrow.TypeEqual(marked.Type, field.Type) {
			return marked, rest
		}
	}
	return field, strings.TrimPrefix(spelt, pushdown.TypeName(field))
}
