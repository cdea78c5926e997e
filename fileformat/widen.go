package fileformat

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

const maxPrecision = 38

// clash is a column whose two types have no common one.
type clash struct {
	column      pushdown.Path
	left, right string
}

func indexOf(fields []arrow.Field, name string) int {
	if exact := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return pushdown.SameName(f.Name, name) })
}

// mergeFields unites two lists by name, ignoring case. The left one sets the
// order and the spelling.
func mergeFields(left, right []arrow.Field) ([]arrow.Field, *clash) {
	merged := slices.Clone(left)
	for _, field := range right {
		at := indexOf(left, field.Name)
		if at < 0 {
			merged = append(merged, field)
			continue
		}
		var failed *clash
		if merged[at], failed = mergeField(merged[at], field); failed != nil {
			failed.column = slices.Insert(failed.column, 0, left[at].Name)
			return nil, failed
		}
	}
	return merged, nil
}

func mergeField(left, right arrow.Field) (merged arrow.Field, failed *clash) {
	merged = left
	switch {
	case right.Type.ID() == arrow.NULL:
		return left, nil
	case right.Type == eitherZone && (left.Type == eitherZone || pushdown.TypeOf(left) == instant):
		return left, nil
	case left.Type.ID() == arrow.NULL, left.Type == eitherZone && pushdown.TypeOf(right) == instant:
		right.Name = left.Name
		return right, nil
	case left.Type.ID() == right.Type.ID():
		switch nested := left.Type.(type) {
		case *arrow.StructType:
			fields, failed := mergeFields(nested.Fields(), right.Type.(*arrow.StructType).Fields())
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
	left, right = settleZone(left), settleZone(right)
	wider, ok := widen(pushdown.TypeOf(left), pushdown.TypeOf(right))
	if !ok {
		return left, &clash{left: typeName(left), right: typeName(right)}
	}
	if wider != pushdown.TypeOf(left) {
		return wider.Field(left.Name), nil
	}
	return left, nil
}

func mergeMaps(field arrow.Field, left, right *arrow.MapType) (arrow.Field, *clash) {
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

// ladders order kinds so that each holds the values of those before it.
var ladders = [][]pushdown.Kind{
	{pushdown.TinyInt, pushdown.SmallInt, pushdown.Integer, pushdown.BigInt},
	{pushdown.UTinyInt, pushdown.USmallInt, pushdown.UInteger, pushdown.UBigInt},
	{pushdown.UTinyInt, pushdown.SmallInt, pushdown.Integer, pushdown.BigInt},
	{pushdown.USmallInt, pushdown.Integer, pushdown.BigInt},
	{pushdown.UInteger, pushdown.BigInt},
	{pushdown.Float, pushdown.Double},
	{pushdown.Time, pushdown.TimeNS},
	{pushdown.Timestamp, pushdown.TimestampNS},
	{pushdown.JSON, pushdown.Varchar},
	{pushdown.UUID, pushdown.Varchar},
}

// integerDigits is the decimal precision that holds each kind of integer.
var integerDigits = map[pushdown.Kind]int32{
	pushdown.TinyInt: 3, pushdown.SmallInt: 5, pushdown.Integer: 10, pushdown.BigInt: 19,
	pushdown.UTinyInt: 3, pushdown.USmallInt: 5, pushdown.UInteger: 10, pushdown.UBigInt: 20,
}

func holds(wide, narrow pushdown.Kind) bool {
	if digits := integerDigits[narrow]; wide == pushdown.Double && digits > 0 && digits <= 10 {
		return true
	}
	return wide == narrow || slices.ContainsFunc(ladders, func(ladder []pushdown.Kind) bool {
		at := slices.Index(ladder, narrow)
		return at >= 0 && slices.Contains(ladder[at:], wide)
	})
}

// widen returns the narrowest type that holds every value of both exactly.
func widen(a, b pushdown.Type) (pushdown.Type, bool) {
	if a.Kind == pushdown.Other || b.Kind == pushdown.Other {
		return a, false
	}
	candidates := []pushdown.Kind{a.Kind, b.Kind, pushdown.SmallInt, pushdown.Integer, pushdown.BigInt, pushdown.Double}
	for _, kind := range candidates {
		if kind != pushdown.Decimal && holds(kind, a.Kind) && holds(kind, b.Kind) {
			return pushdown.Type{Kind: kind}, true
		}
	}
	a.Precision, b.Precision = max(a.Precision, integerDigits[a.Kind]), max(b.Precision, integerDigits[b.Kind])
	scale := max(a.Scale, b.Scale)
	precision := max(a.Precision-a.Scale, b.Precision-b.Scale) + scale
	return pushdown.Type{Kind: pushdown.Decimal, Precision: precision, Scale: scale},
		a.Precision > 0 && b.Precision > 0 && precision <= maxPrecision
}
