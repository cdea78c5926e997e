package flight

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/internal/session/transaction"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/stats"
)

// gRPC sends a large batch from the batch's own buffers, some time after SendMsg
// has returned. Such a batch is in flight. It is released once, at the first of:
//
//   - The last Free of its buffers, after they are written or the call is cancelled.
//   - The end of its connection. gRPC frees nothing that is queued then, but
//     reports the end only after its writer has stopped.
//   - The collection of its message. gRPC drops, unfreed, one that it is given
//     just as the call is cancelled.
//
// The end of the call is too early: the writer may still be copying, and would
// send whatever the memory holds next.

// inFlight holds the batches in flight on one connection.
type inFlight struct {
	mu      sync.Mutex
	batches map[uint64]arrow.RecordBatch
	last    uint64
}

func newInFlight() *inFlight { return &inFlight{batches: map[uint64]arrow.RecordBatch{}} }

// add wraps pieces of batch as a message, which the caller must free.
func (f *inFlight) add(batch arrow.RecordBatch, pieces [][]byte) (message mem.BufferSlice, id uint64) {
	batch.Retain()
	f.mu.Lock()
	f.last++
	id = f.last
	f.batches[id] = batch
	f.mu.Unlock()

	shared := &sharedMessage{owner: f, id: id}
	shared.references.Store(int32(len(pieces)))
	shared.cleanup = runtime.AddCleanup(shared, f.release, id)
	message, buffers := make(mem.BufferSlice, len(pieces)), make([]sharedBuffer, len(pieces))
	for i, piece := range pieces {
		buffers[i] = sharedBuffer{piece, shared}
		message[i] = &buffers[i]
	}
	return message, id
}

func (f *inFlight) release(id uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if batch, open := f.batches[id]; open {
		delete(f.batches, id)
		batch.Release()
	}
}

func (f *inFlight) releaseAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, batch := range f.batches {
		batch.Release()
	}
	clear(f.batches)
}

// collectAfter is ample time for gRPC to free a cancelled call's messages.
const collectAfter = 500 * time.Millisecond

// collectSoon runs the garbage collector for a message that gRPC may have dropped.
// An idle server would not do so for minutes.
func (f *inFlight) collectSoon(id uint64) {
	time.AfterFunc(collectAfter, func() {
		f.mu.Lock()
		_, open := f.batches[id]
		f.mu.Unlock()
		if open {
			runtime.GC()
		}
	})
}

// sharedMessage counts the references to all the buffers of one message.
type sharedMessage struct {
	owner      *inFlight
	id         uint64
	references atomic.Int32
	cleanup    runtime.Cleanup
}

type sharedBuffer struct {
	mem.SliceBuffer
	message *sharedMessage
}

func (b *sharedBuffer) Ref() { b.message.references.Add(1) }

func (b *sharedBuffer) Free() {
	if b.message.references.Add(-1) == 0 {
		b.message.cleanup.Stop()
		b.message.owner.release(b.message.id)
	}
}

func (b *sharedBuffer) Slice(start, end int) mem.Buffer {
	b.Ref()
	return &sharedBuffer{b.SliceBuffer[start:end], b.message}
}

// connectionWatcher is the stats.Handler that gives each connection its state,
// and the key to it in the contexts of the connection's calls.
type connectionWatcher struct{}

type connection struct {
	inFlight     *inFlight
	transactions transaction.Connection
}

func connectionOf(ctx context.Context) *connection {
	return ctx.Value(connectionWatcher{}).(*connection)
}

func inFlightOf(ctx context.Context) *inFlight { return connectionOf(ctx).inFlight }

func (connectionWatcher) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	return context.WithValue(ctx, connectionWatcher{}, &connection{inFlight: newInFlight()})
}

func (connectionWatcher) HandleConn(ctx context.Context, event stats.ConnStats) {
	if _, ended := event.(*stats.ConnEnd); ended {
		inFlightOf(ctx).releaseAll()
		connectionOf(ctx).transactions.Close()
	}
}

func (connectionWatcher) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }
func (connectionWatcher) HandleRPC(context.Context, stats.RPCStats)                       {}
