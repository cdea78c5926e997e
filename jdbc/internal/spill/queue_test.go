package spill

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/limits"
	"flightgate/internal/room"
	"flightgate/pushdown"
)

func push(q *Queue, n, limit int64) error {
	rows := array.NewRecordBuilder(q.allocator, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
	defer rows.Release()
	rows.Field(0).(*array.Int64Builder).Append(n)
	batch := rows.NewRecordBatch()
	defer batch.Release()
	return q.Push(batch, limit)
}

func TestBatchesKeepTheirOrderWhereverTheyAreHeld(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	q := New(t.Context(), allocator)
	defer q.Close()
	for n, limit := range []int64{1 << 20, 0, 0, 1 << 20, 0, 1 << 20} {
		before := allocator.CurrentAlloc()
		if err := push(q, int64(n), limit); err != nil || (allocator.CurrentAlloc() > before) != (limit > 0) {
			t.Fatalf("batch %d: %v, and memory went from %d to %d bytes", n, err, before, allocator.CurrentAlloc())
		}
	}
	for n := range int64(5) { // and Close frees the last
		batch, err := q.Pop()
		if err != nil {
			t.Fatal(err)
		}
		if got := batch.Column(0).(*array.Int64).Value(0); got != n {
			t.Errorf("got batch %d in place of %d", got, n)
		}
		batch.Release()
	}
}

func TestWithoutRoomInMemoryOrOnDiskAPushFails(t *testing.T) {
	pool := room.NewPool(limits.NewLive(limits.Limits{}), filepath.Join(t.TempDir(), "missing"))
	ctx, end := pool.Lend(context.Background(), room.Account{Memory: new(atomic.Int64)})
	defer end()
	room.Of(ctx).Add(1 << 50)
	q := New(ctx, memory.DefaultAllocator)
	if err := push(q, 1, 1<<20); pushdown.CodeOf(err) != pushdown.ResourceExhausted || q.Len() != 0 {
		t.Errorf("got %v and %d batches", err, q.Len())
	}
}
