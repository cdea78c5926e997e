package shared

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestBlocksStayApartAndReachThePeer(t *testing.T) {
	server, err := New()
	if err != nil {
		t.Fatal(err)
	}
	worker, err := Join(server.File())
	if err != nil {
		t.Fatal(err)
	}
	heap := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer heap.AssertSize(t, 0)
	allocator, random := server.Allocator(heap), rand.New(rand.NewPCG(1, 2))
	var blocks [][]byte
	filled := func(b []byte, with byte) bool { return bytes.Count(b, []byte{with}) == len(b) }
	for i := range 250 {
		size := 1 + random.IntN(1<<random.IntN(23))
		b := allocator.Reallocate(size, allocator.Allocate(1+size/2))
		if !filled(b, 0) {
			t.Fatalf("block %d is not zeroed", i)
		}
		copy(b, bytes.Repeat([]byte{byte(1 + i)}, size))
		if blocks = append(blocks, b); i%3 == 0 {
			at := random.IntN(len(blocks))
			allocator.Free(blocks[at])
			blocks = slices.Delete(blocks, at, at+1)
		}
	}
	if heap.CurrentAlloc() == 0 || server.Resident() == 0 {
		t.Errorf("%d bytes on the heap and %d shared; want some of each", heap.CurrentAlloc(), server.Resident())
	}
	server.Close()
	for _, b := range blocks {
		if at, inside := server.Offset(b); b[0] == 0 || !filled(b, b[0]) || inside && !bytes.Equal(b, worker.Peers()[at:at+len(b)]) {
			t.Fatalf("a block of %d bytes was overwritten, or the peer sees another", len(b))
		}
		allocator.Free(b)
	}
	if left := server.Resident(); left != 0 {
		t.Errorf("%d bytes stay after the last block", left)
	}
}
