package parquet

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowvariant "github.com/apache/arrow-go/v18/parquet/variant"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/variant"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// A variant is stored as a struct: metadata has its keys, and value its bytes. A writer
// may shred it, by moving what has the usual shape to the columns under typed_value, each
// level of which is again a value and a typed_value.

// isVariant also takes a plain struct of the parts, if the table knows it for a variant.
func isVariant(field arrow.Field, stored *meta.Node) bool {
	if stored.Child("metadata") == nil {
		return false
	}
	kind := pushdown.TypeOf(field).Kind
	return kind == pushdown.Variant || (kind == pushdown.JSON || kind == pushdown.Varchar) && pushdown.TypeOf(stored.Field).Kind == pushdown.Variant
}

// partsOf keeps the nanoseconds of shredded timestamps, as no table shows their type.
func partsOf(stored *meta.Node) arrow.Field {
	var leaves []*meta.Leaf
	stored.EachLeaf(nil, func(_ []string, leaf *meta.Leaf) { leaves = append(leaves, leaf) })
	parts := pushdown.MapScalars(stored.Parts().Field, func(field arrow.Field) arrow.Field {
		if leaves[0].Form() == meta.ZonedNanos {
			field = pushdown.Type{Kind: pushdown.TimestampTZNS}.Field(field.Name)
		}
		leaves = leaves[1:]
		return field
	})
	return inference.Settle([]arrow.Field{parts})[0]
}

// assembleVariants gives each row as its metadata and then its whole value, or as JSON.
func assembleVariants(allocator memory.Allocator, stored arrow.ArrayData, as pushdown.Kind) arrow.ArrayData {
	parts := array.NewStructData(stored)
	defer parts.Release()
	out := array.NewBinaryBuilder(allocator, pushdown.Type{Kind: as}.Field("").Type.(arrow.BinaryDataType))
	defer out.Release()
	metadata, _ := member(parts, "metadata")
	var keys variant.MetadataBuilder
	for row := range parts.Len() {
		if parts.IsNull(row) {
			out.AppendNull()
			continue
		}
		value, _ := unshred(must(variant.DecodeMetadata(metadata.(*array.Binary).Value(row))), parts, row)
		keys.Reset()
		encoded := variant.Encode(&keys, value)
		if as == pushdown.Variant {
			out.Append(append(keys.AppendTo(nil), encoded...))
		} else {
			out.Append(must(must(arrowvariant.New(keys.AppendTo(nil), encoded)).MarshalJSON()))
		}
	}
	built := out.NewArray()
	defer built.Release()
	built.Data().Retain()
	return built.Data()
}

func must[T any](result T, err error) T {
	if err != nil {
		fault.Damaged("a variant cannot be decoded: %v", err)
	}
	return result
}

func member(parts *array.Struct, name string) (arrow.Array, arrow.Field) {
	of := parts.DataType().(*arrow.StructType)
	if at, ok := of.FieldIdx(name); ok {
		return parts.Field(at), of.Field(at)
	}
	return nil, arrow.Field{}
}

// unshred joins a row's value and typed_value. With neither, an object lacks that field.
func unshred(keys variant.Metadata, parts *array.Struct, row int) (_ variant.Value, present bool) {
	rest := variant.Null()
	if column, _ := member(parts, "value"); column != nil && column.IsValid(row) {
		encoded := column.(*array.Binary).Value(row)
		checkNesting(encoded, meta.MaxNesting, new(len(encoded)))
		rest, present = must(variant.Decode(keys, encoded)), true
	}
	typed, field := member(parts, "typed_value")
	if typed == nil || typed.IsNull(row) {
		return rest, present
	}
	switch typed := typed.(type) {
	case *array.Struct:
		var fields []variant.Field
		for i := range typed.NumField() {
			if value, present := unshred(keys, typed.Field(i).(*array.Struct), row); present {
				fields = append(fields, variant.Field{Name: typed.DataType().(*arrow.StructType).Field(i).Name, Value: value})
			}
		}
		if present {
			fields = append(fields, rest.ObjectValue().Fields...)
		}
		return variant.MakeObject(fields), true
	case *array.List:
		var items []variant.Value
		for i, end := typed.ValueOffsets(row); i < end; i++ {
			item, _ := unshred(keys, typed.ListValues().(*array.Struct), int(i))
			items = append(items, item)
		}
		return variant.MakeArray(items), true
	}
	return primitive(pushdown.ValueAt(pushdown.TypeOf(field), typed, row)), true
}

var variantTimes = map[pushdown.Kind]func(int64) variant.Value{
	pushdown.Time: variant.Time, pushdown.Timestamp: variant.TimestampNTZ, pushdown.TimestampTZ: variant.Timestamp,
	pushdown.TimestampNS: variant.TimestampNTZNanos, pushdown.TimestampTZNS: variant.TimestampNanos,
}

func primitive(v pushdown.Value) variant.Value {
	switch kind := v.Type.Kind; {
	case variantTimes[kind] != nil:
		return variantTimes[kind](v.Int())
	case kind == pushdown.Boolean:
		return variant.Bool(v.Int() != 0)
	case kind == pushdown.TinyInt:
		return variant.Int8(int8(v.Int()))
	case kind == pushdown.SmallInt:
		return variant.Int16(int16(v.Int()))
	case kind == pushdown.Integer:
		return variant.Int32(int32(v.Int()))
	case kind == pushdown.Decimal && v.Type.Precision <= 9:
		return variant.Decimal4(int32(v.Int()), byte(v.Type.Scale))
	case kind == pushdown.Decimal && v.Type.Precision <= 18:
		return variant.Decimal8(v.Int(), byte(v.Type.Scale))
	case kind == pushdown.Decimal, kind == pushdown.UBigInt:
		return variant.Decimal16([16]byte(vector.LittleEndian(v.Wide())), byte(v.Type.Scale))
	case kind.IsInteger():
		return variant.Int64(v.Int())
	case kind == pushdown.Float:
		return variant.Float(float32(v.Float()))
	case kind == pushdown.Double:
		return variant.Double(v.Float())
	case kind == pushdown.Date:
		return variant.Date(int32(v.Int()))
	case kind == pushdown.UUID:
		return variant.UUID(must(uuid.ParseBytes(v.Data)))
	case kind == pushdown.Blob:
		return variant.Binary(v.Data)
	case kind != pushdown.Varchar:
		fault.Damaged("a variant is shredded as %s", v.Type)
	}
	return variant.String(string(v.Data))
}

// checkNesting bounds the work of decoding a value, which recurses without a limit and
// lets fields share their bytes. A sound value has no more parts than bytes.
func checkNesting(value []byte, depth int, parts *int) {
	const object, list = 2, 3
	if *parts--; *parts < 0 {
		fault.Damaged("the fields of a variant overlap")
	}
	kind, header := value[0]&3, int(value[0]>>2)
	if kind != object && kind != list {
		return
	}
	if depth == 0 {
		fault.Fail(pushdown.ResourceExhausted, "a variant is nested deeper than the limit of %d levels", meta.MaxNesting)
	}
	number := func(at, width int) int {
		var padded [4]byte
		copy(padded[:], value[at:at+width])
		return int(binary.LittleEndian.Uint32(padded[:]))
	}
	offsetWidth, idWidth, isLarge := header&3+1, 0, header>>2&1
	if kind == object {
		idWidth, isLarge = header>>2&3+1, header>>4&1
	}
	count := number(1, 1+3*isLarge)
	offsets := 2 + 3*isLarge + count*idWidth
	for i := range count {
		checkNesting(value[offsets+(count+1)*offsetWidth+number(offsets+i*offsetWidth, offsetWidth):], depth-1, parts)
	}
}
