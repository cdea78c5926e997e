package refresh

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

// FullLoadPeriod is how long a local value may go without a load that reads every
// folder, however unchanged they are said to be.
const FullLoadPeriod = time.Minute

// A polled value is loaded in full for one part in polledShare of the time, and at least
// once in maxPolledPeriod. Beyond polledStats, only that shows writes to files that are not watched.
const (
	polledShare, maxPolledPeriod = 2000, time.Hour
	polledStats                  = 256
)

// Value is a value that is loaded from listings. A local one is given out only
// if the read set of its load is unchanged. A remote one is trusted for a period;
// past half of that a lookup starts the load without waiting for it, so a value in
// steady use never delays a query. Failures are not kept.
type Value[T any] struct {
	Background *Background
	// Period is negative to load at every lookup.
	Period  time.Duration
	Load    func(context.Context) (T, error)
	Local   bool
	Matters func(name string) bool // as in [storage.ReadSetOptions]
	// Provisional, if set, picks values that time alone can outdate.
	Provisional func(T) bool
	// Polled says that it is asked for again and again, chiefly for new files, so that a
	// local lookup must cost the same however many there are.
	Polled bool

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

// Scope returns the paths that matter to one lookup, or false for all. The others
// are looked at once in a period.
type Scope[T any] func(T, *storage.ReadSet) (paths []string, partial bool)

// Get returns a value that is fresh for every purpose.
func (r *Value[T]) Get(ctx context.Context) (T, error) { return r.Within(ctx, nil) }

// Within returns a value that is fresh as far as a scope goes.
func (r *Value[T]) Within(ctx context.Context, only Scope[T]) (none T, err error) {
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

func (r *Value[T]) reusable() bool {
	return r.Period > 0 && r.last.err == nil && r.last.started.After(r.expiredAt)
}

// freshness says whether a value will do for a caller who asked then, and whether a load is due.
func (r *Value[T]) freshness(last loaded[T], asked, validatedAt time.Time, only Scope[T]) (usable, due bool) {
	age, life := asked.Sub(last.ended), r.Period+loadShare*last.took()
	switch {
	case !r.Local:
		return age < life, age > life/2
	case r.Provisional != nil && r.Provisional(last.value):
		return age < life && last.reads.Unchanged(), age > life/2
	case r.Polled:
		due = asked.Sub(last.readAt) > max(FullLoadPeriod, min(polledShare*last.took(), maxPolledPeriod)) || !last.watched && last.reads.WorthWatching()
		if last.reads.Stats() > polledStats {
			return last.reads.SameNames(), due
		}
		return last.reads.Unchanged(), due
	}
	due = asked.Sub(last.readAt) > max(life, FullLoadPeriod) || !last.watched && last.reads.WorthWatching() && age > life/2
	if age = min(age, asked.Sub(validatedAt)); only != nil && age < life {
		if paths, partial := only(last.value, last.reads); partial {
			return last.reads.UnchangedIn(paths), due || age > life/2
		}
	}
	return r.validate(last, asked), due
}

func (r *Value[T]) validate(last loaded[T], asked time.Time) bool {
	unchanged := last.reads.Unchanged()
	if unchanged {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.validatedAt = asked
	}
	return unchanged
}

// loadAfter sees to it that a load follows the given one, and returns what to wait for.
func (r *Value[T]) loadAfter(last loaded[T]) (<-chan struct{}, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.last.started.Equal(last.started) {
		done := make(chan struct{})
		close(done)
		return done, nil
	}
	if r.loading == nil {
		if err := r.Background.Start(r.reload); err != nil {
			return nil, err
		}
		r.loading = make(chan struct{})
	}
	return r.loading, nil
}

func (l loaded[T]) took() time.Duration { return l.ended.Sub(l.started) }

func (r *Value[T]) reload(ctx context.Context) {
	result := loaded[T]{started: time.Now()}
	if r.Local {
		options := storage.ReadSetOptions{Matters: r.Matters}
		r.mu.Lock()
		// Watches slow the first load, and a table that is read once has no use for them.
		options.Watch = r.last.reads.WorthWatching() || r.Polled && r.last.reads == nil
		if result.readAt = result.started; r.reusable() && result.started.Sub(r.last.readAt) < FullLoadPeriod {
			options.Earlier, result.readAt = r.last.reads, r.last.readAt
		}
		r.mu.Unlock()
		ctx, result.reads = storage.WithReadSet(ctx, options)
		result.watched = options.Watch
	}
	result.value, result.err = pushdown.Recovering(func() (T, error) { return r.Load(ctx) })
	if r.Local {
		result.reads.Finish()
	}
	result.ended = time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.loading)
	r.last, r.loading = result, nil
}

// Cached returns the last value, however old.
func (r *Value[T]) Cached() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.last.value
}

// Unchecked returns the last local value and what it was made from, for the caller to
// judge. There is none if it has failed or expired.
func (r *Value[T]) Unchecked() (none T, _ *storage.ReadSet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.reusable() {
		return none, nil
	}
	return r.last.value, r.last.reads
}

// Expire makes the next lookup wait for a load that starts after now.
func (r *Value[T]) Expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expiredAt = time.Now()
}

// ExpireIfCheap expires a value that loads too quickly for anyone to notice.
func (r *Value[T]) ExpireIfCheap() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	cheap := r.last.took() < 50*time.Millisecond
	if cheap {
		r.expiredAt = time.Now()
	}
	return cheap
}

// Background runs work that several queries share, so that no query's cancel
// ends it and none of it outlives the source.
type Background struct {
	mu      sync.Mutex
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// NewBackground returns one that must be closed.
func NewBackground() *Background {
	ctx, cancel := context.WithCancel(context.Background())
	return &Background{ctx: ctx, cancel: cancel}
}

// Start fails once the source is closed.
func (b *Background) Start(work func(context.Context)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return pushdown.Errorf(pushdown.Unavailable, "the source is closed")
	}
	b.running.Go(func() { work(b.ctx) })
	return nil
}

// Close cancels the work and waits for it.
func (b *Background) Close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.running.Wait()
}
