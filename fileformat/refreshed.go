package fileformat

import (
	"context"
	"sync"
	"time"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// loadShare stretches the period by this many times a load's own duration, so
// that listing a huge table takes a bounded share of a core.
const loadShare = 4

// fullLoadPeriod is how long a local value may go without a load that reads every
// folder, however unchanged they are said to be.
const fullLoadPeriod = time.Minute

// refreshed is a value that is loaded from listings. A local one is given out only
// if the read set of its load is unchanged. A remote one is trusted for a period;
// past half of that a lookup starts the load without waiting for it, so a value in
// steady use never delays a query. Failures are not kept.
type refreshed[T any] struct {
	background *background
	period     time.Duration
	load       func(context.Context) (T, error)
	local      bool
	matters    func(name string) bool // as in [storage.ReadSetOptions]
	// provisional, if set, picks values that time alone can outdate.
	provisional func(T) bool

	mu          sync.Mutex
	last        loaded[T]
	expiredAt   time.Time
	validatedAt time.Time     // when all of last was found unchanged
	loading     chan struct{} // closed when the load in progress ends
}

type loaded[T any] struct {
	value          T
	err            error
	started, ended time.Time
	reads          *storage.ReadSet
	readAt         time.Time // when a load last read every folder
	watched        bool
}

// scope returns the paths that matter to one lookup, or false for all. The others
// are looked at once in a period.
type scope[T any] func(T, *storage.ReadSet) (paths []string, partial bool)

func newRefreshed[T any](b *background, period time.Duration, load func(context.Context) (T, error)) *refreshed[T] {
	return &refreshed[T]{background: b, period: period, load: load}
}

func (r *refreshed[T]) get(ctx context.Context) (T, error) { return r.within(ctx, nil) }

func (r *refreshed[T]) within(ctx context.Context, only scope[T]) (none T, err error) {
	asked := time.Now()
	for {
		r.mu.Lock()
		last, reusable, validatedAt := r.last, r.reusable(), r.validatedAt
		r.mu.Unlock()
		if !last.started.Before(asked) {
			return last.value, last.err
		}
		var usable, due bool
		if reusable {
			usable, due = r.freshness(last, asked, validatedAt, only)
		}
		if usable && !due {
			return last.value, nil
		}
		done, err := r.loadAfter(last)
		if usable || err != nil {
			return last.value, err
		}
		select {
		case <-done:
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

func (r *refreshed[T]) reusable() bool {
	return r.period > 0 && r.last.err == nil && r.last.started.After(r.expiredAt)
}

// freshness says whether a value will do for a caller who asked then, and whether a load is due.
func (r *refreshed[T]) freshness(last loaded[T], asked, validatedAt time.Time, only scope[T]) (usable, due bool) {
	age, life := asked.Sub(last.ended), r.period+loadShare*last.took()
	switch {
	case !r.local:
		return age < life, age > life/2
	case r.provisional != nil && r.provisional(last.value):
		return age < life && last.reads.Unchanged(), age > life/2
	}
	due = asked.Sub(last.readAt) > max(life, fullLoadPeriod) || !last.watched && last.reads.WorthWatching() && age > life/2
	if age = min(age, asked.Sub(validatedAt)); only != nil && age < life {
		if paths, partial := only(last.value, last.reads); partial {
			return last.reads.UnchangedIn(paths), due || age > life/2
		}
	}
	return r.validate(last, asked), due
}

func (r *refreshed[T]) validate(last loaded[T], asked time.Time) bool {
	unchanged := last.reads.Unchanged()
	if unchanged {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.validatedAt = asked
	}
	return unchanged
}

// loadAfter sees to it that a load follows the given one, and returns what to wait for.
func (r *refreshed[T]) loadAfter(last loaded[T]) (<-chan struct{}, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.last.started.Equal(last.started) {
		done := make(chan struct{})
		close(done)
		return done, nil
	}
	if r.loading == nil {
		if err := r.background.start(r.reload); err != nil {
			return nil, err
		}
		r.loading = make(chan struct{})
	}
	return r.loading, nil
}

func (l loaded[T]) took() time.Duration { return l.ended.Sub(l.started) }

func (r *refreshed[T]) reload(ctx context.Context) {
	result := loaded[T]{started: time.Now()}
	if r.local {
		options := storage.ReadSetOptions{Matters: r.matters}
		r.mu.Lock()
		// Never at the first load: watches slow it, and a table that is read once has no use for them.
		options.Watch = r.last.reads.WorthWatching()
		if result.readAt = result.started; r.reusable() && result.started.Sub(r.last.readAt) < fullLoadPeriod {
			options.Earlier, result.readAt = r.last.reads, r.last.readAt
		}
		r.mu.Unlock()
		ctx, result.reads = storage.WithReadSet(ctx, options)
		result.watched = options.Watch
	}
	result.value, result.err = pushdown.Recovering(func() (T, error) { return r.load(ctx) })
	if r.local {
		result.reads.Finish()
	}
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
