package exec

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"flightgate/pushdown"
)

func TestPoolGivesZeroedBuffersOfTheSizeAsked(t *testing.T) {
	var p Pool
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 1<<18).Draw(t, "size")
		buffer := p.Allocate(size)
		if len(buffer) != size || slices.ContainsFunc(buffer, func(b byte) bool { return b != 0 }) {
			t.Fatalf("a buffer of %d bytes has %d, or is not zeroed", size, len(buffer))
		}
		buffer[size-1], buffer[size/2] = 1, 1
		p.Free(buffer)
	})
}

func TestBudgetRefusesWhatExceedsIt(t *testing.T) {
	b := &budget{Allocator: Pool{}, limit: 1000}
	allocate := func(size int) (err error) {
		defer pushdown.Recover(&err)
		b.Free(b.Allocate(size))
		return nil
	}
	if over, within := allocate(1001), allocate(1000); pushdown.CodeOf(over) != pushdown.ResourceExhausted || within != nil {
		t.Errorf("over: %v; within: %v", over, within)
	}
}
