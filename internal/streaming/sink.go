package streaming

import (
	"context"
	"fmt"
	"time"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/parallel"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/result"
	"flightgate/internal/write"
	"flightgate/pushdown"
)

const (
	// maxBackoff is the longest that failures delay a stream beyond its interval.
	maxBackoff = 10 * time.Second
	// slowCommit is how long a batch keeps its place among those that run, once it has read its
	// rows. It may be waiting for a table's lock, which must not hold up the other streams.
	slowCommit = 3 * time.Second
)

// runner is the goroutine that runs one stream into its table.
type runner struct {
	stop    context.CancelFunc
	stopped chan struct{}
}

// schedule gives a stream the runner that its definition calls for, if any.
func (m *Manager) schedule(d definition) {
	m.unschedule(d.Name)
	m.mu.Lock()
	defer m.mu.Unlock()
	key := pushdown.FoldName(d.Name)
	if d.Into == nil || d.Options.Once || m.alive.Err() != nil || m.runners[key] != nil {
		return
	}
	ctx, stop := context.WithCancel(m.alive)
	r := &runner{stop, make(chan struct{})}
	m.runners[key] = r
	m.working.Go(func() {
		defer close(r.stopped)
		m.keepRunning(ctx, d)
	})
}

func (m *Manager) unschedule(name string) {
	m.mu.Lock()
	r := m.runners[pushdown.FoldName(name)]
	delete(m.runners, pushdown.FoldName(name))
	m.mu.Unlock()
	if r != nil {
		r.stop()
		<-r.stopped
	}
}

// keepRunning also waits for another process to let go of the stream.
func (m *Manager) keepRunning(ctx context.Context, d definition) {
	var backoff time.Duration
	var reported string
	for {
		if m.opened(d.Name) == nil { // so another process may have changed it
			if now, err := m.define(d.Name); pushdown.CodeOf(err) == pushdown.NotFound || err == nil && (now.ID != d.ID || now.Options.Once) {
				return
			}
		}
		started := time.Now()
		if _, err := m.run(ctx, d.Owner, d.Name, m.actingFor); err == nil {
			backoff, reported = 0, ""
		} else if backoff = min(2*backoff+d.Options.Interval/4, maxBackoff); err.Error() != reported && ctx.Err() == nil {
			reported = err.Error()
			m.log.Warn().Str("stream", d.Name).Err(err).Msg("a stream cannot go on, and will try again")
		}
		wait := max(d.Options.Interval-time.Since(started), backoff)
		if s := m.opened(d.Name); s != nil && backoff == 0 {
			wait = s.pace(wait)
		}
		if parallel.Sleep(ctx, wait) != nil {
			return
		}
	}
}

// Run writes into a stream's table all the rows that are there when it starts,
// batch by batch, and returns how many it wrote.
func (m *Manager) Run(ctx context.Context, who auth.Principal, name string) (int64, error) {
	return m.run(ctx, who, name, func(caller auth.Principal) (auth.Principal, error) { return caller, nil })
}

// currentRoles returns a user with the roles and claims that hold now.
type currentRoles func(auth.Principal) (auth.Principal, error)

func (m *Manager) run(ctx context.Context, who auth.Principal, name string, present currentRoles) (rows int64, err error) {
	defer pushdown.Recover(&err)
	err = m.with(who, name, func(s *stream) error {
		if s.definition.Into == nil {
			return misused(pushdown.FailedPrecondition, "it has no table to write INTO; read it with begin_batch or follow")
		}
		release, err := take(ctx, s.running)
		if err != nil {
			return err
		}
		defer release()
		rows, err = s.catchUp(ctx, who, present)
		return err
	})
	return rows, err
}

func (s *stream) catchUp(ctx context.Context, who auth.Principal, present currentRoles) (total int64, err error) {
	var available pushdown.Offset
	for {
		if who, err = present(who); err != nil {
			return total, err
		}
		var batch *Batch
		held, rows := int64(-1), int64(0) // the sink's last batch
		if err := s.read(ctx, who, func() (err error) {
			resumed := s.progress.uncommitted() > 0
			// An open batch comes first: it may be in the table already, whatever ails the source.
			if !resumed && available == nil {
				if available, err = s.latest(ctx); err != nil {
					return err
				}
			}
			if !resumed && distance(s.progress.end(), available) > 0 {
				if _, _, err := s.written(ctx, who, s.progress.committed.Batch); err != nil {
					return err
				}
			}
			if batch, err = s.next(ctx, available); err == nil && resumed {
				held, rows, err = s.written(ctx, who, batch.ID)
			}
			return err
		}); err != nil {
			return total, err
		}
		if batch == nil {
			s.health.set(&s.health.Batch, nil)
			return total, nil
		}
		if held != batch.ID {
			if rows, err = s.write(ctx, who, batch.ID); err != nil {
				return total, fmt.Errorf("batch %d: %w", batch.ID, err)
			}
		}
		s.count(plan.BatchRead{Batch: batch.ID}, rows)
		if err := s.use(ctx, func() error { return s.commit(ctx, batch.ID) }); err != nil {
			return total, err
		}
		total += rows
	}
}

// written returns the last batch in the table, which may be at most newest. If
// the table is further on, batches under its ids would be taken for repeats. If it
// is behind, it has lost rows. The caller has the turn.
func (s *stream) written(ctx context.Context, who auth.Principal, newest int64) (id, rows int64, err error) {
	target, err := s.manager.catalog.Target(who, catalog.Place{}, s.definition.Into...)
	if err != nil {
		return 0, 0, err
	}
	recorder, ok := target.Source.(pushdown.BatchRecorder)
	if !ok {
		return 0, 0, pushdown.Errorf(pushdown.FailedPrecondition, "%s can no longer take a stream's rows", target)
	}
	id, rows, err = recorder.LastBatch(ctx, target.Name, s.definition.ID)
	switch wanted := s.progress.committed.lastWithRows(); {
	case err != nil:
	case id < wanted && s.definition.Options.SkipLost:
		err = s.health.lose([]pushdown.Loss{{Reason: fmt.Sprintf("%s no longer held batch %d", target, wanted)}})
	case id < wanted:
		err = pushdown.Errorf(pushdown.DataLoss,
			"%s no longer holds batch %d, so it was dropped or put back to an older state; restore it, or drop both it and the stream "+
				"and create the stream anew, which fills it from the start. With on_data_loss = 'skip' the stream goes on without those rows", target, wanted)
	case id > newest:
		err = pushdown.Errorf(pushdown.DataLoss,
			"%s already holds batch %d, so the state folder is older than the table; restore a newer one, or create the stream anew", target, id)
	}
	return id, rows, err
}

func (s *stream) write(ctx context.Context, who auth.Principal, id int64) (int64, error) {
	pool := s.manager.queries.Runner().Room()
	leave, err := pool.AdmitBatch(ctx)
	if err != nil {
		return 0, err
	}
	defer leave()
	// A batch that gets no rows gives up its place too, as a table that it joins may be locked.
	stalled := time.AfterFunc(pool.Patience(), leave)
	defer stalled.Stop()
	d := &s.definition
	request := bind.Request{
		Principal: who, Streams: s.manager, Settings: plan.Settings{Types: result.Types{TimeZone: d.TimeZone}},
		SQL: fmt.Sprintf("FROM read_batch(%s, %d)", pushdown.QuoteText(d.Name), id),
	}
	return write.Run(ctx, s.manager.queries, request, write.Statement{
		Table: d.Into, Mode: pushdown.Append, ByName: true, Batch: &pushdown.StreamBatch{Stream: d.ID, ID: id},
		BeforeRows:   func() { stalled.Stop() },
		AfterRows:    func() { stalled.Reset(pool.Patience()) },
		BeforeCommit: func() { stalled.Reset(slowCommit) },
	})
}
