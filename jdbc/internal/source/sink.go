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
	last := dialect.NoBatch
	t, err := s.target(ctx, name)
	switch {
	case err == nil:
		err = s.change(ctx, t.Name(), func() (err error) {
			last, err = s.dialect.LastBatch(ctx, t.Name(), stream, s.pool.hurry)
			return err
		})
	case pushdown.CodeOf(err) == pushdown.NotFound:
		err = nil
	}
	return last.ID, last.Rows, err
}
