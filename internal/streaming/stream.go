package streaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// stream is one whose folder this process has locked.
type stream struct {
	manager *Manager
	dir     *state.StreamDir
	// turn is held for any use of the fields below it, which may wait on the source.
	turn       chan struct{}
	definition definition
	progress   *progress
	source     pushdown.Stream
	// sourceVersion is that of the catalog which source came from.
	sourceVersion uint64
	// restriction is the policy on the source's rows, which an alias may bring.
	restriction *catalog.Restriction
	ended       error
	// follow is the one under way, if any.
	follow *follow

	// running is held while batches go into the sink.
	running chan struct{}

	health health
	// rest is how long the source last asked to be left alone.
	rest atomic.Int64

	mu     sync.Mutex
	output tally
}

func take(ctx context.Context, token chan struct{}) (release func(), err error) {
	select {
	case token <- struct{}{}:
		return func() { <-token }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// use does work in the stream's turn.
func (s *stream) use(ctx context.Context, work func() error) error {
	release, err := take(ctx, s.turn)
	if err != nil {
		return err
	}
	defer release()
	if s.ended != nil {
		return s.ended
	}
	return work()
}

// read is use for work that needs the source, which who must be allowed to read.
func (s *stream) read(ctx context.Context, who auth.Principal, work func() error) error {
	source := s.definition.Query.Source
	restriction, err := s.manager.catalog.Recheck(who, source.Name, source.Definition != nil)
	if err != nil {
		return sourceFault{err}
	}
	return s.use(ctx, func() (err error) {
		defer func() {
			restriction := cmp.Or(restriction, s.restriction)
			if errors.As(err, new(sourceFault)) {
				err = sourceFault{restriction.Conceal(err)}
			} else if !errors.As(err, new(misuse)) {
				err = restriction.Conceal(err)
			}
		}()
		// Tails belong to the source that started them, which must see all that they read.
		_, hasTails := s.source.(pushdown.Follower)
		if version := s.manager.catalog.Version(); version != s.sourceVersion && (!hasTails || s.follow == nil) {
			s.closeSource()
			s.sourceVersion = version
		}
		if s.source == nil {
			lent := pushdown.StreamOptions{Log: s.dir.Log(sourceLog), OnLoss: s.health.lose, Committed: s.progress.done(), Reached: s.progress.end()}
			if s.source, s.restriction, err = s.manager.openSource(ctx, who, s.definition, lent); err != nil {
				return sourceFault{err}
			}
		}
		return work()
	})
}

func (m *Manager) openSource(ctx context.Context, who auth.Principal, d definition, lent pushdown.StreamOptions) (pushdown.Stream, *catalog.Restriction, error) {
	entry, err := d.Query.Source.Resolve(ctx, m.catalog, who)
	if err != nil {
		return nil, nil, err
	}
	streamer, ok := entry.Unguarded.(pushdown.Streamer)
	if !ok {
		return nil, nil, pushdown.Errorf(pushdown.FailedPrecondition, "%s is no longer a file table or a Kafka topic", d.Query.Source)
	}
	lent.SkipLost, lent.Repeat = d.Options.SkipLost, d.Options.Repeat
	lose, restriction := lent.OnLoss, entry.Restriction
	lent.OnLoss = func(losses []pushdown.Loss) error {
		for i := range losses { // a file's path may hold a partition's value
			losses[i].Reason = restriction.Conceal(pushdown.Errorf(pushdown.DataLoss, "%s", losses[i].Reason)).Error()
		}
		return lose(losses)
	}
	source, err := streamer.OpenStream(ctx, lent)
	return source, restriction, err
}

// latest asks the source for new rows. A table that may only be empty shows as
// failing, but fails no reader.
func (s *stream) latest(ctx context.Context) (pushdown.Offset, error) {
	available, err := s.source.Latest(ctx)
	if source, ok := s.source.(pushdown.Resting); ok {
		s.rest.Store(int64(source.Rest()))
	}
	if err != nil && !errors.As(err, new(pushdown.Vanished)) {
		return nil, sourceFault{err}
	}
	s.health.set(&s.health.Source, err)
	return available, nil
}

// pace returns the wait before the next poll, which is longer than usual while the source rests.
func (s *stream) pace(usual time.Duration) time.Duration {
	return max(usual, time.Duration(s.rest.Load()))
}

// between counts the files or records from one offset up to another.
func (s *stream) between(from, to pushdown.Offset) int64 {
	if source, ok := s.source.(pushdown.SparseStream); ok {
		return source.Distance(from, to)
	}
	return distance(from, to)
}

func (s *stream) closeSource() {
	if s.source != nil {
		_ = s.source.Close() // all that it must keep is in its log
		s.source = nil
	}
}

// end makes every later use fail. The caller has the turn.
func (s *stream) end(cause error) {
	s.ended = cause
	s.stopFollow(cause)
	s.closeSource()
	s.health.close()
}

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("stream %s: %w", name, err)
}

// next returns the oldest batch that is not committed, and otherwise begins one
// that goes no further than available, or with nil than the newest rows.
func (s *stream) next(ctx context.Context, available pushdown.Offset) (*Batch, error) {
	if batch := s.progress.batch(s.progress.committed.Batch + 1); batch != nil {
		return batch, nil
	}
	return s.begin(ctx, available)
}

func (s *stream) begin(ctx context.Context, available pushdown.Offset) (_ *Batch, err error) {
	if available == nil {
		if available, err = s.latest(ctx); err != nil {
			return nil, err
		}
	}
	start := s.progress.end()
	if distance(start, available) == 0 {
		return nil, nil
	}
	end, err := s.source.Cut(ctx, start, available, s.definition.Options.readLimit())
	if err != nil {
		return nil, err
	}
	return s.progress.begin(end)
}

// commit takes a batch that has begun.
func (s *stream) commit(ctx context.Context, id int64) error {
	if id <= s.progress.committed.Batch {
		return nil
	}
	if err := s.progress.commit(id, s.rowsUpTo(id)); err != nil {
		return err
	}
	s.forgetUpTo(id)
	s.health.set(&s.health.Batch, nil)
	if s.progress.uncommitted() == 0 {
		s.health.settle()
	}
	if s.source != nil {
		_ = s.note(s.source.Commit(ctx, s.progress.done())) // the batch is committed, and the next commit covers this one
	}
	return nil
}
