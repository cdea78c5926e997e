package pushdown

import (
	"sync"
	"sync/atomic"
	"time"
)

// Snapshot is the instant at which a query reads one source. The query lends
// one to all its scans of that source while they list their splits, and another,
// with the same fields, while an endpoint reads them. A source whose splits name
// immutable data ignores it.
type Snapshot struct {
	// Name is set by a source that holds the instant open for other processes.
	// It goes into tickets. What is held without a Name ends with the planning.
	Name string
	// Shared says that the source is read by several scans, or by one that may
	// be opened again.
	Shared bool
	// Expires is when the source may let go, should it not be told to. If it is
	// zero, nothing may be held.
	Expires time.Time
	// Lease is how long the client asked for the instant to last with no endpoint
	// open, or zero. It is for a source whose own upstream keeps it.
	Lease time.Duration
	// Tables lists those that an endpoint will read, for a source that must lock
	// them before it takes the instant.
	Tables []TableName

	need atomic.Int32
	mu   sync.Mutex
	hold Hold
}

// Hold is what a source keeps for a snapshot, such as an open transaction.
type Hold interface {
	// Release ends it, and any read that still uses it. It may be called again.
	Release()
}

// Hold returns the source's, and calls start for the first scan that asks.
func (s *Snapshot) Hold(start func() Hold) Hold {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hold == nil {
		s.hold = start()
	}
	return s.hold
}

// Release ends what the source holds, if anything.
func (s *Snapshot) Release() {
	s.mu.Lock()
	hold := s.hold
	s.mu.Unlock()
	if hold != nil {
		hold.Release()
	}
}

// Need says how likely a snapshot is to be read, so that a source that can hold
// only a few knows which to give up. The one lent to an endpoint is no longer Needed
// once all its splits have been opened, and is Retained while one may be opened again.
type Need int32

// The needs, from the greatest.
const (
	Needed   Need = iota // an endpoint is open, or has yet to be
	Retained             // all have ended, but the client said that it reads them again
	Spare                // all have ended
)

// Need is what the query last set.
func (s *Snapshot) Need() Need { return Need(s.need.Load()) }

// SetNeed is for the query to call.
func (s *Snapshot) SetNeed(need Need) { s.need.Store(int32(need)) }
