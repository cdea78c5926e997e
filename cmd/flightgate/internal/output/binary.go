package output

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/util"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// unfinishedMessage announces an IPC message that never comes. Readers accept
// a stream that merely stops between two messages.
const unfinishedMessage = "\xff\xff\xff\xff\x08\x00\x00\x00"

// A row group is held in memory until it has this many rows or Arrow bytes.
const (
	rowGroupRows  = 128 << 10
	rowGroupBytes = 128 << 20
)

type parquetEncoder struct {
	*pqarrow.FileWriter
	held int64
}

func newParquet(out io.Writer, schema *arrow.Schema) (encoder, error) {
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithMaxRowGroupLength(rowGroupRows))
	arrowProperties := pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())
	for _, field := range schema.Fields() {
		alone := arrow.NewSchema([]arrow.Field{field}, nil)
		if _, err := pqarrow.ToParquet(alone, properties, arrowProperties); err != nil {
			return nil, fmt.Errorf("column %q has type %s, which cannot be written as Parquet; "+
				"cast it to VARCHAR or use --format arrow", field.Name, field.Type)
		}
	}
	file, err := pqarrow.NewFileWriter(schema, out, properties, arrowProperties)
	return &parquetEncoder{FileWriter: file}, err
}

func (p *parquetEncoder) Write(batch arrow.RecordBatch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	if p.held >= rowGroupBytes {
		if err := p.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
		p.held = 0
	}
	p.held += util.TotalRecordSize(batch)
	return p.WriteBuffered(batch)
}
