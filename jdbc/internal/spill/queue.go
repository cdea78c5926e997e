package spill

import (
	"bufio"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/util"

	"flightgate/pushdown"
)

// Queue is first in, first out. One goroutine may push while another pops.
type Queue struct {
	// Dir takes the file, and Allocator the batches that are read back from it.
	Dir       string
	Allocator memory.Allocator

	file *os.File
	end  int64

	mu      sync.Mutex
	entries []entry
	memory  int64
}

// entry is a batch in memory, or else its place in the file, where it is an Arrow
// stream of its own.
type entry struct {
	batch arrow.RecordBatch
	size  int64

	schema         *arrow.Schema
	offset, length int64
}

// Len counts the batches.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.entries)
}

// Push borrows a batch. It goes to the file if memory would then hold more than limit bytes.
func (q *Queue) Push(batch arrow.RecordBatch, limit int64) error {
	e := entry{batch: batch, size: util.TotalRecordSize(batch)}
	q.mu.Lock()
	fits := q.memory+e.size <= limit
	q.mu.Unlock()
	if fits {
		batch.Retain()
	} else {
		start := q.end
		if err := q.write(batch); err != nil {
			return err
		}
		e = entry{schema: batch.Schema(), offset: start, length: q.end - start}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.entries, q.memory = append(q.entries, e), q.memory+e.size
	return nil
}

func (q *Queue) write(batch arrow.RecordBatch) (err error) {
	if q.file == nil {
		if q.file, err = os.CreateTemp(q.Dir, "rows-"); err != nil {
			return err
		}
		if err := os.Remove(q.file.Name()); err != nil {
			return err
		}
	}
	buffered := bufio.NewWriterSize(q.file, 64<<10)
	writer := ipc.NewWriter(buffered, ipc.WithSchema(batch.Schema()))
	if err := errors.Join(writer.Write(batch), writer.Close(), buffered.Flush()); err != nil {
		return err
	}
	q.end, err = q.file.Seek(0, io.SeekCurrent)
	return err
}

// Pop returns the oldest batch for the caller to release, or nil if there is none.
func (q *Queue) Pop() (arrow.RecordBatch, error) {
	var e entry
	q.mu.Lock()
	if len(q.entries) > 0 {
		e, q.entries[0] = q.entries[0], entry{}
		q.entries, q.memory = q.entries[1:], q.memory-e.size
	}
	q.mu.Unlock()
	if e.schema == nil {
		return e.batch, nil
	}
	reader, err := ipc.NewReader(io.NewSectionReader(q.file, e.offset, e.length), ipc.WithAllocator(q.Allocator))
	if err == nil {
		defer reader.Release()
		if reader.Next() {
			return array.NewRecordBatch(e.schema, reader.RecordBatch().Columns(), reader.RecordBatch().NumRows()), nil
		}
		err = reader.Err()
	}
	code := pushdown.CodeOf(err) // the allocator's, if the query is out of memory
	if code == pushdown.Internal {
		code = pushdown.DataLoss
	}
	return nil, pushdown.Errorf(code, "cannot read back rows that were set aside: %v", err) // not wrapped: it must not pass for io.EOF
}

// Close drops what is left. Nothing may push or pop meanwhile.
func (q *Queue) Close() error {
	for _, e := range q.entries {
		if e.batch != nil {
			e.batch.Release()
		}
	}
	file := q.file
	if q.entries, q.file = nil, nil; file == nil {
		return nil
	}
	return file.Close()
}
