package text

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// batcher gathers one block's rows into batches.
type batcher struct {
	name string
	// root is a struct with at least the columns of schema.
	root      *column
	schema    *arrow.Schema
	drop      bool
	allocator memory.Allocator
	batches   []arrow.RecordBatch
}

func (b *batcher) endRows(rows int) {
	if b.root.endValues(rows); len(b.root.valid) >= pushdown.BatchRows {
		b.flush()
	}
}

// reject leaves out the row being added, or fails the read.
func (b *batcher) reject(line int, err error) error {
	if !b.drop || errors.As(err, new(unknownKey)) {
		return faultAt(b.name, line, err)
	}
	b.root.truncate(len(b.root.valid))
	return nil
}

func (b *batcher) flush() {
	if len(b.root.valid) == 0 {
		return
	}
	var columns []arrow.Array
	defer func() {
		for _, column := range columns {
			column.Release()
		}
	}()
	for _, field := range b.schema.Fields() {
		data := b.root.byName[foldName(field.Name)].export(b.allocator)
		columns = append(columns, array.MakeFromData(data))
		data.Release()
	}
	b.batches = append(b.batches, array.NewRecordBatch(b.schema, columns, int64(len(b.root.valid))))
	b.root.truncate(0)
}
