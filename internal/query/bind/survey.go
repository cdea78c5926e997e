package bind

import (
	"context"
	"regexp"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// surveyTime bounds the search for a column, as its name is more often a typing error.
const surveyTime = 2 * time.Second

var unknownColumn = regexp.MustCompile(`^Binder Error: (Referenced column|.* does not have a column named)`)

// withSurvey binds again if an unknown name may be a column that a table's sample missed,
// and the table proves to have such columns.
func withSurvey[T any](ctx context.Context, b *Binder, request Request, bind func(context.Context, Request) (T, error)) (T, error) {
	bound, err := bind(ctx, request)
	if err == nil || !unknownColumn.MatchString(err.Error()) {
		return bound, err
	}
	tables, _ := b.Tables(ctx, request) // the first error stands
	limited, cancel := context.WithTimeout(ctx, surveyTime)
	defer cancel()
	widened := false
	for _, table := range tables {
		if scan, ok := table.Unguarded.Scan().(pushdown.StarTaker); ok {
			widened = inference.IsOutgrown(survey(limited, scan.WithStar())) || widened
		}
	}
	if widened {
		return bind(ctx, request)
	}
	return bound, err
}

// survey reads no column, so it fails only where a table has a new one, or is damaged.
func survey(ctx context.Context, scan pushdown.Scan) (err error) {
	defer pushdown.Recover(&err)
	scan, _ = pushdown.Offer(scan, pushdown.Work{Columns: []pushdown.Path{}})
	return pushdown.ReadScan(ctx, scan, pushdown.ReadOptions{Allocator: memory.DefaultAllocator}, func(arrow.RecordBatch) error { return context.Cause(ctx) })
}
