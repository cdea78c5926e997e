package fileformat

import (
	"context"
	"sync"
	"time"

	"flightgate/pushdown"
)

// loadShare stretches the period by this many times a load's own duration, so
// that listing a huge table takes a bounded share of a core.
const loadShare = 4

// longestVouched is how long a value may go without a load, however unchanged it
// is said to be.
const longestVouched = time.Minute

// refreshed is a value that is loaded again as it ages. Past half its period a
// lookup starts the load without waiting for it, so a value in steady use never
// delays a query. Failures are not kept.
type refreshed[T any] struct {
	background *background
	period     time.Duration
	load       func(context.Context) (T, error)
	// unchanged, if set, may vouch that a load would give the same. It is never
	// called during one.
	unchanged func(T) bool

	mu        sync.Mutex
	last      loaded[T]
	expiredAt time.Time
	vouchedAt time.Time
	loading   chan struct{} // closed when the load in progress ends
}

type loaded[T any] struct {
	value          T
	err            error
	started, ended time.Time
}

func newRefreshed[T any](b *background, period time.Duration, load func(context.Context) (T, error)) *refreshed[T] {
	return &refreshed[T]{background: b, period: period, load: load}
}

func (r *refreshed[T]) get(ctx context.Context) (none T, err error) {
	asked := time.Now()
	for {
		last, wait := r.poll(asked)
		if wait == nil {
			return last.value, last.err
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// poll returns a result fit for a caller who asked then, or what to wait for.
func (r *refreshed[T]) poll(asked time.Time) (loaded[T], <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.last.started.Before(asked) {
		return r.last, nil
	}
	age, life := min(asked.Sub(r.last.ended), asked.Sub(r.vouchedAt)), r.period+loadShare*r.last.took()
	sound := r.period > 0 && r.last.err == nil && r.last.started.After(r.expiredAt)
	if sound && age > life/2 && r.loading == nil && r.unchanged != nil && r.unchanged(r.last.value) {
		age, r.vouchedAt = 0, asked
	}
	usable := sound && age < life
	if r.loading == nil && (!usable || age > life/2 || asked.Sub(r.last.ended) > max(life, longestVouched)) {
		if err := r.background.start(r.reload); err != nil {
			return loaded[T]{err: err}, nil
		}
		r.loading = make(chan struct{})
	}
	if usable {
		return r.last, nil
	}
	return loaded[T]{}, r.loading
}

func (l loaded[T]) took() time.Duration { return l.ended.Sub(l.started) }

func (r *refreshed[T]) reload(ctx context.Context) {
	result := loaded[T]{started: time.Now()}
	result.value, result.err = pushdown.Recovering(func() (T, error) { return r.load(ctx) })
	result.ended = time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.loading)
	r.last, r.loading = result, nil
}

// cached returns the last value, however old.
func (r *refreshed[T]) cached() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.last.value
}

// expire makes the next lookup wait for a load that starts after now.
func (r *refreshed[T]) expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expiredAt = time.Now()
}

// expireIfCheap expires a value that loads too quickly for anyone to notice.
func (r *refreshed[T]) expireIfCheap() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	cheap := r.last.took() < 50*time.Millisecond
	if cheap {
		r.expiredAt = time.Now()
	}
	return cheap
}
