package limits

import (
	"cmp"
	"context"
	"time"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// noEndpoint is that of the call which starts a query.
const noEndpoint = -1

// Call is one request's part in a query.
type Call struct {
	query    *query
	endpoint int
	cancel   context.CancelCauseFunc
	hangUp   HangUp
	blocked  bool
}

// HangUp ends a call that is blocked on its client, where no context reaches
// it. It must not wait, and may be nil.
type HangUp func(cause error)

// Work is what a call does once its query is admitted.
type Work func(context.Context, *Call) error

type callKey struct{}

// CallOf returns the call that ctx is for, or nil for the server's own work.
func CallOf(ctx context.Context) *Call {
	call, _ := ctx.Value(callKey{}).(*Call)
	return call
}

// Start runs a new query's first call. The query ends with it, unless work
// calls [Call.Expect].
func (t *Tracker) Start(ctx context.Context, statement Statement, hangUp HangUp, work Work) error {
	summary := statement.summary(time.Now())
	t.mu.Lock()
	q := t.add(summary)
	q.urgent, q.slotless, q.transaction = statement.Urgent, statement.Slotless, statement.Transaction
	return q.run(ctx, &Call{query: q, endpoint: noEndpoint, hangUp: hangUp}, work)
}

// Read runs a call that reads an endpoint. It waits for no slot if another
// call of the query has one, so an admitted query never waits for itself.
func (t *Tracker) Read(ctx context.Context, who auth.Principal, id ID, endpoint int, hangUp HangUp, work Work) error {
	t.mu.Lock()
	q, refused := t.live[id], t.barred[id]
	if q != nil {
		refused = q.stopped
	}
	if refused != nil {
		t.mu.Unlock()
		return refused
	}
	if q == nil {
		q = t.add(Summary{ID: id, Who: who, Started: time.Now(), TicketOnly: true})
	}
	return q.run(ctx, &Call{query: q, endpoint: endpoint, hangUp: hangUp}, work)
}

// run is entered with the lock held.
func (q *query) run(ctx context.Context, call *Call, work Work) (err error) {
	t := q.tracker
	ctx, call.cancel = context.WithCancelCause(context.WithValue(ctx, callKey{}, call))
	defer call.cancel(nil)
	if len(q.calls) == 0 {
		q.tick()
		err = q.user.request(q, t.limits.Get())
	}
	q.calls = append(q.calls, call)
	if admitted := q.admitted; admitted != nil {
		t.mu.Unlock()
		select {
		case <-admitted:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		t.mu.Lock()
	}
	if err = cmp.Or(err, q.stopped); err == nil {
		q.partlyRead = q.partlyRead || call.endpoint != noEndpoint
		q.tick()
		q.working++
		t.mu.Unlock()
		_, err = pushdown.Recovering(func() (any, error) { return nil, work(ctx, call) })
		t.mu.Lock()
		q.tick()
		q.working--
	} else if len(q.calls) == 1 {
		q.tick()
	}
	defer t.unlock()
	return q.leave(call, err)
}

func (q *query) leave(call *Call, err error) error {
	if err != nil {
		err = cmp.Or(q.stopped, err)
		q.Err = cmp.Or(q.Err, err)
	} else if q.unread[call.endpoint] {
		if delete(q.unread, call.endpoint); len(q.unread) == 0 {
			q.Err = nil // any endpoint that failed has been read again
		}
	}
	if q.calls = without(q.calls, call); len(q.calls) == 0 {
		q.settle()
	}
	return err
}

// ID returns the query's.
func (c *Call) ID() ID { return c.query.ID }

func (c *Call) locked(change func(*query)) {
	c.query.tracker.mu.Lock()
	defer c.query.tracker.unlock()
	change(c.query)
}

// Expect keeps the query from ending until this many endpoints have been read.
func (c *Call) Expect(endpoints int) {
	unread := make(map[int]bool, endpoints)
	for i := range endpoints {
		unread[i] = true
	}
	c.locked(func(q *query) { q.unread = unread })
}

// Count adds to the rows and bytes that the query has moved.
func (c *Call) Count(rows, bytes int64) {
	c.locked(func(q *query) { q.Rows, q.Bytes = q.Rows+rows, q.Bytes+bytes })
}

// Stop fails the whole query.
func (c *Call) Stop(cause error) { c.locked(func(q *query) { q.stop(cause) }) }

// Wait runs something that waits for the client. That time is idle, unless
// another call of the query works meanwhile.
func (c *Call) Wait(wait func() error) (err error) {
	var stopped error
	block := func(blocked bool, workers int) {
		c.locked(func(q *query) {
			q.tick()
			c.blocked, q.working, stopped = blocked, q.working+workers, q.stopped
		})
	}
	block(true, -1)
	defer func() {
		block(false, +1)
		err = cmp.Or(stopped, err)
	}()
	if stopped != nil {
		return stopped
	}
	return wait()
}

// AwaitMemory puts the query in the queue until resume, unless another of its calls works
// meanwhile. The call may be nil, for the server's own work, which waits for any time.
func (c *Call) AwaitMemory() (resume func()) {
	if c == nil {
		return func() {}
	}
	await := func(calls int) {
		c.locked(func(q *query) {
			q.tick()
			q.awaitingMemory, q.working = q.awaitingMemory+calls, q.working-calls
		})
	}
	await(+1)
	return func() { await(-1) }
}

// Follow says that the query is endless. It gives up its slot and its time
// limit, and counts among its user's follows instead.
func (c *Call) Follow() (err error) {
	c.locked(func(q *query) {
		switch limits := q.tracker.limits.Get(); {
		case q.endless:
		case q.user.follows >= limits.Follows:
			err = Follows.Refuse("you already have %d queries that follow a stream, which is the limit; end one first", q.user.follows)
		default:
			q.endless, q.worked = true, 0
			q.user.follows++
			q.user.release(q, limits)
		}
	})
	return err
}

// IsUrgent reports whether the query lists or cancels others. The call may be nil.
func (c *Call) IsUrgent() (urgent bool) {
	if c != nil {
		c.locked(func(q *query) { urgent = q.urgent })
	}
	return urgent
}

// IsBarred reports whether the query's tickets are refused, as after a cancel.
// It may be asked after the call has returned.
func (c *Call) IsBarred() (barred bool) {
	c.locked(func(q *query) { barred = q.tracker.barred[q.ID] != nil })
	return barred
}

// IsQueued reports whether any call of the query waits for a slot.
func (c *Call) IsQueued() (queued bool) {
	c.locked(func(q *query) {
		live := q.tracker.live[q.ID]
		queued = live != nil && live.state() == Queued
	})
	return queued
}

// Queued is how long the query has waited for its slot and for memory, if it has not
// waited for its client. The call may be nil.
func (c *Call) Queued() (waited time.Duration) {
	if c != nil {
		c.locked(func(q *query) { waited = q.changed.Sub(q.Started) - q.worked })
	}
	return waited
}
