package spill

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/util"

	"flightgate/internal/room"
	"flightgate/pushdown"
)

// Queue is first in, first out. One goroutine may push while another pops.
type Queue struct {
	share *room.Share
	file  *room.File
	// allocator takes the batches that are read back from the file.
	allocator memory.Allocator

	mu      sync.Mutex
	entries []entry
	memory  int64
}

// entry is a batch in memory, or else its place in the file, where it is an Arrow
// stream of its own.
type entry struct {
	batch arrow.RecordBatch
	// taken is as much of size as the share has given.
	size, taken int64

	schema         *arrow.Schema
	offset, length int64
}

// New returns a queue that draws on ctx's share of the server's room.
func New(ctx context.Context, allocator memory.Allocator) *Queue {
	share := room.Of(ctx)
	return &Queue{share: share, file: share.NewFile(), allocator: allocator}
}

// Len counts the batches.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.entries)
}

// Keep borrows a batch that stays in memory, as one that is about to be popped.
func (q *Queue) Keep(batch arrow.RecordBatch) {
	batch.Retain()
	q.add(entry{batch: batch, size: util.TotalRecordSize(batch)})
}

// Push borrows a batch. It goes to the file if memory would then hold more than limit bytes,
// or the server has none to spare.
func (q *Queue) Push(batch arrow.RecordBatch, limit int64) error {
	size := util.TotalRecordSize(batch)
	q.mu.Lock()
	fits := q.memory+size <= limit
	q.mu.Unlock()
	if fits && q.share.Take(size) {
		batch.Retain()
		q.add(entry{batch: batch, size: size, taken: size})
		return nil
	}
	start, buffered := q.file.Size(), bufio.NewWriterSize(q.file, 64<<10)
	writer := ipc.NewWriter(buffered, ipc.WithSchema(batch.Schema()))
	err := errors.Join(writer.Write(batch), writer.Close())
	if err = cmp.Or(buffered.Flush(), err); err == nil { // the first has the file's own error
		q.add(entry{schema: batch.Schema(), offset: start, length: q.file.Size() - start})
	}
	return err
}

func (q *Queue) add(e entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.entries, q.memory = append(q.entries, e), q.memory+e.size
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
		q.share.Add(-e.taken)
		return e.batch, nil
	}
	defer q.file.Free(e.offset, e.length)
	reader, err := ipc.NewReader(io.NewSectionReader(q.file, e.offset, e.length), ipc.WithAllocator(q.allocator))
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
func (q *Queue) Close() {
	for _, e := range q.entries {
		if e.batch != nil {
			e.batch.Release()
			q.share.Add(-e.taken)
		}
	}
	q.entries, q.memory = nil, 0
	q.file.Close()
}
