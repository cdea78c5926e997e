package fileformat

import (
	"cmp"
	"context"
	"errors"
	"time"

	"flightgate/fileformat/journal"
	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

// recoverTables clears up after writers that died. A remote store may be out of
// reach, so start-up does not wait for it.
func (s *Source) recoverTables() {
	work := func(ctx context.Context) {
		found, err := pushdown.Recovering(func() (*directory, error) { return s.readDirectory(ctx) })
		journals := cmp.Or(found, &directory{}).journals
		if err = errors.Join(err, s.plain.Recover(ctx, journals)); err != nil && ctx.Err() == nil {
			s.options.Log.Warn().Err(err).Msg("could not clear up after interrupted writes; the next write to each table tries again")
		}
		s.watchRetired(journals...)
	}
	if s.store.Local() {
		work(context.Background())
	} else {
		_ = s.set.Background.Start(work) // the source is not closed yet
	}
}

// expiry is when some of a table's retired files are due to go.
type expiry struct {
	folder   string
	deadline int64
}

// watchRetired deletes the retired files of some tables on time, even if no one writes to them.
func (s *Source) watchRetired(folders ...string) {
	_ = s.set.Background.Start(func(ctx context.Context) { // or else the source is closed
		for _, folder := range folders {
			s.expireRetired(ctx, folder)
		}
	})
}

func (s *Source) expireRetired(ctx context.Context, folder string) {
	pending, err := pushdown.Recovering(func() ([]time.Time, error) { return journal.At(s.plain.Journals, folder).Expire(ctx) })
	if err != nil && ctx.Err() == nil {
		s.options.Log.Warn().Err(err).Msg("could not delete retired files; the next write to their table tries again")
	}
	for _, deadline := range pending {
		due := expiry{folder, deadline.Unix()}
		if _, isWatched := s.expiries.LoadOrStore(due, true); isWatched {
			continue
		}
		_ = s.set.Background.Start(func(ctx context.Context) { // as above
			if parallel.Sleep(ctx, time.Until(deadline)) == nil {
				s.expiries.Delete(due)
				s.expireRetired(ctx, folder)
			}
		})
	}
}
