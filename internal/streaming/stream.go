package streaming

import (
	"context"
	"errors"
	"fmt"
	"sync"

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
	ended         error
	// follow is the one under way, if any.
	follow *follow

	// running is held while batches go into the sink.
	running chan struct{}

	mu        sync.Mutex
	lastError string
	output    tally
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
		return err
	}
	return s.use(ctx, func() (err error) {
		defer func() {
			if !errors.As(err, new(misuse)) {
				err = restriction.Conceal(err)
			}
		}()
		if version := s.manager.catalog.Version(); version != s.sourceVersion {
			s.closeSource()
			s.sourceVersion = version
		}
		if s.source == nil {
			if s.source, err = s.manager.openSource(ctx, who, s.definition, s.dir); err != nil {
				return err
			}
		}
		return work()
	})
}

func (m *Manager) openSource(ctx context.Context, who auth.Principal, d definition, dir *state.StreamDir) (pushdown.Stream, error) {
	entry, err := d.Query.Source.Resolve(ctx, m.catalog, who)
	if err != nil {
		return nil, err
	}
	streamer, ok := entry.Unguarded.(pushdown.Streamer)
	if !ok {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "%s is no longer a file table or a Kafka topic", d.Query.Source)
	}
	return streamer.OpenStream(ctx, pushdown.StreamOptions{Log: dir.Log(sourceLog), SkipLost: d.Options.SkipLost})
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
}

// note remembers a failure for SHOW STREAMS, unless it is the caller's own.
func (s *stream) note(err error) error {
	switch pushdown.CodeOf(err) {
	case pushdown.Canceled, pushdown.DeadlineExceeded:
	default:
		if err != nil && !errors.As(err, new(misuse)) {
			s.setLastError(err.Error())
		}
	}
	return err
}

func (s *stream) setLastError(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastError = text
}

// misuse is a client's mistake, which says nothing about the stream's health.
type misuse struct{ error }

func (m misuse) Unwrap() error { return m.error }

func misused(code pushdown.Code, format string, args ...any) error {
	return misuse{pushdown.Errorf(code, format, args...)}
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
		if available, err = s.source.Latest(ctx); err != nil {
			return nil, err
		}
	}
	start := s.progress.end()
	if distance(start, available) == 0 {
		return nil, nil
	}
	end, err := s.source.Cut(ctx, start, available, s.definition.Options.ration())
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
	s.setLastError("")
	if s.source != nil {
		_ = s.note(s.source.Commit(ctx, s.progress.done())) // the batch is committed, and the next commit covers this one
	}
	return nil
}
