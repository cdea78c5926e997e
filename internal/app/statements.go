package app

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/query/result"
	"flightgate/internal/session"
	"flightgate/internal/session/transaction"
	"flightgate/internal/statement"
	"flightgate/internal/write"
	"flightgate/pushdown"
)

// Client is a caller's session, during one call.
type Client struct {
	*session.Session
	hangUp limits.HangUp
}

// Open finds a caller's session or starts one. hangUp may be nil.
func (a *App) Open(caller session.Client, hangUp limits.HangUp) Client {
	return Client{a.sessions.Open(caller), hangUp}
}

// parsed is a request that is within the limits on its size.
type parsed struct {
	statement  statement.Statement
	parameters arrow.RecordBatch // or nil; the garbage collector frees it
}

// parse records a failure without the text, since a refused statement such as
// ATTACH may hold a password.
func (a *App) parse(c Client, r Request) (p parsed, err error) {
	defer func(started time.Time) {
		if err != nil {
			a.tracker.Rejected(limits.Statement{Who: c.Principal()}, started, err)
		}
	}(time.Now())
	defer pushdown.Recover(&err)
	switch allowed := a.Limits(); {
	case int64(len(r.SQL)) > allowed.SQLLength:
		return p, limits.SQLLength.Refuse("the statement has %d bytes and the limit is %d; shorten it, or bind long values as parameters", len(r.SQL), allowed.SQLLength)
	case statement.IsDeeper(r.SQL, allowed.SQLDepth):
		return p, limits.SQLDepth.Refuse("the statement nests brackets, or chains operators, joins or unions, more than %d deep; flatten it", allowed.SQLDepth)
	}
	if p.statement, err = session.Parse(r.SQL); err == nil {
		p.parameters, err = decodeParameters(r.Parameters)
	}
	return p, err
}

// admit makes a request a new query, waits for its slot, and does work with it.
func (a *App) admit(ctx context.Context, c Client, r Request, work func(context.Context, *limits.Call, parsed) error) error {
	p, err := a.parse(c, r)
	if err != nil {
		return err
	}
	listed := limits.Statement{Who: c.Principal(), SQL: r.SQL, Urgent: session.IsUrgent(p.statement)}
	return a.start(ctx, c, listed, r.Transaction, session.IntentOf(p.statement), func(ctx context.Context, call *limits.Call) error { return work(ctx, call, p) })
}

// start runs a query's first call in its transaction. The turn there comes before the
// slot, so that a call which waits for the one never keeps another from the other.
func (a *App) start(ctx context.Context, c Client, listed limits.Statement, claim transaction.Claim, intent transaction.Intent, work limits.Work) (err error) {
	started := time.Now()
	if listed.Transaction, err = c.Enter(ctx, claim, intent); err != nil {
		a.tracker.Rejected(listed, started, err)
		return err
	}
	defer c.Leave()
	listed.Slotless = intent == transaction.Begins || intent == transaction.Ends
	return a.tracker.Start(ctx, listed, c.hangUp, work)
}

// EndTransaction commits or rolls back the transaction of this id. That is recorded as a
// statement is, unless it had nothing to write.
func (a *App) EndTransaction(ctx context.Context, c Client, id []byte, commit bool) error {
	if len(id) == 0 {
		return invalid("the request names no transaction; send the id that BeginTransaction returned")
	}
	started, listed := time.Now(), limits.Statement{Who: c.Principal(), SQL: "ROLLBACK", Slotless: true}
	if commit {
		listed.SQL = "COMMIT"
	}
	holder, err := c.Enter(ctx, transaction.Named(id), transaction.Ends)
	defer c.Leave()
	if holder != 0 {
		return a.tracker.Start(ctx, listed, c.hangUp, func(ctx context.Context, _ *limits.Call) error { return c.EndTransaction(ctx, commit) })
	} else if err == nil {
		err = c.EndTransaction(ctx, commit)
	}
	if err != nil {
		a.tracker.Rejected(listed, started, err)
	}
	return err
}

// Browse runs a look at the catalog, which sees the writes of the session's transaction.
func Browse[T any](ctx context.Context, c Client, look func() (T, error)) (zero T, _ error) {
	if _, err := c.Enter(ctx, transaction.Claim{}, transaction.Reads); err != nil {
		return zero, err
	}
	defer c.Leave()
	return look()
}

// Result is a planned statement, with a ticket for each of its endpoints.
type Result struct {
	session.Plan
	Tickets [][]byte
	Expiry  time.Time
}

// Plan plans a query, which stays listed until its tickets are read. Any other
// statement runs now, and its ticket holds the answer.
func (a *App) Plan(ctx context.Context, c Client, r Request) (result Result, err error) {
	err = a.admit(ctx, c, r, func(ctx context.Context, call *limits.Call, p parsed) error {
		plan, err := c.Plan(ctx, p.statement, p.parameters)
		if err != nil {
			return err
		}
		id := call.ID()
		if plan.Done {
			id = noQuery
			call.Count(plan.Written, 0)
		}
		if result, err = a.tickets.issue(c.Principal(), id, plan); err == nil && !plan.Done {
			call.Expect(len(result.Tickets))
		}
		return err
	})
	return result, err
}

// Run plans a statement and reads all its endpoints, in order, into the sink
// that sinkFor returns. The sink is started once for each endpoint.
func (a *App) Run(ctx context.Context, c Client, r Request, sinkFor func(session.Plan) result.Sink) error {
	return a.admit(ctx, c, r, func(ctx context.Context, call *limits.Call, p parsed) error {
		plan, err := c.Plan(ctx, p.statement, nil)
		if err != nil {
			return err
		}
		c.Leave() // the transaction need not wait for a slow reader
		sink := sinkFor(plan)
		if plan.Done {
			call.Count(plan.Written, 0)
		} else {
			sink = meteredSink{sink, call}
		}
		for _, endpoint := range plan.Endpoints {
			if err := a.queries.Read(ctx, c.Principal(), a.streams, endpoint, sink); err != nil {
				return err
			}
		}
		return nil
	})
}

// Describe says what a statement takes and gives. It reads no rows, so it takes
// no slot, and records only a failure: a statement that passes is recorded when it runs.
func (a *App) Describe(ctx context.Context, c Client, r Request) (_ query.Description, isUpdate bool, _ error) {
	started, allowed := time.Now(), a.Limits().QueryTime
	p, err := a.parse(c, r)
	if err != nil {
		return query.Description{}, false, err
	}
	timed, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()
	description, err := pushdown.Recovering(func() (query.Description, error) {
		if session.IntentOf(p.statement) != transaction.Ends { // which is how to get out of one that has failed
			if _, err := c.Enter(timed, r.Transaction, transaction.Reads); err != nil {
				return query.Description{}, err
			}
			defer c.Leave()
		}
		return c.Describe(timed, p.statement, p.parameters)
	})
	if err != nil {
		if timed.Err() != nil && ctx.Err() == nil {
			err = limits.QueryTime.Refuse("preparing the statement took longer than %s; simplify it", allowed)
		}
		a.tracker.Rejected(limits.Statement{Who: c.Principal(), SQL: r.SQL}, started, err)
	}
	return description, statement.IsUpdate(p.statement), err
}

// Upload calls write with the rows that a client sends, or with nil if they have
// no columns. It tells the query's call of its waits and its bytes.
type Upload func(call *limits.Call, write func(array.RecordReader) (int64, error)) (int64, error)

// Update runs a statement for its effect, and returns how many rows it changed.
// A write may take its parameters from an upload, which is otherwise nil.
func (a *App) Update(ctx context.Context, c Client, r Request, upload Upload) (rows int64, err error) {
	err = a.admit(ctx, c, r, func(ctx context.Context, call *limits.Call, p parsed) (err error) {
		if upload == nil {
			rows, err = c.Update(ctx, p.statement, p.parameters)
		} else {
			rows, err = upload(call, func(parameters array.RecordReader) (int64, error) { return c.Write(ctx, p.statement, parameters) })
		}
		if err == nil {
			call.Count(rows, 0)
		}
		return err
	})
	return rows, err
}

// Ingest writes an upload into a table. It calls describe once the query is
// admitted, so that a refusal is recorded as any other failure is.
func (a *App) Ingest(ctx context.Context, c Client, table string, claim transaction.Claim, describe func(context.Context) (write.Statement, error), upload Upload) (rows int64, err error) {
	listed := limits.Statement{Who: c.Principal(), SQL: "INGEST INTO " + pushdown.QuoteName(table)}
	err = a.start(ctx, c, listed, claim, transaction.Changes, func(ctx context.Context, call *limits.Call) error {
		change, err := describe(ctx)
		if err != nil {
			return err
		}
		rows, err = upload(call, func(stream array.RecordReader) (int64, error) {
			if change.Stream = stream; stream == nil {
				return 0, invalid("the stream to ingest has no columns")
			}
			return c.Ingest(ctx, change)
		})
		if err == nil {
			call.Count(rows, 0)
		}
		return err
	})
	return rows, err
}
