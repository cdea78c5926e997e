package remote

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// guessedRows is large enough for a table to be offered a small one's keys.
const guessedRows = 1_000_000

func (s scan) Estimate(ctx context.Context, _ pushdown.PlanOptions) (estimate pushdown.Estimate, err error) {
	switch {
	case s.oneRow:
		estimate.Rows = 1
	case s.table.dialect.isGateway:
		estimate, err = s.table.source.estimates.get(s.digest(), keepFor, func() (pushdown.Estimate, error) { return s.explain(ctx) })
	default:
		estimate.Rows = guessedRows >> min(2*len(s.where), 6)
	}
	if s.limit != nil {
		estimate.Rows = min(estimate.Rows, s.limit.Rows)
	}
	return estimate, err
}

// explain takes the largest scan in a Flightgate's plan, which reads no rows.
func (s scan) explain(ctx context.Context) (largest pushdown.Estimate, err error) {
	ctx = s.table.dialect.withSettings(ctx, s.zone)
	err = s.table.source.eachRow(ctx, execute("EXPLAIN "+s.sql()), func(columns []arrow.Array, row int) {
		var rows, bytes int64
		if _, err := fmt.Sscanf(columns[0].ValueStr(row), " estimate: %d rows, %d bytes", &rows, &bytes); err == nil && rows > largest.Rows {
			largest = pushdown.Estimate{Rows: rows, Bytes: bytes}
		}
	})
	return largest, s.refused(ctx, err)
}
