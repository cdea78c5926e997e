package kafka

import (
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/arrays"
	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// builder turns one partition's records into batches.
type builder struct {
	scan
	partition int32
	schema    *arrow.Schema
	allocator memory.Allocator
	// fields is nil unless some columns come from JSON. found is what they held that the schema lacks.
	fields *textvalue.Builder
	parser textvalue.Parser
	found  textvalue.Profile
	held   []interface{ Release() } // for the batch being built, even if the allocator panics
}

func (b *builder) build(records []record) (_ arrow.RecordBatch, err error) {
	defer func() {
		for _, each := range b.held {
			each.Release()
		}
		b.held = b.held[:0]
	}()
	columns := make([]arrow.Array, len(b.columns))
	if b.fields != nil {
		if err := b.jsonFields(records, columns); err != nil {
			return nil, err
		}
	}
	for i, each := range b.columns {
		if each.part != jsonPart {
			if columns[i], err = b.column(each, records); err != nil {
				return nil, err
			}
		}
	}
	return array.NewRecordBatch(b.schema, columns, int64(len(records))), nil
}

func (b *builder) column(c column, records []record) (_ arrow.Array, err error) {
	p := &arrays.Parts{Allocator: b.allocator}
	defer p.Release()
	p.AddValidity(validity(records, c.part))
	switch c.part {
	case keyPart, valuePart:
		addBlobs(p, records, c.part)
	case partitionPart:
		values := arrow.GetData[int32](p.Overwrite(len(records) * arrow.Int32SizeBytes))
		for i := range values {
			values[i] = b.partition
		}
	case offsetPart:
		values := arrow.GetData[int64](p.Overwrite(len(records) * arrow.Int64SizeBytes))
		for i := range values {
			values[i] = records[i].offset
		}
	case timestampPart:
		err = b.addTimestamps(p, records)
	case headersPart:
		err = b.addHeaders(p, records, c.field.Type.(*arrow.ListType))
	}
	if err != nil {
		return nil, err
	}
	return hold(b, array.MakeFromData(hold(b, p.Finish(c.field.Type, len(records))))), nil
}

// validity is nil for the parts that every record has.
func validity(records []record, which part) (valid []byte) {
	if which != keyPart && which != valuePart && which != timestampPart {
		return nil
	}
	valid = make([]byte, len(records))
	for i := range records {
		if r := &records[i]; which == timestampPart && r.millis != noTimestamp || which != timestampPart && r.blob(which) != nil {
			valid[i] = 1
		}
	}
	return valid
}

func addBlobs(p *arrays.Parts, records []record, which part) {
	starts := arrow.GetData[int32](p.Allocate((len(records) + 1) * arrow.Int32SizeBytes))
	for i := range records {
		starts[i+1] = starts[i] + int32(len(records[i].blob(which)))
	}
	data := p.Overwrite(int(starts[len(records)]))
	for i := range records {
		copy(data[starts[i]:], records[i].blob(which))
	}
}

func (b *builder) addTimestamps(p *arrays.Parts, records []record) error {
	values := arrow.GetData[int64](p.Overwrite(len(records) * arrow.Int64SizeBytes))
	for i := range records {
		millis := records[i].millis
		if values[i] = millis * 1000; millis > maxMillis || millis < -maxMillis {
			return b.faultAt(&records[i], pushdown.OutOfRange, "a timestamp of %d milliseconds does not fit TIMESTAMPTZ", millis)
		}
	}
	return nil
}

func hold[T interface{ Release() }](b *builder, value T) T {
	b.held = append(b.held, value)
	return value
}

func (r *record) blob(which part) []byte {
	if which == keyPart {
		return r.key
	}
	return r.value
}

func (b *builder) addHeaders(p *arrays.Parts, records []record, of *arrow.ListType) error {
	pairs := hold(b, array.NewStructBuilder(b.allocator, of.Elem().(*arrow.StructType)))
	keys, values := pairs.FieldBuilder(0).(*array.StringBuilder), pairs.FieldBuilder(1).(*array.BinaryBuilder)
	starts, count := arrow.GetData[int32](p.Allocate((len(records)+1)*arrow.Int32SizeBytes)), int32(0)
	for i := range records {
		if in := (cursor{data: records[i].headers}); in.data != nil {
			for range in.number() {
				key, value := in.bytes(), in.bytes()
				if in.failed || !utf8.Valid(key) {
					return b.faultAt(&records[i], pushdown.DataLoss, "a header is cut short, or its key is not UTF-8")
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
	p.Children = append(p.Children, hold(b, pairs.NewArray()).Data())
	p.Children[0].Retain()
	return nil
}

func (b *builder) faultAt(r *record, code pushdown.Code, format string, args ...any) error {
	return pushdown.Errorf(code, "%s: "+format, append([]any{place(b.table.name, b.partition, r.offset)}, args...)...)
}
