package kafka

import (
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// builder turns one partition's records into batches.
type builder struct {
	topic     string
	partition int32
	columns   []column
	schema    *arrow.Schema
	allocator memory.Allocator
	held      []interface{ Release() } // for the batch being built, even if the allocator panics
}

func newBuilder(s scan, partition int32, allocator memory.Allocator) *builder {
	return &builder{topic: s.table.name, partition: partition, columns: s.columns, schema: s.Schema(), allocator: allocator}
}

func (b *builder) build(records []record) (_ arrow.RecordBatch, err error) {
	defer func() {
		for _, each := range b.held {
			each.Release()
		}
		b.held = b.held[:0]
	}()
	arrays := make([]arrow.Array, len(b.columns))
	if err := b.jsonFields(records, arrays); err != nil {
		return nil, err
	}
	for i, each := range b.columns {
		switch each.part {
		case keyPart, valuePart:
			arrays[i] = b.blobs(records, each.part)
		case partitionPart:
			arrays[i] = b.partitions(len(records))
		case offsetPart:
			arrays[i] = b.offsets(records)
		case timestampPart:
			arrays[i], err = b.timestamps(records, each.field.Type)
		case headersPart:
			arrays[i], err = b.headers(records, each.field.Type.(*arrow.ListType))
		}
		if err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(b.schema, arrays, int64(len(records))), nil
}

func hold[T interface{ Release() }](b *builder, value T) T {
	b.held = append(b.held, value)
	return value
}

// buffer is zeroed.
func (b *builder) buffer(size int) *memory.Buffer {
	buffer := hold(b, memory.NewResizableBuffer(b.allocator))
	buffer.Resize(size)
	return buffer
}

func (b *builder) array(of arrow.DataType, rows, nulls int, buffers ...*memory.Buffer) arrow.Array {
	return hold(b, array.MakeFromData(hold(b, array.NewData(of, rows, buffers, nil, nulls, 0))))
}

// validity is nil if there are no nulls.
func (b *builder) validity(records []record, nulls int, isValid func(*record) bool) *memory.Buffer {
	if nulls == 0 {
		return nil
	}
	bits := b.buffer(int(bitutil.BytesForBits(int64(len(records)))))
	for i := 0; i < len(records) && nulls < len(records); i++ {
		if isValid(&records[i]) {
			bitutil.SetBit(bits.Bytes(), i)
		}
	}
	return bits
}

func (r *record) blob(which part) []byte {
	if which == keyPart {
		return r.key
	}
	return r.value
}

func (b *builder) blobs(records []record, which part) arrow.Array {
	offsets := b.buffer((len(records) + 1) * arrow.Int32SizeBytes)
	starts, size, nulls := arrow.GetData[int32](offsets.Bytes()), 0, 0
	for i := range records {
		blob := records[i].blob(which)
		if blob == nil {
			nulls++
		}
		size += len(blob)
		starts[i+1] = int32(size)
	}
	data := b.buffer(size)
	if into := data.Bytes(); size > 0 {
		for i := range records {
			copy(into[starts[i]:], records[i].blob(which))
		}
	}
	valid := b.validity(records, nulls, func(r *record) bool { return r.blob(which) != nil })
	return b.array(arrow.BinaryTypes.Binary, len(records), nulls, valid, offsets, data)
}

func (b *builder) partitions(rows int) arrow.Array {
	data := b.buffer(rows * arrow.Int32SizeBytes)
	values := arrow.GetData[int32](data.Bytes())
	for i := range values {
		values[i] = b.partition
	}
	return b.array(arrow.PrimitiveTypes.Int32, rows, 0, nil, data)
}

func (b *builder) offsets(records []record) arrow.Array {
	data := b.buffer(len(records) * arrow.Int64SizeBytes)
	values := arrow.GetData[int64](data.Bytes())
	for i := range records {
		values[i] = records[i].offset
	}
	return b.array(arrow.PrimitiveTypes.Int64, len(records), 0, nil, data)
}

func (b *builder) timestamps(records []record, of arrow.DataType) (arrow.Array, error) {
	data := b.buffer(len(records) * arrow.Int64SizeBytes)
	values, nulls := arrow.GetData[int64](data.Bytes()), 0
	for i := range records {
		switch millis := records[i].millis; {
		case millis == noTimestamp:
			nulls++
		case millis > maxMillis || millis < -maxMillis:
			return nil, b.faultAt(&records[i], pushdown.OutOfRange, "a timestamp of %d milliseconds does not fit TIMESTAMPTZ", millis)
		default:
			values[i] = millis * 1000
		}
	}
	valid := b.validity(records, nulls, func(r *record) bool { return r.millis != noTimestamp })
	return b.array(of, len(records), nulls, valid, data), nil
}

func (b *builder) headers(records []record, of *arrow.ListType) (arrow.Array, error) {
	offsets := b.buffer((len(records) + 1) * arrow.Int32SizeBytes)
	pairs := hold(b, array.NewStructBuilder(b.allocator, of.Elem().(*arrow.StructType)))
	keys, values := pairs.FieldBuilder(0).(*array.StringBuilder), pairs.FieldBuilder(1).(*array.BinaryBuilder)
	starts, count := arrow.GetData[int32](offsets.Bytes()), int32(0)
	for i := range records {
		if in := (cursor{data: records[i].headers}); in.data != nil {
			for range in.number() {
				key, value := in.bytes(), in.bytes()
				if in.failed || !utf8.Valid(key) {
					return nil, b.faultAt(&records[i], pushdown.DataLoss, "a header is cut short, or its key is not UTF-8")
				}
				pairs.Append(true)
				keys.BinaryBuilder.Append(key)
				if count++; value == nil {
					values.AppendNull()
				} else {
					values.Append(value)
				}
			}
		}
		starts[i+1] = count
	}
	children := []arrow.ArrayData{hold(b, pairs.NewArray()).Data()}
	return hold(b, array.MakeFromData(hold(b, array.NewData(of, len(records), []*memory.Buffer{nil, offsets}, children, 0, 0)))), nil
}

func (b *builder) faultAt(r *record, code pushdown.Code, format string, args ...any) error {
	return pushdown.Errorf(code, "%s: "+format, append([]any{place(b.topic, b.partition, r.offset)}, args...)...)
}
