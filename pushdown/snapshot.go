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
	// Shared says that the query has several scans.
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
	// These count reads. How many are expected in all is unknown until isCounted.
	expected, begun, running int
	isCounted                bool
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

// Expect tells the snapshot that the query opens at most so many more splits. The
// snapshot is then released with the last read, however slow the client is.
func (s *Snapshot) Expect(reads int) {
	s.count(func() { s.expected, s.isCounted = s.begun+reads, true })
}

// ErrSnapshotEnded fails a read that would see another instant.
var ErrSnapshotEnded = Errorf(FailedPrecondition, "the query's snapshot has ended; run the query again")

// ErrStraddles fails the planning of a query whose tables were looked up on both sides of one commit.
var ErrStraddles = Errorf(FailedPrecondition, "a transaction changed the query's tables while it was planned; run the query again")

// BeginRead is for a source that holds something to call as it opens a split. It
// calls end once it has the split's rows, which may be before they are taken.
// isOnly says that the snapshot has no other read.
func (s *Snapshot) BeginRead() (end func(), isOnly bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isCounted && s.begun == s.expected {
		return nil, false, ErrSnapshotEnded
	}
	s.begun++
	s.running++
	return func() { s.count(func() { s.running-- }) }, s.expected == 1, nil
}

func (s *Snapshot) count(change func()) {
	s.mu.Lock()
	change()
	isOver := s.isCounted && s.begun == s.expected && s.running == 0
	s.mu.Unlock()
	if isOver {
		s.Release()
	}
}

// Need says how likely a snapshot is to be read, so that a source that can hold
// only a few knows which to give up.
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
