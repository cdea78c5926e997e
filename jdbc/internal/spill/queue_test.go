package spill

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func push(q *Queue, n, limit int64) error {
	rows := array.NewRecordBuilder(q.Allocator, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
	defer rows.Release()
	rows.Field(0).(*array.Int64Builder).Append(n)
	batch := rows.NewRecordBatch()
	defer batch.Release()
	return q.Push(batch, limit)
}

func TestBatchesKeepTheirOrderWhereverTheyAreHeld(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	q := Queue{Dir: t.TempDir(), Allocator: allocator}
	defer func() { _ = q.Close() }()
	for n, limit := range []int64{1 << 20, 0, 0, 1 << 20, 0, 1 << 20} {
		before := allocator.CurrentAlloc()
		if err := push(&q, int64(n), limit); err != nil || (allocator.CurrentAlloc() > before) != (limit > 0) {
			t.Fatalf("batch %d: %v, and memory went from %d to %d bytes", n, err, before, allocator.CurrentAlloc())
		}
	}
	if files, _ := os.ReadDir(q.Dir); len(files) > 0 {
		t.Errorf("a crash would leave %s", files[0].Name())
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

func TestBatchThatCannotBeHeldIsAnError(t *testing.T) {
	q := Queue{Dir: filepath.Join(t.TempDir(), "missing"), Allocator: memory.DefaultAllocator}
	if err := push(&q, 1, 0); err == nil || q.Len() != 0 {
		t.Errorf("got %v and %d batches", err, q.Len())
	}
}
