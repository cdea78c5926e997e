package pushdown

import "github.com/apache/arrow-go/v18/arrow"

// FindScalar returns the first type that matches: a field's own, or one at any depth within it.
func FindScalar(field arrow.Field, match func(Type) bool) (Type, bool) {
	nested, ok := field.Type.(arrow.NestedType)
	if !ok {
		scalar := TypeOf(field)
		return scalar, match(scalar)
	}
	for _, child := range nested.Fields() {
		if found, ok := FindScalar(child, match); ok {
			return found, true
		}
	}
	return Type{}, false
}

// Child returns one field of a nested type, without the copy of them all that Fields makes.
func Child(nested arrow.DataType, i int) arrow.Field {
	if members, ok := nested.(*arrow.StructType); ok {
		return members.Field(i)
	}
	return nested.(arrow.NestedType).Fields()[i]
}

// HoldsKind reports whether a field is of a kind, or has one at any depth.
func HoldsKind(field arrow.Field, kind Kind) bool {
	_, ok := FindScalar(field, func(t Type) bool { return t.Kind == kind })
	return ok
}

// MapScalars returns a field with each of its scalar fields changed, at any depth.
func MapScalars(field arrow.Field, change func(arrow.Field) arrow.Field) arrow.Field {
	switch nested := field.Type.(type) {
	case *arrow.MapType:
		key := MapScalars(nested.KeyField(), change)
		key.Nullable = false
		field.Type = arrow.MapOfFields(key, MapScalars(nested.ItemField(), change))
	case *arrow.ListType:
		field.Type = arrow.ListOfField(MapScalars(nested.ElemField(), change))
	case *arrow.FixedSizeListType:
		field.Type = arrow.FixedSizeListOfField(nested.Len(), MapScalars(nested.ElemField(), change))
	case *arrow.StructType:
		members := nested.Fields()
		for i, member := range members {
			members[i] = MapScalars(member, change)
		}
		field.Type = arrow.StructOf(members...)
	default:
		return change(field)
	}
	return field
}

// AsResult returns a column as a query gives it, with text for the kinds that clients lack.
func AsResult(column arrow.Field) arrow.Field {
	return MapScalars(column, func(field arrow.Field) arrow.Field {
		if t := TypeOf(field); t.Kind == Enum || t.Kind == Opaque || t.Kind == Variant {
			return Type{Kind: t.textKind()}.Field(field.Name)
		}
		return field
	})
}
