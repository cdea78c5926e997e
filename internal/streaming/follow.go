package streaming

import (
	"context"
	"time"

	"flightgate/internal/auth"
	"flightgate/internal/parallel"
	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

const (
	// maxUnacknowledged bounds the offset log of a client that never commits.
	maxUnacknowledged = 100_000
	// maxPollInterval is the longest that a source without tails goes unasked, unless it rests.
	maxPollInterval = 200 * time.Millisecond
)

// follow is one client's endless read.
type follow struct {
	stream *stream
	who    auth.Principal
	to     *query.Following
	stop   context.CancelCauseFunc
	// query and interval are as they were when it started.
	query    bind.StreamQuery
	interval time.Duration
	// counted is the rows that were sent before this epoch.
	counted int64
}

// stopFollow ends any follow. The caller has the turn. A follow that waits on its
// client may linger, but can log nothing more.
func (s *stream) stopFollow(cause error) {
	if s.follow != nil {
		s.follow.stop(cause)
		s.follow = nil
	}
}

// Follow implements [query.Streams]. It takes the stream over from an earlier
// follow, whose client may have vanished without a word.
func (m *Manager) Follow(ctx context.Context, who auth.Principal, name string, to *query.Following) error {
	return m.with(who, name, func(s *stream) error {
		if err := s.checkForClients(); err != nil {
			return err
		}
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		defer context.AfterFunc(m.alive, func() { stop(misuse{errShutdown}) })()
		f := &follow{stream: s, who: who, to: to, stop: stop}
		defer f.leave()
		err := f.run(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}

func (f *follow) leave() {
	_ = f.stream.use(context.Background(), func() error { // fails only if the stream has ended
		if f.stream.follow == f {
			f.stream.follow = nil
		}
		return nil
	})
}

// step does work in the stream's turn, unless the follow has been stopped.
func (f *follow) step(ctx context.Context, work func() error) error {
	who, err := f.stream.manager.actingFor(f.who)
	if err != nil {
		return misuse{err}
	}
	f.to.ActFor(who)
	return f.stream.read(ctx, who, func() error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return work()
	})
}

func (f *follow) run(ctx context.Context) error {
	s := f.stream
	var epoch int64
	if err := f.step(ctx, func() error {
		s.stopFollow(errTakenOver)
		s.follow, f.query, f.interval, epoch = f, s.definition.Query, s.definition.Options.Interval, s.progress.committed.Batch+1
		return nil
	}); err != nil {
		return err
	}
	for {
		var input pushdown.Table
		var hasTails bool
		err := f.step(ctx, func() (err error) {
			epoch = max(epoch, s.progress.committed.Batch+1)
			batch := s.progress.batch(epoch)
			if _, ok := s.source.(pushdown.Follower); batch == nil && ok {
				hasTails = true
			} else if batch == nil {
				if err := f.checkRoom(); err != nil {
					return err
				}
				batch, err = s.begin(ctx, nil)
			}
			if batch != nil {
				input, err = s.source.Between(ctx, batch.Start, batch.End)
			}
			return err
		})
		switch {
		case err != nil:
		case hasTails:
			return f.coordinate(ctx)
		case input == nil:
			err = parallel.Sleep(ctx, s.pace(min(f.interval, maxPollInterval)))
		default:
			if err = f.to.Send(ctx, bind.Epoch{Query: f.query, Input: input, Number: epoch}); err == nil {
				err = f.close(ctx, epoch)
			}
			epoch++
		}
		if err != nil {
			return err
		}
	}
}

func (f *follow) checkRoom() error {
	if f.stream.progress.uncommitted() >= maxUnacknowledged {
		return pushdown.Errorf(pushdown.ResourceExhausted, "%d epochs are not acknowledged, which is the limit; CALL commit_batch as epochs close", maxUnacknowledged)
	}
	return nil
}

// close tells the client of an epoch that is logged and whose rows are sent.
func (f *follow) close(ctx context.Context, epoch int64) error {
	s := f.stream
	s.health.set(&s.health.Batch, nil)
	s.count(plan.BatchRead{Batch: epoch}, f.to.Rows()-f.counted)
	err := f.to.Close(ctx, f.query, epoch, func() (none pushdown.Table, err error) {
		err = f.step(ctx, func() (err error) {
			none, err = s.source.Between(ctx, s.progress.done(), s.progress.done())
			return err
		})
		return none, err
	})
	f.counted = f.to.Rows()
	return err
}
