package sqldb

import (
	"database/sql/driver"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// batchBytes ends a batch of wide rows early.
const batchBytes = 4 << 20

// Decoder appends one value, never nil, to the builder it was made for.
type Decoder func(value driver.Value) error

// Batches decodes rows as statement.Schema and emits them. It asks decoderFor
// once for each field, and leaves rows open.
func Batches(rows driver.Rows, statement dialect.Statement,
	decoderFor func(field int, builder array.Builder) (Decoder, error), emit func(arrow.RecordBatch) error,
) error {
	b := batcher{statement: statement, emit: emit}
	if got, want := len(rows.Columns()), max(1, statement.Schema.NumFields()); got != want {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the database returned %d columns, not %d; run the query again", got, want)
	}
	for i, field := range statement.Schema.Fields() {
		builder := array.NewBuilder(statement.Allocator, field.Type)
		defer builder.Release()
		decoder, err := decoderFor(i, builder)
		if err != nil {
			return err
		}
		b.builders, b.decoders = append(b.builders, builder), append(b.decoders, decoder)
	}
	if err := each(rows, b.add); err != nil || b.rows == 0 {
		return err
	}
	return b.flush()
}

type batcher struct {
	statement   dialect.Statement
	emit        func(arrow.RecordBatch) error
	builders    []array.Builder
	decoders    []Decoder
	rows, bytes int64
}

func (b *batcher) add(row []driver.Value) error {
	for i, decode := range b.decoders {
		switch value := row[i].(type) {
		case nil:
			b.builders[i].AppendNull()
			continue
		case []byte:
			b.bytes += int64(len(value))
		case string:
			b.bytes += int64(len(value))
		default:
			b.bytes += 8
		}
		if err := decode(row[i]); err != nil {
			return err
		}
	}
	if b.rows++; b.rows < pushdown.BatchRows && b.bytes < batchBytes {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	columns := make([]arrow.Array, len(b.builders))
	for i, builder := range b.builders {
		columns[i] = builder.NewArray()
		defer columns[i].Release()
	}
	batch := array.NewRecordBatch(b.statement.Schema, columns, b.rows)
	b.statement.Counters.Add(pushdown.BytesRead, b.bytes)
	b.rows, b.bytes = 0, 0
	return b.emit(batch)
}
