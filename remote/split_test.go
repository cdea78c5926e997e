package remote

import (
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/cache"
	"flightgate/pushdown"
)

func TestEndpointsAreSplitsOnlyIfEachCanBeReadAgain(t *testing.T) {
	lasting := endpoint{Expires: time.Now().Add(time.Hour)}
	for _, c := range []struct {
		dialect   string
		work      pushdown.Work
		endpoints []endpoint
		splits    int
		once      bool
	}{
		{"generic", pushdown.Work{}, []endpoint{lasting, lasting}, 2, false},
		{"generic", pushdown.Work{}, []endpoint{lasting, {}}, 1, true},
		{"flightgate", pushdown.Work{}, []endpoint{{}, {}}, 2, false},
		{"flightgate", pushdown.Work{Limit: &pushdown.Limit{Rows: 5}}, []endpoint{{}, {}}, 1, false},
	} {
		s := &source{unread: cache.New[string, struct{}](unreadBytes)}
		offered, _ := pushdown.Offer((&table{source: s, dialect: dialects[c.dialect], schema: arrow.NewSchema(nil, nil)}).Scan(), c.work)
		parts := offered.(scan).divide(splitData{Endpoints: c.endpoints})
		if len(parts) != c.splits || s.unread.Remove(parts[0].Once) != c.once || s.unread.Remove(parts[0].Once) {
			t.Errorf("%+v: got %+v", c, parts)
		}
	}
}

func TestRecallKeepsValuesForAWhileAndErrorsNever(t *testing.T) {
	s, loads := &source{known: cache.New[any, dated](unreadBytes)}, 0
	for i, step := range []struct {
		maxAge  time.Duration
		failure error
		want    int
	}{{keepFor, pushdown.Public("down"), 1}, {keepFor, nil, 2}, {keepFor, nil, 2}, {0, nil, 3}} {
		if got, _ := recall(s, "key", step.maxAge, func() (int, error) { loads++; return loads, step.failure }); got != step.want {
			t.Errorf("step %d gave the value of load %d, not %d", i, got, step.want)
		}
	}
}
