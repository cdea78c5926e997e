package decode

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// A batch of wide rows ends early, once its text and lists reach this size.
const batchBytes = 4 << 20

// Builder gathers rows into batches.
type Builder struct {
	schema   *arrow.Schema
	columns  []column
	rows     int
	capacity int
	bytes    int
	// first is the capacity with which a batch starts.
	first int
}

// NewBuilder returns a builder for rows whose columns have the types oids. Columns
// beyond the schema's are ignored. A type that does not fit its field is a
// FailedPrecondition error. WireTypes maps the domains and enums within rows to the types
// whose binary form they have.
func NewBuilder(schema *arrow.Schema, oids []uint32, wireTypes map[uint32]uint32, allocator memory.Allocator) (*Builder, error) {
	b := &Builder{schema: schema, columns: make([]column, schema.NumFields()), first: 16}
	if len(oids) < len(b.columns) {
		return nil, pushdown.Errorf(pushdown.Internal, "PostgreSQL sent %d columns in place of %d", len(oids), len(b.columns))
	}
	for i := range b.columns {
		c := &b.columns[i]
		c.init(schema.Field(i), wireTypes, allocator)
		if err := c.expect(oids[i]); err != nil {
			return nil, b.blame(i, err)
		}
	}
	return b, nil
}

func (b *Builder) blame(column int, err error) error {
	if value, ok := errors.AsType[unfit](err); ok {
		return dialect.Unfit(b.schema.Field(column), string(value))
	}
	return pushdown.Errorf(pushdown.CodeOf(err), "column %s: %w", pushdown.QuoteName(b.schema.Field(column).Name), err)
}

// Append adds a row, in which nil is NULL. After an error, only Release may
// be called.
func (b *Builder) Append(values [][]byte) error {
	if b.rows == b.capacity {
		b.capacity = max(b.first, min(8*b.capacity, pushdown.BatchRows), b.rows+1)
		for i := range b.columns {
			b.columns[i].reserve(b.capacity)
		}
	}
	if len(values) < len(b.columns) {
		return errMalformed
	}
	for i := range b.columns {
		b.bytes += len(values[i])
		if err := b.columns[i].append(values[i]); err != nil {
			return b.blame(i, err)
		}
	}
	b.rows++
	return nil
}

// Rows counts the rows since the last batch.
func (b *Builder) Rows() int { return b.rows }

// Full reports whether it is time for [Builder.Batch].
func (b *Builder) Full() bool { return b.rows >= pushdown.BatchRows || b.bytes >= batchBytes }

// Batch returns the rows so far, of which there is at least one, and starts anew.
func (b *Builder) Batch() arrow.RecordBatch {
	arrays := make([]arrow.Array, len(b.columns))
	for i := range b.columns {
		data := b.columns[i].finish()
		arrays[i] = array.MakeFromData(data)
		defer arrays[i].Release()
		data.Release()
	}
	batch := array.NewRecordBatch(b.schema, arrays, int64(b.rows))
	b.first, b.rows, b.capacity, b.bytes = b.capacity, 0, 0, 0
	return batch
}

// Release frees the rows that no batch has taken.
func (b *Builder) Release() {
	for i := range b.columns {
		b.columns[i].release()
	}
}
