package fileformat

import (
	"context"
	"sync"
	"sync/atomic"

	"flightgate/pushdown"
)

// ioWorkers is how many listings or footers one step reads at a time.
const ioWorkers = 8

// background runs work that several queries share, so that no query's cancel
// ends it and none of it outlives the source.
type background struct {
	mu      sync.Mutex
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newBackground() *background {
	ctx, cancel := context.WithCancel(context.Background())
	return &background{ctx: ctx, cancel: cancel}
}

func (b *background) start(work func(context.Context)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return pushdown.Errorf(pushdown.Unavailable, "the source is closed")
	}
	b.running.Go(func() { work(b.ctx) })
	return nil
}

func (b *background) close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.running.Wait()
}

// inParallel maps items in order. After a failure it starts no more of them,
// and returns the error of the earliest that failed.
func inParallel[T, R any](ctx context.Context, items []T, work func(T) (R, error)) ([]R, error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var next atomic.Int64
	var failed atomic.Bool
	worker := func() {
		for !failed.Load() && ctx.Err() == nil {
			i := int(next.Add(1)) - 1
			if i >= len(items) {
				return
			}
			if results[i], errs[i] = pushdown.Recovering(func() (R, error) { return work(items[i]) }); errs[i] != nil {
				failed.Store(true)
			}
		}
	}
	var workers sync.WaitGroup
	for range min(workersFor(ctx), len(items)) - 1 {
		workers.Go(worker)
	}
	worker()
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, ctx.Err()
}
