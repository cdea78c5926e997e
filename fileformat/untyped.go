package fileformat

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet"
	"flightgate/pushdown"
)

// Some writers leave a type open. While schemas merge it yields to another
// file's, and it is settled afterwards if none had one.
var (
	// A column that held only NULLs, as pandas often writes, is arrow.Null.
	untypedAs = pushdown.Type{Kind: pushdown.Integer}
	// An INT96 timestamp goes as well with a zone as without.
	eitherZone = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "either"}
	wallClock  = pushdown.Type{Kind: pushdown.Timestamp}
	instant    = pushdown.Type{Kind: pushdown.TimestampTZ}
)

// markUntyped returns a file's schema with its open types marked.
func markUntyped(read *footer) *arrow.Schema {
	fields := read.MergeSchema().Fields()
	for i, field := range fields {
		zoned := replaceType(field, wallClock.Field("").Type, instant.Field("").Type)
		if !arrow.TypeEqual(zoned.Type, field.Type) && checkReadable(read, settleUntyped([]arrow.Field{zoned})) == nil {
			fields[i] = replaceType(field, wallClock.Field("").Type, eitherZone)
		}
	}
	return arrow.NewSchema(fields, nil)
}

// checkReadable asks the reader whether a file's columns convert to fields.
func checkReadable(read *footer, fields []arrow.Field) error {
	var request parquet.Request
	for _, field := range fields {
		request.Columns = append(request.Columns, parquet.Column{Path: pushdown.Path{field.Name}, Field: field})
	}
	reader, err := parquet.NewReader(context.Background(), nil, read.Footer, request, pushdown.ReadOptions{})
	if err != nil {
		return err
	}
	return reader.Close()
}

func settleUntyped(fields []arrow.Field) []arrow.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		fields[i] = settleZone(replaceType(field, arrow.Null, untypedAs.Field("").Type))
	}
	return fields
}

func settleZone(field arrow.Field) arrow.Field {
	return replaceType(field, eitherZone, wallClock.Field("").Type)
}

// replaceType swaps one scalar type for another, at any depth.
func replaceType(field arrow.Field, from, to arrow.DataType) arrow.Field {
	switch nested := field.Type.(type) {
	case *arrow.StructType:
		members := nested.Fields()
		for i := range members {
			members[i] = replaceType(members[i], from, to)
		}
		field.Type = arrow.StructOf(members...)
	case *arrow.MapType:
		field.Type = arrow.MapOfFields(replaceType(nested.KeyField(), from, to), replaceType(nested.ItemField(), from, to))
	case *arrow.ListType:
		field.Type = arrow.ListOfField(replaceType(nested.ElemField(), from, to))
	default:
		if arrow.TypeEqual(field.Type, from) {
			field.Type = to
		}
	}
	return field
}

// IsUntyped implements [pushdown.Untyped].
func (t *table) IsUntyped(column string) bool {
	forms := map[parquet.LeafPath]parquet.Form{}
	if at := slices.IndexFunc(t.merged, func(field arrow.Field) bool { return field.Name == column }); at >= 0 && !t.listing.isCreated() {
		noteUntyped(forms, nil, t.merged[at].Type)
	}
	return len(forms) > 0
}

// noteUntyped finds the leaves at or below a path that no file has given a type.
func noteUntyped(forms map[parquet.LeafPath]parquet.Form, path []string, merged arrow.DataType) {
	path = slices.Clip(path)
	switch nested := merged.(type) {
	case *arrow.NullType:
		forms[parquet.LeafAt(path)] = parquet.Untyped
	case *arrow.StructType:
		for _, member := range nested.Fields() {
			noteUntyped(forms, append(path, member.Name), member.Type)
		}
	case *arrow.MapType:
		noteUntyped(forms, append(path, "key_value", "value"), nested.ItemType())
	case *arrow.ListType:
		noteUntyped(forms, append(path, "list", "element"), nested.Elem())
	}
}
