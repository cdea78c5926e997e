package streaming

import (
	"context"
	"strings"

	"flightgate/internal/auth"
	"flightgate/internal/query/bind"
	"flightgate/pushdown"
)

var errTakenOver = misused(pushdown.Aborted, "another client has begun to read it")

// checkForClients keeps a client from taking batches that are meant for a table.
func (s *stream) checkForClients() error {
	if into := s.definition.Into; into != nil {
		return misused(pushdown.FailedPrecondition, "it writes INTO %s, and begins and commits its own batches", strings.Join(into, "."))
	}
	return nil
}

// Begin returns the oldest batch that is not committed, or nil if there are no
// new rows. It takes the stream over from any follow.
func (m *Manager) Begin(ctx context.Context, who auth.Principal, name string) (batch *Batch, err error) {
	err = m.with(who, name, func(s *stream) error {
		if err := s.checkForClients(); err != nil {
			return err
		}
		return s.read(ctx, who, func() (err error) {
			s.stopFollow(errTakenOver)
			batch, err = s.next(ctx, nil)
			return err
		})
	})
	return batch, err
}

// Batch implements [query.Streams].
func (m *Manager) Batch(ctx context.Context, who auth.Principal, name string, id int64) (over bind.StreamQuery, input pushdown.Table, err error) {
	err = m.with(who, name, func(s *stream) error {
		return s.read(ctx, who, func() (err error) {
			batch := s.progress.batch(id)
			switch {
			case id == bind.NoBatch:
				batch = &Batch{Start: s.progress.done(), End: s.progress.done()}
			case id <= s.progress.committed.Batch:
				return misused(pushdown.FailedPrecondition, "batch %d is committed, and cannot be read again; CALL begin_batch gives the next", id)
			case batch == nil:
				return notBegun(id)
			}
			over = s.definition.Query
			input, err = s.source.Between(ctx, batch.Start, batch.End)
			return err
		})
	})
	return over, input, err
}

func notBegun(id int64) error {
	return misused(pushdown.FailedPrecondition, "batch %d has not begun; use the batch_id from CALL begin_batch, or an epoch that has closed", id)
}

// Commit marks a batch, and any before it, as done. Doing so again is harmless.
func (m *Manager) Commit(ctx context.Context, who auth.Principal, name string, id int64) error {
	return m.with(who, name, func(s *stream) error {
		if err := s.checkForClients(); err != nil {
			return err
		}
		return s.use(ctx, func() error {
			if id >= s.progress.next() {
				return notBegun(id)
			}
			return s.commit(ctx, id)
		})
	})
}
