package remote

import (
	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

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
