package inference

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// A type is open while it can yield to another in a merge. One is [arrow.Null], for a column
// that holds only NULLs, as pandas often writes. These two are of a timestamp that reads as
// well with a zone as without, as Parquet's INT96 does.
var (
	EitherZone   = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "either"}
	EitherZoneNS = &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "either"}
)

func isEitherZone(field arrow.Field) bool {
	return field.Type == EitherZone || field.Type == EitherZoneNS
}

// inZone settles the zone of a timestamp, if that is open. With "" it has none.
func inZone(field arrow.Field, zone string) arrow.Field {
	if isEitherZone(field) {
		field.Type = &arrow.TimestampType{Unit: field.Type.(*arrow.TimestampType).Unit, TimeZone: zone}
	}
	return field
}

// Settle gives each type that is still open its default: INTEGER, or no zone.
func Settle(fields []arrow.Field) []arrow.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		fields[i] = pushdown.MapScalars(field, func(scalar arrow.Field) arrow.Field {
			if scalar.Type.ID() == arrow.NULL {
				scalar.Type = arrow.PrimitiveTypes.Int32
			}
			return inZone(scalar, "")
		})
	}
	return fields
}

// HoldsUntyped reports whether a merged type has a value, at any depth, that no file
// has given a type.
func HoldsUntyped(merged arrow.DataType) bool {
	switch nested := merged.(type) {
	case *arrow.MapType:
		return HoldsUntyped(nested.ItemType())
	case arrow.NestedType:
		return slices.ContainsFunc(nested.Fields(), func(member arrow.Field) bool { return HoldsUntyped(member.Type) })
	}
	return merged.ID() == arrow.NULL
}
