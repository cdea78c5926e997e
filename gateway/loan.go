package gateway

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/stats"
)

// A batch lent to gRPC is released once, at the first of:
//
//   - The last Free of its buffers, after they are written or the call is cancelled.
//   - The end of its connection. gRPC frees nothing that is queued then, but
//     reports the end only after its writer has stopped.
//   - The collection of its message. gRPC drops, unfreed, one that it is given
//     just as the call is cancelled.
//
// The end of the call is too early: the writer may still be copying, and would
// send whatever the memory holds next.

// ledger holds the batches on loan to one connection.
type ledger struct {
	mu      sync.Mutex
	batches map[uint64]arrow.RecordBatch
	last    uint64
}

func newLedger() *ledger { return &ledger{batches: map[uint64]arrow.RecordBatch{}} }

// lend wraps pieces of batch as a message, which the caller must free.
func (l *ledger) lend(batch arrow.RecordBatch, pieces [][]byte) (message mem.BufferSlice, id uint64) {
	batch.Retain()
	l.mu.Lock()
	l.last++
	id = l.last
	l.batches[id] = batch
	l.mu.Unlock()

	lent := &loan{ledger: l, id: id}
	lent.references.Store(int32(len(pieces)))
	lent.cleanup = runtime.AddCleanup(lent, l.release, id)
	message, buffers := make(mem.BufferSlice, len(pieces)), make([]lentBuffer, len(pieces))
	for i, piece := range pieces {
		buffers[i] = lentBuffer{piece, lent}
		message[i] = &buffers[i]
	}
	return message, id
}

func (l *ledger) release(id uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if batch, open := l.batches[id]; open {
		delete(l.batches, id)
		batch.Release()
	}
}

func (l *ledger) releaseAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, batch := range l.batches {
		batch.Release()
	}
	clear(l.batches)
}

// chaseAfter is ample time for gRPC to free a cancelled call's messages.
const chaseAfter = 500 * time.Millisecond

// chase collects a message that gRPC may have dropped. An idle server would
// not do so for minutes.
func (l *ledger) chase(id uint64) {
	time.AfterFunc(chaseAfter, func() {
		l.mu.Lock()
		_, open := l.batches[id]
		l.mu.Unlock()
		if open {
			runtime.GC()
		}
	})
}

// loan counts the references to all the buffers of one message.
type loan struct {
	ledger     *ledger
	id         uint64
	references atomic.Int32
	cleanup    runtime.Cleanup
}

type lentBuffer struct {
	mem.SliceBuffer
	loan *loan
}

func (b *lentBuffer) Ref() { b.loan.references.Add(1) }

func (b *lentBuffer) Free() {
	if b.loan.references.Add(-1) == 0 {
		b.loan.cleanup.Stop()
		b.loan.ledger.release(b.loan.id)
	}
}

func (b *lentBuffer) Slice(start, end int) mem.Buffer {
	b.Ref()
	return &lentBuffer{b.SliceBuffer[start:end], b.loan}
}

// ledgerKeeper is the stats.Handler that gives each connection a ledger, and
// the key to it in the contexts of the connection's calls.
type ledgerKeeper struct{}

func ledgerOf(ctx context.Context) *ledger { return ctx.Value(ledgerKeeper{}).(*ledger) }

func (ledgerKeeper) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	return context.WithValue(ctx, ledgerKeeper{}, newLedger())
}

func (ledgerKeeper) HandleConn(ctx context.Context, event stats.ConnStats) {
	if _, ended := event.(*stats.ConnEnd); ended {
		ledgerOf(ctx).releaseAll()
	}
}

func (ledgerKeeper) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }
func (ledgerKeeper) HandleRPC(context.Context, stats.RPCStats)                       {}
