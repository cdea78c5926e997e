package source

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// spill holds batches in a file without a name, so that a crash leaves nothing
// behind. One goroutine writes while another reads what was written before.
type spill struct {
	dir       string
	schema    *arrow.Schema
	allocator memory.Allocator
	file      *os.File
	end       int64
}

// extent locates one batch, which is an Arrow stream of its own.
type extent struct{ offset, length int64 }

func (s *spill) write(batch arrow.RecordBatch) (extent, error) {
	start := s.end
	if err := s.append(batch); err != nil {
		return extent{}, pushdown.Errorf(pushdown.ResourceExhausted,
			"cannot set rows aside to free a connection: %w; free some disk space or raise max_connections", err)
	}
	return extent{start, s.end - start}, nil
}

func (s *spill) append(batch arrow.RecordBatch) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "rows-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	buffered := bufio.NewWriterSize(s.file, 64<<10)
	writer := ipc.NewWriter(buffered, ipc.WithSchema(batch.Schema()))
	if err := errors.Join(writer.Write(batch), writer.Close(), buffered.Flush()); err != nil {
		return err
	}
	s.end, err = s.file.Seek(0, io.SeekCurrent)
	return err
}

func (s *spill) read(place extent) (arrow.RecordBatch, error) {
	reader, err := ipc.NewReader(io.NewSectionReader(s.file, place.offset, place.length), ipc.WithAllocator(s.allocator))
	if err == nil {
		defer reader.Release()
		if reader.Next() {
			batch := reader.RecordBatch()
			return array.NewRecordBatch(s.schema, batch.Columns(), batch.NumRows()), nil
		}
		err = reader.Err()
	}
	code := pushdown.CodeOf(err) // the allocator's, if the query is out of memory
	if code == pushdown.Internal {
		code = pushdown.DataLoss
	}
	return nil, pushdown.Errorf(code, "cannot read back rows that were set aside: %v", err) // not wrapped: it must not pass for io.EOF
}

func (s *spill) close() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
