package inference

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Clash is a column whose two types have no common one.
type Clash struct {
	Column      pushdown.Path
	Left, Right string // the types' names
}

// MergeFields unites two lists by name, ignoring case. The left one sets the
// order and the spelling.
func MergeFields(left, right []arrow.Field) ([]arrow.Field, *Clash) {
	merged, names := slices.Clone(left), pushdown.IndexNames(left)
	for _, field := range right {
		at := names.Find(field.Name)
		if at < 0 {
			merged = append(merged, field)
			continue
		}
		var failed *Clash
		if merged[at], failed = mergeField(merged[at], field); failed != nil {
			failed.Column = slices.Insert(failed.Column, 0, left[at].Name)
			return nil, failed
		}
	}
	return merged, nil
}

func mergeField(left, right arrow.Field) (merged arrow.Field, failed *Clash) {
	merged = left
	switch {
	case right.Type.ID() == arrow.NULL:
		return left, nil
	case isEitherZone(left) && isEitherZone(right):
		if right.Type == EitherZoneNS {
			merged.Type = EitherZoneNS
		}
		return merged, nil
	case left.Type.ID() == arrow.NULL:
		right.Name = left.Name
		return right, nil
	case left.Type.ID() == right.Type.ID():
		switch nested := left.Type.(type) {
		case *arrow.StructType:
			fields, failed := MergeFields(nested.Fields(), right.Type.(*arrow.StructType).Fields())
			merged.Type = arrow.StructOf(fields...)
			return merged, failed
		case *arrow.ListType:
			element, failed := mergeField(nested.ElemField(), right.Type.(*arrow.ListType).ElemField())
			merged.Type = arrow.ListOfField(element)
			return merged, failed
		case *arrow.MapType:
			return mergeMaps(left, nested, right.Type.(*arrow.MapType))
		}
	}
	var zone string
	if pushdown.TypeOf(left).Kind.IsZoned() || pushdown.TypeOf(right).Kind.IsZoned() {
		zone = "UTC"
	}
	left, right = inZone(left, zone), inZone(right, zone)
	wider, ok := Widen(pushdown.TypeOf(left), pushdown.TypeOf(right))
	if !ok {
		return left, &Clash{Left: typeName(left), Right: typeName(right)}
	}
	if wider != pushdown.TypeOf(left) {
		return wider.Field(left.Name), nil
	}
	return left, nil
}

func mergeMaps(field arrow.Field, left, right *arrow.MapType) (arrow.Field, *Clash) {
	key, failed := mergeField(left.KeyField(), right.KeyField())
	if failed != nil {
		return field, failed
	}
	item, failed := mergeField(left.ItemField(), right.ItemField())
	if !key.Equal(left.KeyField()) || !item.Equal(left.ItemField()) {
		key.Nullable = false
		field.Type = arrow.MapOfFields(key, item)
	}
	return field, failed
}

func typeName(field arrow.Field) string {
	if scalar := pushdown.TypeOf(field); scalar.Kind != pushdown.Other {
		return scalar.String()
	}
	return strings.ToUpper(field.Type.Name())
}
