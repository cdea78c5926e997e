package source

import (
	"context"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

var _ pushdown.BatchRecorder = (*source)(nil)

func isLedger(name pushdown.TableName) bool { return strings.EqualFold(name.Table, dialect.LedgerName) }

func (s *source) LastBatch(ctx context.Context, name pushdown.TableName, stream string) (id, rows int64, err error) {
	t, err := s.target(ctx, name, nil)
	if pushdown.CodeOf(err) == pushdown.NotFound {
		return dialect.NoBatch.ID, 0, nil
	} else if err != nil {
		return dialect.NoBatch.ID, 0, err
	}
	done, err := s.takeTurn(ctx)
	if err != nil {
		return dialect.NoBatch.ID, 0, err
	}
	defer done()
	last, err := s.dialect.LastBatch(ctx, t.Name(), stream, s.pool.hurry)
	if err != nil {
		err = t.blame(err)
	}
	return last.ID, last.Rows, err
}
