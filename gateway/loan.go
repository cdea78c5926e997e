package gateway

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc/mem"
)

// gRPC frees a message once it has written it, or when the client cancels. It
// does not free what is queued when the connection drops, nor a message that
// arrives just after a cancel. Releasing those when the call ends would be
// wrong: gRPC's writer may still be copying from them, and would send whatever
// the memory holds next. The one sure sign is that gRPC has let go of the
// message, so a batch is released by the last Free or else by the garbage
// collector.

// ledger counts the batches that one stream has lent to gRPC.
type ledger struct {
	open    atomic.Int32
	settled chan struct{}
}

func newLedger() *ledger { return &ledger{settled: make(chan struct{}, 1)} }

// lend wraps pieces of batch as a message, which the caller must free.
func (l *ledger) lend(batch arrow.RecordBatch, pieces [][]byte) mem.BufferSlice {
	batch.Retain()
	l.open.Add(1)
	lent := &loan{repay: sync.OnceFunc(func() {
		batch.Release()
		l.open.Add(-1)
		select {
		case l.settled <- struct{}{}:
		default:
		}
	})}
	lent.references.Store(int32(len(pieces)))
	lent.cleanup = runtime.AddCleanup(lent, func(repay func()) { repay() }, lent.repay)
	message, buffers := make(mem.BufferSlice, len(pieces)), make([]lentBuffer, len(pieces))
	for i, piece := range pieces {
		buffers[i] = lentBuffer{piece, lent}
		message[i] = &buffers[i]
	}
	return message
}

func (l *ledger) isSettled() bool { return l.open.Load() == 0 }

// wait reports whether every batch came back before ctx ended.
func (l *ledger) wait(ctx context.Context) bool {
	for !l.isSettled() {
		select {
		case <-l.settled:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// loan counts the references to all the buffers of one message.
type loan struct {
	references atomic.Int32
	repay      func()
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
		b.loan.repay()
	}
}

func (b *lentBuffer) Slice(start, end int) mem.Buffer {
	b.Ref()
	return &lentBuffer{b.SliceBuffer[start:end], b.loan}
}

const (
	reclaimEvery  = 500 * time.Millisecond
	reclaimRounds = 4
)

// reclaimer runs the garbage collector when ended streams still have batches
// on loan, which an idle server would otherwise not do for minutes.
type reclaimer struct {
	mu         sync.Mutex
	ledgers    []*ledger
	roundsLeft int
	timer      *time.Timer // nil unless a round is due
}

func (r *reclaimer) watch(l *ledger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledgers, r.roundsLeft = append(r.ledgers, l), reclaimRounds
	if r.timer == nil {
		r.timer = time.AfterFunc(reclaimEvery, r.round)
	}
}

func (r *reclaimer) round() {
	if r.outstanding() {
		runtime.GC()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timer = nil
	if r.roundsLeft--; r.roundsLeft > 0 && len(r.ledgers) > 0 {
		r.timer = time.AfterFunc(reclaimEvery, r.round)
	}
}

func (r *reclaimer) outstanding() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledgers = slices.DeleteFunc(r.ledgers, (*ledger).isSettled)
	return len(r.ledgers) > 0
}

// close takes back what is left, once every connection is closed.
func (r *reclaimer) close() {
	for deadline := time.Now().Add(reclaimRounds * reclaimEvery); r.outstanding() && time.Now().Before(deadline); {
		runtime.GC()
		time.Sleep(5 * time.Millisecond)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.roundsLeft = 0; r.timer != nil {
		r.timer.Stop()
	}
}
