package limits

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

const (
	// maxRecent is how many ended queries are listed.
	maxRecent = 1000
	// keptBytes is how much of a statement or an error is listed and logged.
	keptBytes = 2000
	// maxBarred is how many queries are remembered as having tickets to refuse.
	maxBarred = 100_000
)

var errCancelled = pushdown.Errorf(pushdown.Canceled, "the query was cancelled; run it again to get its rows")

// ID names a query. No query has the zero one.
type ID uint64

func (id ID) String() string { return strconv.FormatUint(uint64(id), 36) }

// State is how far a query has come.
type State string

// The states. The last four are final.
const (
	Queued    State = "queued"
	Running   State = "running"
	Waiting   State = "waiting" // for its client to open an endpoint
	Finished  State = "finished"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Abandoned State = "abandoned"
)

// Summary is a query as operators see it.
type Summary struct {
	ID    ID
	Who   auth.Principal
	SQL   string
	State State
	// TicketOnly marks reads of a query that has ended, or that another server planned.
	TicketOnly  bool
	Started     time.Time
	Duration    time.Duration
	Rows, Bytes int64
	Err         error
}

// User is the name of whoever ran the query.
func (s Summary) User() string { return cmp.Or(s.Who.Name, "anonymous") }

// Tracker admits, times, cancels and lists a server's queries. It is safe for
// concurrent use.
type Tracker struct {
	limits *Live
	report func(Summary)

	mu          sync.Mutex
	live        map[ID]*query
	users       map[string]*user
	recent      []Summary
	unreported  []Summary
	barred      map[ID]error
	barredOrder []ID
}

// NewTracker returns a tracker that calls report once for each query, at its end.
func NewTracker(limits *Live, report func(Summary)) *Tracker {
	return &Tracker{limits: limits, report: report, live: map[ID]*query{}, users: map[string]*user{}, barred: map[ID]error{}}
}

// Limits returns those that the tracker applies.
func (t *Tracker) Limits() *Live { return t.limits }

// unlock reports outside the lock, so that a slow log delays only its caller.
func (t *Tracker) unlock() {
	ended := t.unreported
	t.unreported = nil
	t.mu.Unlock()
	for _, summary := range ended {
		t.report(summary)
	}
}

// Rejected records a statement that failed before it could be admitted.
func (t *Tracker) Rejected(statement Statement, started time.Time, err error) {
	summary := statement.summary(started)
	summary.Duration = time.Since(started)
	t.mu.Lock()
	defer t.unlock()
	t.record(summary, stateAfter(err), err)
}

func stateAfter(err error) State {
	switch {
	case err == nil:
		return Finished
	case pushdown.CodeOf(err) == pushdown.Canceled:
		return Cancelled
	}
	return Failed
}

// brief keeps an error that quotes a long statement from filling the list.
func brief(err error) error {
	if err == nil || len(err.Error()) <= keptBytes {
		return err
	}
	return pushdown.Errorf(pushdown.CodeOf(err), "%s", head(err.Error()))
}

func head(text string) string {
	if len(text) > keptBytes {
		text = text[:keptBytes] + " ..."
	}
	return strings.ToValidUTF8(text, "?")
}

func (t *Tracker) record(summary Summary, state State, err error) {
	summary.State, summary.Err = state, err
	t.unreported = append(t.unreported, summary)
	summary.Err = brief(err)
	if t.recent = append(t.recent, summary); len(t.recent) > maxRecent {
		t.recent = t.recent[1:]
	}
}

// List returns the queries that have not ended and the latest that have, newest first.
func (t *Tracker) List() []Summary {
	t.mu.Lock()
	all := slices.Clone(t.recent)
	for _, q := range t.live {
		all = append(all, q.snapshot())
	}
	t.mu.Unlock()
	slices.SortFunc(all, func(a, b Summary) int { return b.Started.Compare(a.Started) })
	return all
}

// Count returns how many queries are in a state that is not final.
func (t *Tracker) Count(state State) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, q := range t.live {
		if q.state() == state {
			count++
		}
	}
	return count
}

// IsReading reports whether a client is reading a result of this transaction that has an end.
func (t *Tracker) IsReading(transaction uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, q := range t.live {
		if q.transaction == transaction && len(q.calls) > 0 && !q.endless {
			return true
		}
	}
	return false
}

// Cancel stops a query, and refuses its tickets from now on.
func (t *Tracker) Cancel(id ID) {
	t.mu.Lock()
	defer t.unlock()
	t.bar(id, errCancelled)
	if q := t.live[id]; q != nil {
		q.stop(errCancelled)
	}
}

// CancelAs cancels one of who's queries, or anyone's for an admin. It returns
// Cancelled, or the state in which the query had already ended.
func (t *Tracker) CancelAs(who auth.Principal, isAdmin bool, id string) (State, error) {
	for _, found := range t.List() {
		if found.ID.String() != id || !isAdmin && found.Who.ID() != who.ID() {
			continue
		}
		if t.Cancel(found.ID); slices.Contains([]State{Queued, Running, Waiting}, found.State) {
			return Cancelled, nil
		}
		return found.State, nil
	}
	return "", pushdown.Errorf(pushdown.NotFound, "there is no query %.40q that you may cancel; take an id from system.queries", id)
}

func (t *Tracker) bar(id ID, cause error) {
	if t.barred[id] != nil {
		return
	}
	t.barred[id] = cause
	if t.barredOrder = append(t.barredOrder, id); len(t.barredOrder) > maxBarred {
		delete(t.barred, t.barredOrder[0])
		t.barredOrder = t.barredOrder[1:]
	}
}

// Reconsider applies changed limits to the queries that have not ended.
func (t *Tracker) Reconsider() {
	t.mu.Lock()
	defer t.unlock()
	for _, q := range t.live {
		q.timer.Reset(0)
	}
	for _, u := range t.users {
		u.admit(t.limits.Get())
	}
}

// Close ends the queries that still wait to be read.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.unlock()
	for _, q := range t.live {
		if len(q.calls) == 0 {
			q.end(Abandoned, nil)
		}
	}
}
