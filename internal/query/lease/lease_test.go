package lease

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"flightgate/internal/state"
	"flightgate/pushdown"
)

type timedHold struct{ released chan time.Time }

func (h timedHold) Release() {
	select {
	case h.released <- time.Now():
	default:
	}
}

// leasedQuery has two endpoints, which are read on the planner or on a replica.
type leasedQuery struct{ reader *Leases }

func (q leasedQuery) read(index int, takes time.Duration, outcome error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	end := q.reader.Open(ctx, "q", index)
	if time.Sleep(takes); errors.Is(outcome, context.Canceled) {
		cancel()
	}
	end(outcome)
}

func (q leasedQuery) readAll() {
	q.read(0, 3*time.Minute, nil)
	time.Sleep(50 * time.Second)
	q.read(1, 3*time.Minute, nil)
}

func TestLeaseFollowsItsEndpoints(t *testing.T) {
	for name, c := range map[string]struct {
		asked  time.Duration
		client func(leasedQuery)
		want   time.Duration // after the client's last step
	}{
		"never read":  {0, func(leasedQuery) {}, time.Minute},
		"partly read": {0, func(q leasedQuery) { q.read(0, 3*time.Minute, nil) }, time.Minute},
		"read":        {0, leasedQuery.readAll, 5 * time.Second},
		"read again":  {0, func(q leasedQuery) { q.readAll(); q.read(1, time.Minute, nil) }, 5 * time.Second},
		"failed":      {0, func(q leasedQuery) { q.read(0, time.Minute, errors.New("lost")) }, 5 * time.Second},
		"hung up":     {0, func(q leasedQuery) { q.read(0, time.Minute, context.Canceled) }, time.Second},
		"asked":       {10 * time.Minute, leasedQuery.readAll, 10 * time.Minute},
		"cancelled":   {10 * time.Minute, func(q leasedQuery) { q.reader.Cancel("q") }, 0},
		"expired":     {2 * time.Hour, func(leasedQuery) {}, time.Hour},
	} {
		for _, place := range []string{"planner", "replica"} {
			t.Run(name+" on the "+place, func(t *testing.T) {
				folder, err := state.Open(t.TempDir())
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = folder.Close() }()
				synctest.Test(t, func(t *testing.T) {
					planner, snapshot, hold := New(folder), &pushdown.Snapshot{Expires: time.Now().Add(time.Hour)}, timedHold{make(chan time.Time, 1)}
					defer planner.Close()
					snapshot.Hold(func() pushdown.Hold { return hold })
					planner.Start("q", Terms{Snapshots: []*pushdown.Snapshot{snapshot}, Endpoints: 2, Asked: c.asked})
					reader, slack := planner, leaseCheck
					if place == "replica" {
						reader, slack = New(folder), heartbeatLife
					}
					c.client(leasedQuery{reader})
					done := time.Now()
					if got := (<-hold.released).Sub(done); got < c.want || got > c.want+slack {
						t.Errorf("the lease ended after %s, want %s", got, c.want)
					}
				})
			})
		}
	}
}
