package parallel

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"flightgate/pushdown"
)

// Each calls work for each number below count. Of several errors it returns
// that of the lowest number, so that the error does not depend on timing.
func Each(ctx context.Context, workers, count int, work func(i int) error) error {
	errs := make([]error, count)
	group, going := errgroup.WithContext(ctx)
	// Workers take items in turn, since an item may cost less than a goroutine.
	var next atomic.Int64
	worker := func() error {
		for going.Err() == nil {
			i := int(next.Add(1)) - 1
			if i >= count {
				break
			}
			if _, errs[i] = pushdown.Recovering(func() (any, error) { return nil, work(i) }); errs[i] != nil {
				return errs[i]
			}
		}
		return nil
	}
	if workers = min(workers, count); workers > 1 {
		for range workers {
			group.Go(worker)
		}
	} else {
		_ = worker() // its error is in errs
	}
	_ = group.Wait()
	return cmp.Or(cmp.Or(errs...), ctx.Err())
}

// Map is [Each] over a slice, and returns the results in its order.
func Map[T, R any](ctx context.Context, workers int, items []T, work func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	err := Each(ctx, workers, len(items), func(i int) (err error) {
		results[i], err = work(items[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// Sleep returns the cause if ctx ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
