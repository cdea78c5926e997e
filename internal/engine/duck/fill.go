package duck

import (
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/google/uuid"

	"flightgate/pushdown"
)

// fill copies n rows of an Arrow array, from row start, into a flat vector.
// It makes a few cgo calls for the vector and none for a value.
func fill(vector duckdb.Vector, field arrow.Field, data arrow.ArrayData, start, n int) {
	if n == 0 {
		return
	}
	start += data.Offset()
	var valid validity
	if nulls := data.Buffers()[0]; nulls != nil && nulls.Len() > 0 && data.NullN() != 0 {
		valid = writableValidity(vector, n)
		bitutil.CopyBitmap(nulls.Bytes(), start, n, valid, 0)
	}
	if members, ok := field.Type.(*arrow.StructType); ok {
		for i, child := range data.Children() {
			fill(duckdb.StructVectorGetChild(vector, duckdb.IdxT(i)), members.Field(i), child, start, n)
		}
		nullMembers(vector, members, valid, n)
		return
	}
	values := data.Buffers()[1].Bytes()
	switch dataType := data.DataType().(type) {
	case arrow.ListLikeType:
		fillList(vector, field.Type.(arrow.ListLikeType).ElemField(), viewAs[int32](values)[start:start+n+1], data.Children()[0])
	case *arrow.StringType, *arrow.BinaryType:
		var text []byte
		if buffer := data.Buffers()[2]; buffer != nil {
			text = buffer.Bytes()
		}
		offsets := viewAs[int32](values)[start : start+n+1]
		if field.HasMetadata() && pushdown.TypeOf(field).Kind == pushdown.UUID {
			fillUUIDs(vectorData[hugeInt](vector, n), offsets, text, valid)
		} else {
			fillStrings(vector, offsets, text)
		}
	case *arrow.BooleanType:
		out := vectorData[bool](vector, n)
		for i := range out {
			out[i] = bitutil.BitIsSet(values, start+i)
		}
	case *arrow.Decimal128Type:
		fillDecimals(vector, dataType.Precision, viewAs[hugeInt](values)[start:start+n])
	case *arrow.MonthDayNanoIntervalType:
		out := vectorData[interval](vector, n)
		for i, value := range viewAs[arrow.MonthDayNanoInterval](values)[start : start+n] {
			if value.Nanoseconds%1000 != 0 && valid.has(i) {
				panic(pushdown.Errorf(pushdown.OutOfRange, "column %q holds an interval finer than the microseconds that SQL has; "+
					"select it as it is, or declare it as VARCHAR with the option types", field.Name))
			}
			out[i] = interval{value.Months, value.Days, value.Nanoseconds / 1000}
		}
	default:
		width := dataType.(arrow.FixedWidthDataType).Bytes()
		copy(vectorData[byte](vector, n*width), values[start*width:(start+n)*width])
	}
}

// nullMembers makes every member of a NULL struct NULL, as DuckDB requires and
// Arrow does not.
func nullMembers(vector duckdb.Vector, members *arrow.StructType, valid validity, n int) {
	if valid == nil {
		return
	}
	for i, member := range members.Fields() {
		child := duckdb.StructVectorGetChild(vector, duckdb.IdxT(i))
		mask := writableValidity(child, n)
		for at := range mask {
			mask[at] &= valid[at]
		}
		if inner, ok := member.Type.(*arrow.StructType); ok {
			nullMembers(child, inner, mask, n)
		}
	}
}

func fillList(vector duckdb.Vector, element arrow.Field, offsets []int32, child arrow.ArrayData) {
	entries := vectorData[listEntry](vector, len(offsets)-1)
	first := offsets[0]
	for i := range entries {
		entries[i] = listEntry{uint64(offsets[i] - first), uint64(offsets[i+1] - offsets[i])}
	}
	total := int(offsets[len(entries)] - first)
	if duckdb.ListVectorReserve(vector, duckdb.IdxT(total)) == duckdb.StateError {
		panic(pushdown.Errorf(pushdown.ResourceExhausted, "no memory for a list column of %d elements", total))
	}
	duckdb.ListVectorSetSize(vector, duckdb.IdxT(total))
	fill(duckdb.ListVectorGetChild(vector), element, child, int(first), total)
}

func fillDecimals(vector duckdb.Vector, precision int32, values []hugeInt) {
	switch {
	case precision <= int16Digits:
		narrow(vectorData[int16](vector, len(values)), values)
	case precision <= int32Digits:
		narrow(vectorData[int32](vector, len(values)), values)
	case precision <= int64Digits:
		narrow(vectorData[int64](vector, len(values)), values)
	default:
		copy(vectorData[hugeInt](vector, len(values)), values)
	}
}

func narrow[T int16 | int32 | int64](out []T, values []hugeInt) {
	out = out[:len(values)]
	for i := range values {
		out[i] = T(values[i].low)
	}
}

func fillUUIDs(out []hugeInt, offsets []int32, text []byte, valid validity) {
	for i := range out {
		if !valid.has(i) {
			continue
		}
		id, err := uuid.ParseBytes(text[offsets[i]:offsets[i+1]])
		if err != nil {
			panic(pushdown.Errorf(pushdown.DataLoss, "a UUID column holds other text: %v", err))
		}
		out[i] = hugeInt{binary.BigEndian.Uint64(id[8:]), int64(binary.BigEndian.Uint64(id[:8]) ^ uuidSignBit)}
	}
}

// inlineMasks keep a cell's length and as many bytes as it gives.
var inlineMasks = func() (masks [inlineBytes + 1][2]uint64) {
	for length := range masks {
		bytes := (*[16]byte)(unsafe.Pointer(&masks[length]))
		for i := range 4 + length {
			bytes[i] = 0xff
		}
	}
	return masks
}()

// fillStrings hands DuckDB all the text as one string, so that the vector owns
// it, and then points each long string's cell into that copy.
func fillStrings(vector duckdb.Vector, offsets []int32, text []byte) {
	n := len(offsets) - 1
	cells := vectorData[[2]uint64](vector, n)
	var origin uint64 // where the copy would hold text[0]
	for i := range n {
		if offsets[i+1]-offsets[i] > inlineBytes {
			duckdb.UnsafeVectorAssignStringElementLen(vector, duckdb.IdxT(i), text[offsets[i]:offsets[n]])
			origin = (*stringCell)(unsafe.Pointer(&cells[i])).address() - uint64(offsets[i])
			break
		}
	}
	for i := range cells {
		from, length := int(offsets[i]), int(offsets[i+1]-offsets[i])
		var head []byte
		if from+inlineBytes <= len(text) {
			head = text[from : from+inlineBytes]
		} else {
			var padded [inlineBytes]byte
			copy(padded[:], text[from:])
			head = padded[:]
		}
		first := uint64(length) | uint64(binary.LittleEndian.Uint32(head))<<32
		if length > inlineBytes {
			cells[i] = [2]uint64{first, origin + uint64(from)}
		} else {
			mask := &inlineMasks[length]
			cells[i] = [2]uint64{first & mask[0], binary.LittleEndian.Uint64(head[4:]) & mask[1]}
		}
	}
}
