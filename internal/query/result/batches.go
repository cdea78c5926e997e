package result

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// Build makes a batch of the arrays that column returns, and takes them over.
func Build(schema *arrow.Schema, rows int64, column func(int, arrow.Field) (arrow.Array, error)) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, 0, schema.NumFields())
	defer func() {
		for _, built := range columns {
			built.Release()
		}
	}()
	for i := range schema.NumFields() {
		built, err := column(i, schema.Field(i))
		if err != nil {
			return nil, err
		}
		columns = append(columns, built)
	}
	return array.NewRecordBatch(schema, columns, rows), nil
}

// Repeat returns a column that has one value in every row.
func Repeat(allocator memory.Allocator, value pushdown.Value, rows int64) arrow.Array {
	builder := array.NewBuilder(allocator, value.Type.Field("").Type)
	defer builder.Release()
	builder.Reserve(int(rows))
	for range rows {
		value.AppendTo(builder)
	}
	return builder.NewArray()
}

// Bytes is about the size of a batch's rows on the wire.
func Bytes(batch arrow.RecordBatch) (size int64) {
	for _, column := range batch.Columns() {
		size += int64(rangeBytes(column.Data(), 0, column.Len()))
	}
	return size
}

func rangeBytes(data arrow.ArrayData, start, rows int) int {
	if rows == 0 {
		return 0
	}
	start += data.Offset()
	size := rows / 8
	switch dataType := data.DataType().(type) {
	case arrow.FixedWidthDataType:
		return size + rows*dataType.BitWidth()/8
	case *arrow.FixedSizeListType:
		return size + rangeBytes(data.Children()[0], start*int(dataType.Len()), rows*int(dataType.Len()))
	case *arrow.StructType:
		for _, member := range data.Children() {
			size += rangeBytes(member, start, rows)
		}
		return size
	}
	offsets := arrow.GetData[int32](data.Buffers()[1].Bytes())
	first, length := int(offsets[start]), int(offsets[start+rows]-offsets[start])
	if len(data.Children()) > 0 {
		length = rangeBytes(data.Children()[0], first, length)
	}
	return size + rows*arrow.Int32SizeBytes + length
}
