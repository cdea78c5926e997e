package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"flightgate/internal/limits"
	"flightgate/pushdown"
)

// With no endpoint open, a lease lasts this long, unless its client set a time.
const (
	// leaseUnread is for a client that has endpoints yet to open.
	leaseUnread = time.Minute
	// leaseEnded lets a client retry the last endpoint, or one that failed.
	leaseEnded = 5 * time.Second
	// leaseDropped follows a hang-up, which is how most drivers cancel.
	leaseDropped = time.Second
)

const (
	leaseCheck = 100 * time.Millisecond
	// A replica says this often that it has an endpoint open, and is believed for
	// a few times as long.
	heartbeat     = time.Second
	heartbeatLife = 3 * heartbeat
)

// What a replica tells the holder of a lease. The first three are followed by
// a dot and an endpoint's index.
const (
	noteServed  = "served"
	noteFailed  = "failed"
	noteDropped = "dropped"
	noteOpen    = "open"
	noteCancel  = "cancel"
)

// Mailboxes carry notes from the replicas that read a query's endpoints to the
// one that planned it.
type Mailboxes interface {
	OpenMailbox(name string) (take func() []string, remove func())
	Post(mailbox, note string)
}

// noReplicas loses every note.
type noReplicas struct{}

func (noReplicas) OpenMailbox(string) (func() []string, func()) {
	return func() []string { return nil }, func() {}
}
func (noReplicas) Post(_, _ string) {}

// lease keeps the snapshots that a plan took for as long as its endpoints are
// likely to be read. An open transaction holds back a database's own work, so
// that is far less than the life of the tickets.
type lease struct {
	snapshots []*pushdown.Snapshot
	endpoints int
	expires   time.Time
	// asked is the client's own time, or zero.
	asked time.Duration
	// once says that the planner reads each endpoint itself, and never again.
	once bool
	// call planned the query. It is nil for the server's own work.
	call *limits.Call

	mu        sync.Mutex
	open      int
	ended     map[int]bool
	last      string    // the latest note
	changed   time.Time // when that came
	elsewhere time.Time // until when another replica has an endpoint open
}

// note takes news of an endpoint, and a change in the number open here.
func (l *lease) note(note string, opened int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kind, endpoint, _ := strings.Cut(note, ".")
	if index, err := strconv.Atoi(endpoint); err == nil {
		l.ended[index] = true
	}
	if l.last != noteCancel {
		l.last = kind
	}
	l.open, l.changed = l.open+opened, time.Now()
	if kind == noteOpen && opened == 0 {
		l.elsewhere = l.changed.Add(heartbeatLife)
	}
	need := pushdown.Spare
	if l.open > 0 || len(l.ended) < l.endpoints || kind == noteOpen {
		need = pushdown.Needed
	} else if l.asked > 0 {
		need = pushdown.Retained
	}
	for _, snapshot := range l.snapshots {
		snapshot.SetNeed(need)
	}
}

func (l *lease) isOver() bool {
	if l.call != nil && l.call.IsBarred() {
		return true
	}
	isQueued := l.call != nil && l.call.IsQueued()
	l.mu.Lock()
	defer l.mu.Unlock()
	now, wait := time.Now(), leaseUnread
	switch allEnded := len(l.ended) == l.endpoints; {
	case l.last == noteCancel:
		return true
	case l.open > 0 || isQueued || now.Before(l.elsewhere):
		return false
	case now.After(l.expires), l.once && allEnded:
		return true
	case l.asked > 0:
		wait = l.asked
	case l.last == noteDropped:
		wait = leaseDropped
	case l.last == noteFailed, allEnded:
		wait = leaseEnded
	}
	return now.Sub(l.changed) >= wait
}

// leases are those of the queries that this process planned.
type leases struct {
	mailboxes Mailboxes
	closing   context.Context
	stop      context.CancelFunc
	watchers  sync.WaitGroup
	byQuery   sync.Map
}

func newLeases(mailboxes Mailboxes) *leases {
	if mailboxes == nil {
		mailboxes = noReplicas{}
	}
	all := &leases{mailboxes: mailboxes}
	all.closing, all.stop = context.WithCancel(context.Background())
	return all
}

func (all *leases) start(query string, l *lease) {
	l.ended, l.changed = map[int]bool{}, time.Now()
	take, remove := all.mailboxes.OpenMailbox(query)
	all.byQuery.Store(query, l)
	all.watchers.Go(func() {
		defer remove()
		defer all.byQuery.Delete(query)
		defer release(l.snapshots)
		for !l.isOver() {
			select {
			case <-all.closing.Done():
				return
			case <-time.After(leaseCheck):
			}
			// An endpoint that opened and ended since the last look did so in that order.
			notes := take()
			if at := slices.Index(notes, noteOpen); at > 0 {
				notes[0], notes[at] = notes[at], notes[0]
			}
			for _, note := range notes {
				l.note(note, 0)
			}
		}
	})
}

func release(snapshots []*pushdown.Snapshot) {
	for _, snapshot := range snapshots {
		snapshot.Release()
	}
}

// tell passes a note to the query's lease, in whichever process that is.
func (all *leases) tell(query, note string, opened int) (isHere bool) {
	found, isHere := all.byQuery.Load(query)
	if !isHere {
		all.mailboxes.Post(query, note)
		return false
	}
	l := found.(*lease)
	if l.note(note, opened); l.isOver() {
		release(l.snapshots) // before the caller goes on, as a write does to its commit
	}
	return true
}

// open keeps the query's lease until end is called with the endpoint's outcome.
func (all *leases) open(ctx context.Context, query string, index int) (end func(error)) {
	var beating sync.WaitGroup
	ended := make(chan struct{})
	if !all.tell(query, noteOpen, +1) {
		beating.Go(func() {
			for {
				select {
				case <-ended:
					return
				case <-time.After(heartbeat):
					all.mailboxes.Post(query, noteOpen)
				}
			}
		})
	}
	return func(err error) {
		close(ended)
		beating.Wait()
		kind := noteFailed
		switch call := limits.CallOf(ctx); {
		case call != nil && call.IsBarred():
			all.tell(query, noteCancel, -1)
			return
		case err == nil:
			kind = noteServed
		case errors.Is(ctx.Err(), context.Canceled):
			kind = noteDropped
		}
		all.tell(query, fmt.Sprint(kind, ".", index), -1)
	}
}

func (all *leases) close() {
	all.stop()
	all.watchers.Wait()
}

// Cancel ends what the endpoint's query holds open in its sources.
func (s *Service) Cancel(encoded Endpoint) {
	if e, err := decodeEndpoint(encoded); err == nil && e.Leased {
		s.leases.tell(e.Query, noteCancel, 0)
	}
}
