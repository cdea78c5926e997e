package text

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/format"
	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// batcher gathers one block's rows into batches.
type batcher struct {
	name string
	// root has at least the columns that are named.
	root      *textvalue.Builder
	columns   []string
	drop      bool
	allocator memory.Allocator
	batches   []arrow.RecordBatch
}

func (b *batcher) endRows(rows int) {
	if b.root.EndRows(rows); b.root.Rows() >= pushdown.BatchRows {
		b.flush()
	}
}

// reject leaves out the row being added, or fails the read.
func (b *batcher) reject(line int, err error) error {
	if !b.drop || errors.As(err, new(*textvalue.Outgrown)) || errors.Is(err, textvalue.ErrTooManyColumns) {
		return b.fault(line, err)
	}
	b.root.DropRow()
	return nil
}

func (b *batcher) fault(line int, err error) error {
	if errors.As(err, new(*textvalue.Outgrown)) {
		return format.Unsampled{Cause: faultAt(b.name, line, err)}
	}
	return faultAt(b.name, line, err)
}

func (b *batcher) flush() {
	if b.root.Rows() == 0 {
		return
	}
	data := b.root.Export(b.allocator)
	defer data.Release()
	all, fields, columns := data.DataType().(*arrow.StructType), make([]arrow.Field, len(b.columns)), make([]arrow.Array, len(b.columns))
	for i, name := range b.columns {
		at, _ := all.FieldIdx(name)
		fields[i], columns[i] = all.Field(at), array.MakeFromData(data.Children()[at])
		defer columns[i].Release()
	}
	b.batches = append(b.batches, array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(data.Len())))
	b.root.Reset()
}
