package query

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"flightgate/internal/engine"
	"flightgate/internal/limits"
)

// runningQuery is what the endpoints of one query share while any is read: one
// memory budget and one executor.
type runningQuery struct {
	readers   int
	allocator *budget
	executor  func() (*engine.Executor, error)
	since     time.Time
	stop      func(cause error)

	// lending keeps the executor from being returned while the governor is in it.
	lending  sync.Mutex
	borrowed *engine.Executor

	// These are the governor's. The sizes are the executor's, and share is zero
	// unless it has been given less than a query may have.
	memory, spilled, share atomic.Int64
	stopped                atomic.Bool
}

// join returns the query's shared state, and the function that leaves it. The
// context ends if the query must give way to others.
func (s *Service) join(ctx context.Context, id string, threads engine.Threads) (context.Context, *runningQuery, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	running := s.running[id]
	if running == nil {
		running = &runningQuery{allocator: s.newBudget(), since: time.Now(), stop: cancel}
		if call := limits.CallOf(ctx); call != nil {
			running.stop = call.Stop
		}
		running.executor = sync.OnceValues(func() (_ *engine.Executor, err error) {
			running.lending.Lock()
			defer running.lending.Unlock()
			running.borrowed, err = s.engine.Borrow(threads)
			return running.borrowed, err
		})
		s.running[id] = running
		s.governSoon()
	}
	running.readers++
	return ctx, running, func() {
		cancel(nil)
		s.mu.Lock()
		running.readers--
		last := running.readers == 0
		if last {
			delete(s.running, id)
		}
		s.mu.Unlock()
		if last {
			running.returnExecutor(s.engine)
		}
	}
}

func (r *runningQuery) returnExecutor(to *engine.Engine) {
	r.lending.Lock()
	defer r.lending.Unlock()
	if r.borrowed != nil {
		to.Return(r.borrowed)
		r.borrowed = nil
	}
}

func (s *Service) newBudget() *budget {
	return &budget{Allocator: s.allocator, limit: s.limits.Get().QueryMemory}
}

// nameLimit turns an executor's want of room into the refusal of the limit behind it.
func (r *runningQuery) nameLimit(err error, allowed *limits.Limits) error {
	switch memory, spill := engine.Exhausted(err); {
	case spill:
		return limits.QuerySpill.Refuse("the query needs more than its %s of disk to spill to; make it join, group or sort less", sizeText(allowed.QuerySpill))
	case memory && r.share.Load() > 0:
		return limits.Memory.Refuse("the query needs more than its share, %s, of the %s of memory for all queries; run it again later",
			sizeText(r.share.Load()), sizeText(allowed.Memory))
	case memory:
		return limits.QueryMemory.Refuse("the query needs more than its %s of memory for what cannot spill to disk; make it hold less at once", sizeText(allowed.QueryMemory))
	}
	return nameTooLarge(err, allowed)
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
