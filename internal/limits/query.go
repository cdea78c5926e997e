package limits

import (
	"cmp"
	"math/rand/v2"
	"time"

	"flightgate/internal/auth"
)

// soonestCheck keeps a query that is paused just short of a limit from spinning.
const soonestCheck = 10 * time.Millisecond

// Statement is what starts a query.
type Statement struct {
	Who auth.Principal
	SQL string
	// Urgent lets a statement that lists or cancels queries take a reserved slot.
	Urgent bool
	// Transaction identifies the uncommitted writes that the statement follows, if any. Its
	// user's slots may be full of statements that wait for their locks, so it has slots of its own.
	Transaction uint64
	// Slotless is for a statement that begins or ends a transaction.
	Slotless bool
}

func (s Statement) summary(started time.Time) Summary {
	return Summary{ID: ID(max(rand.Uint64(), 1)), Who: s.Who, SQL: head(s.SQL), Started: started}
}

// query is one that has not ended. The tracker's lock guards it.
type query struct {
	Summary
	tracker *Tracker
	user    *user
	calls   []*Call

	urgent, slotless, endless, partlyRead bool
	transaction                           uint64
	slot                                  slot
	// admitted is set while the query is queued, and closed when it gets a slot.
	admitted chan struct{}
	// unread holds the endpoints that no call has read to their end.
	unread  map[int]bool
	stopped error

	// working counts the calls that wait for neither their client nor their turn.
	working int
	// awaitingMemory counts those that wait for memory which other statements hold.
	awaitingMemory int
	// worked is the query's time up to changed, when it last did anything.
	worked  time.Duration
	changed time.Time
	timer   *time.Timer
}

func (t *Tracker) add(summary Summary) *query {
	u := t.users[summary.Who.ID()]
	if u == nil {
		u = &user{spare: map[uint64]int{}}
		t.users[summary.Who.ID()] = u
	}
	u.queries++
	q := &query{Summary: summary, tracker: t, user: u, changed: summary.Started}
	q.timer = time.AfterFunc(q.untilCheck(0), q.check)
	t.live[q.ID] = q
	return q
}

func (q *query) state() State {
	switch {
	case q.admitted != nil, q.awaitingMemory > 0 && q.working == 0:
		return Queued
	case len(q.calls) == 0:
		return Waiting
	}
	return Running
}

func (q *query) snapshot() Summary {
	summary := q.Summary
	summary.State, summary.Duration = q.state(), time.Since(q.Started)
	return summary
}

// tick comes before every change to working, and marks progress.
func (q *query) tick() {
	now := time.Now()
	if q.working > 0 && !q.endless {
		q.worked += now.Sub(q.changed)
	}
	q.changed = now
}

// untilCheck is the soonest that any limit could be reached, whatever the query does next.
func (q *query) untilCheck(still time.Duration) time.Duration {
	limits := q.tracker.limits.Get()
	queue, idle := limits.QueueTime, limits.StreamIdle
	if q.state() == Queued {
		queue -= still
	} else {
		idle -= still
	}
	return max(soonestCheck, min(limits.QueryTime-q.worked, queue, idle))
}

func (q *query) check() {
	t := q.tracker
	t.mu.Lock()
	defer t.unlock()
	if t.live[q.ID] != q || q.stopped != nil {
		return
	}
	if q.working > 0 {
		q.tick()
	}
	limits, state, still := t.limits.Get(), q.state(), time.Since(q.changed)
	switch {
	case q.working > 0 && q.worked >= limits.QueryTime:
		err := QueryTime.Refuse("the query ran for longer than %s; make it read or compute less", limits.QueryTime)
		t.bar(q.ID, err)
		q.stop(err)
	case state == Queued && still >= limits.QueueTime && q.admitted == nil:
		q.stop(QueueTime.Refuse("the statement waited for %s for memory that others hold; run it again later, or raise limits.%s", limits.QueueTime, Memory))
	case state == Queued && still >= limits.QueueTime:
		q.stop(QueueTime.Refuse("the query waited for %s behind the %d that limits.%s lets you run at once; let some end, or cancel them",
			limits.QueueTime, limits.ConcurrentQueries, ConcurrentQueries))
	case state == Running && still >= limits.StreamIdle:
		q.stop(StreamIdle.Refuse("the client neither read nor sent anything for %s; run the statement again and keep its stream moving", limits.StreamIdle))
	case state == Waiting && still >= limits.StreamIdle:
		q.end(Abandoned, nil)
	default:
		q.timer.Reset(q.untilCheck(still))
	}
}

// stop fails the query's calls. The query ends when the last has returned.
func (q *query) stop(cause error) {
	if q.stopped != nil || q.tracker.live[q.ID] != q {
		return
	}
	q.stopped = cause
	for _, call := range q.calls {
		if call.cancel(cause); call.blocked && call.hangUp != nil {
			call.hangUp(cause)
		}
	}
	if len(q.calls) == 0 {
		q.tick()
		q.end(stateAfter(cause), cause)
	}
}

// settle follows the return of the last open call.
func (q *query) settle() {
	q.user.release(q, q.tracker.limits.Get())
	if q.endless {
		q.endless = false
		q.user.follows--
	}
	switch err := cmp.Or(q.stopped, q.Err); {
	case len(q.unread) == 0 && q.Err == nil: // even if stopped: a write may have committed first
		q.end(Finished, nil)
	case err != nil:
		q.end(stateAfter(err), err)
	default:
		q.user.await(q)
	}
}

func (q *query) end(state State, err error) {
	t := q.tracker
	q.timer.Stop()
	delete(t.live, q.ID)
	q.user.waiting = without(q.user.waiting, q)
	if q.user.queries--; q.user.queries == 0 {
		delete(t.users, q.Who.ID())
	}
	q.Duration = q.changed.Sub(q.Started)
	t.record(q.Summary, state, err)
}
