package exec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"pgregory.net/rapid"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// numbers reads part*100, part*100+1 and so on, a batch each, and may then fail.
type numbers struct {
	allocator memory.Allocator
	next, end int
	then      error
	open      *atomic.Int32
}

func (n *numbers) Next() (arrow.RecordBatch, error) {
	if n.next == n.end {
		return nil, n.then
	}
	n.next++
	batch, _, err := array.RecordFromJSON(n.allocator, arrow.NewSchema([]arrow.Field{pushdown.Type{Kind: pushdown.BigInt}.Field("n")}, nil),
		strings.NewReader(fmt.Sprintf(`[{"n": %d}]`, n.next-1)))
	return batch, err
}

func (n *numbers) Close() error {
	n.open.Add(-1)
	return nil
}

func TestReadInOrderGivesEveryRowOrAnError(t *testing.T) {
	broken := errors.New("broken")
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(0, 5), 0, 12).Draw(t, "sizes")
		failing := rapid.IntRange(0, 2*len(sizes)).Draw(t, "failing")
		workers := make(chan struct{}, rapid.IntRange(0, 4).Draw(t, "workers"))
		allocator := memory.NewCheckedAllocator(Pool{})
		var open atomic.Int32
		input := numberInputs{open: func(part int) pushdown.Reader {
			open.Add(1)
			reader := &numbers{allocator, part * 100, part*100 + sizes[part], io.EOF, &open}
			if part == failing {
				reader.then = broken
			}
			return reader
		}}
		var got, want []int64
		err := readInOrder(context.Background(), workers, input, len(sizes), true, func(batch arrow.RecordBatch) error {
			got = append(got, batch.Column(0).(*array.Int64).Value(0))
			return nil
		})
		for part, size := range sizes[:min(len(sizes), failing+1)] {
			for i := range size {
				want = append(want, int64(part*100+i))
			}
		}
		if !slices.Equal(got, want) || errors.Is(err, broken) != (failing < len(sizes)) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
		if open.Load() != 0 || len(workers) != 0 || allocator.CurrentAlloc() != 0 {
			t.Fatalf("left %d readers, %d workers, %d bytes", open.Load(), len(workers), allocator.CurrentAlloc())
		}
	})
}

type numberInputs struct {
	engine.Inputs
	open func(part int) pushdown.Reader
}

func (n numberInputs) Open(_ context.Context, _, part int) (pushdown.Reader, error) {
	return n.open(part), nil
}
