package lease

import (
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

// What a replica tells the holder of a lease. The first three are followed by
// a dot and an endpoint's index.
const (
	noteServed  = "served"
	noteFailed  = "failed"
	noteDropped = "dropped"
	noteOpen    = "open"
	noteCancel  = "cancel"
)

// Terms say what a lease holds, and for whom. An open transaction holds back a
// database's own work, so a lease lasts far less than the tickets do.
type Terms struct {
	Snapshots []*pushdown.Snapshot
	Endpoints int
	// Asked is the client's own time, or zero.
	Asked time.Duration
	// Once says that the planner reads each endpoint itself, and never again.
	Once bool
	// Call planned the query. It is nil for the server's own work.
	Call *limits.Call
}

type lease struct {
	Terms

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
	if l.open > 0 || len(l.ended) < l.Endpoints || kind == noteOpen {
		need = pushdown.Needed
	} else if l.Asked > 0 {
		need = pushdown.Retained
	}
	for _, snapshot := range l.Snapshots {
		snapshot.SetNeed(need)
	}
}

func (l *lease) isOver() bool {
	if l.Call != nil && l.Call.IsBarred() {
		return true
	}
	isQueued := l.Call != nil && l.Call.IsQueued()
	l.mu.Lock()
	defer l.mu.Unlock()
	now, wait := time.Now(), leaseUnread
	switch allEnded := len(l.ended) == l.Endpoints; {
	case l.last == noteCancel:
		return true
	case l.open > 0 || isQueued || now.Before(l.elsewhere):
		return false
	case now.After(l.Snapshots[0].Expires), l.Once && allEnded:
		return true
	case l.Asked > 0:
		wait = l.Asked
	case l.last == noteDropped:
		wait = leaseDropped
	case l.last == noteFailed, allEnded:
		wait = leaseEnded
	}
	return now.Sub(l.changed) >= wait
}
