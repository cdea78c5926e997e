package fileformat

import (
	"context"

	"flightgate/pushdown"
)

var _ pushdown.BatchRecorder = (*Source)(nil)

// LastBatch implements [pushdown.BatchRecorder]. A missing table holds no batch.
func (s *Source) LastBatch(ctx context.Context, name pushdown.TableName, stream string) (id, rows int64, err error) {
	at, _, err := s.locate(ctx, name, false)
	if pushdown.CodeOf(err) == pushdown.NotFound {
		return -1, 0, nil
	} else if err != nil {
		return -1, 0, inTable(name.Table, err)
	}
	last, err := s.journalAt(at.path).LastBatch(ctx, stream)
	if err != nil {
		return -1, 0, inTable(name.Table, err)
	}
	return last.ID, last.Rows, nil
}
