package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"flightgate/internal/limits"
	"flightgate/pushdown"
)

const (
	leaseCheck = 100 * time.Millisecond
	// A replica says this often that it has an endpoint open, and is believed for
	// a few times as long.
	heartbeat     = time.Second
	heartbeatLife = 3 * heartbeat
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

// Leases are those of the queries that this process planned.
type Leases struct {
	mailboxes Mailboxes
	closing   context.Context
	stop      context.CancelFunc
	watchers  sync.WaitGroup
	byQuery   sync.Map
}

// New takes nil for mailboxes if no other process reads the endpoints.
func New(mailboxes Mailboxes) *Leases {
	if mailboxes == nil {
		mailboxes = noReplicas{}
	}
	all := &Leases{mailboxes: mailboxes}
	all.closing, all.stop = context.WithCancel(context.Background())
	return all
}

// Start takes over a query's snapshots, if it has any.
func (all *Leases) Start(query string, terms Terms) {
	if len(terms.Snapshots) == 0 {
		return
	}
	l := &lease{Terms: terms, ended: map[int]bool{}, changed: time.Now()}
	take, remove := all.mailboxes.OpenMailbox(query)
	all.byQuery.Store(query, l)
	all.watchers.Go(func() {
		defer remove()
		defer all.byQuery.Delete(query)
		defer Release(l.Snapshots)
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

// Release ends snapshots that no lease has taken over.
func Release(snapshots []*pushdown.Snapshot) {
	for _, snapshot := range snapshots {
		snapshot.Release()
	}
}

// tell passes a note to the query's lease, in whichever process that is.
func (all *Leases) tell(query, note string, opened int) (isHere bool) {
	found, isHere := all.byQuery.Load(query)
	if !isHere {
		all.mailboxes.Post(query, note)
		return false
	}
	l := found.(*lease)
	if l.note(note, opened); l.isOver() {
		Release(l.Snapshots) // before the caller goes on, as a write does to its commit
	}
	return true
}

// Open keeps the query's lease until end is called with the endpoint's outcome.
func (all *Leases) Open(ctx context.Context, query string, index int) (end func(error)) {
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

// Cancel ends a query's lease.
func (all *Leases) Cancel(query string) { all.tell(query, noteCancel, 0) }

// Close ends every lease.
func (all *Leases) Close() {
	all.stop()
	all.watchers.Wait()
}
