package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// batchBytes ends a batch of wide rows early.
const batchBytes = 4 << 20

// Decoder appends one value, never nil, to the builder it was made for, or reports
// that it is not of that type.
type Decoder func(value driver.Value) bool

// Batches decodes rows as statement.Schema and emits them. It asks decoderFor once
// for each field, and mismatch for the error when a value is refused. It leaves rows open.
func Batches(rows driver.Rows, statement dialect.Statement, decoderFor func(field int, builder array.Builder) Decoder,
	mismatch func(field arrow.Field, column *dialect.Column, value driver.Value) error, emit func(arrow.RecordBatch) error,
) error {
	if got, want := len(rows.Columns()), max(1, statement.Schema.NumFields()); got != want {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the database returned %d columns, not %d; run the query again", got, want)
	}
	record := array.NewRecordBuilder(statement.Allocator, statement.Schema)
	defer record.Release()
	decoders := make([]Decoder, len(record.Fields()))
	for i, builder := range record.Fields() {
		decoders[i] = decoderFor(i, builder)
	}
	var count, bytes int64
	flush := func() error {
		built := record.NewRecordBatch() // which without columns has no rows
		defer built.Release()
		batch := array.NewRecordBatch(statement.Schema, built.Columns(), count)
		statement.Counters.Add(pushdown.BytesRead, bytes)
		count, bytes = 0, 0
		return emit(batch)
	}
	if err := Each(rows, func(row []driver.Value) error {
		for i, decode := range decoders {
			if bytes += sizeOf(row[i]); row[i] == nil {
				record.Field(i).AppendNull()
			} else if !decode(row[i]) {
				return mismatch(statement.Schema.Field(i), statement.Columns[i], row[i])
			}
		}
		if count++; count < pushdown.BatchRows && bytes < batchBytes {
			return nil
		}
		return flush()
	}); err != nil || count == 0 {
		return err
	}
	return flush()
}

func sizeOf(value driver.Value) int64 {
	switch value := value.(type) {
	case nil:
		return 0
	case []byte:
		return int64(len(value))
	case string:
		return int64(len(value))
	}
	return 8
}

// Each calls visit with every row, which is valid only during the call. It
// leaves rows open. The driver must return an error from Next, and not io.EOF, if
// the result is cut short.
func Each(rows driver.Rows, visit func(row []driver.Value) error) error {
	row := make([]driver.Value, len(rows.Columns()))
	for {
		if err := rows.Next(row); err == io.EOF { //nolint:errorlint // a wrapped EOF is a lost connection
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}

// Texts returns a small result as text, with NULL as the empty string.
func Texts(ctx context.Context, conn driver.Conn, sql string) ([][]string, error) {
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, sql, nil)
	if err != nil {
		return nil, err
	}
	return TextsOf(rows)
}

// TextsOf is Texts for a statement already started, and closes it.
func TextsOf(rows driver.Rows) ([][]string, error) {
	var result [][]string
	err := Each(rows, func(row []driver.Value) error {
		texts := make([]string, len(row))
		for i, value := range row {
			if data, ok := value.([]byte); ok {
				texts[i] = string(data)
			} else if value != nil {
				texts[i] = fmt.Sprint(value)
			}
		}
		result = append(result, texts)
		return nil
	})
	return result, errors.Join(err, rows.Close())
}
