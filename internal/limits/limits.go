package limits

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"flightgate/pushdown"
)

// Limits are the configurable ones. Zero stands for a limit's default. Sizes
// are in bytes.
type Limits struct {
	SQLLength, MessageSize int64
	SQLDepth               int
	// QueryTime counts only the time in which the server works on a query.
	QueryTime, QueueTime, StreamIdle, SessionIdle, TransactionIdle time.Duration
	// Memory and Spill are for all queries together.
	QueryMemory, Memory, QuerySpill, Spill int64
	// These are for each user.
	ConcurrentQueries, QueuedQueries, Follows, Sessions, Transactions int
}

// Key is a limit's name in the configuration.
type Key string

// The keys.
const (
	SQLLength         Key = "sql_length"
	SQLDepth          Key = "sql_depth"
	MessageSize       Key = "message_size"
	QueryTime         Key = "query_time"
	QueueTime         Key = "queue_time"
	StreamIdle        Key = "stream_idle"
	SessionIdle       Key = "session_idle"
	QueryMemory       Key = "query_memory"
	Memory            Key = "memory"
	QuerySpill        Key = "query_spill"
	Spill             Key = "spill"
	ConcurrentQueries Key = "concurrent_queries"
	QueuedQueries     Key = "queued_queries"
	Follows           Key = "follows"
	Sessions          Key = "sessions"
	TransactionIdle   Key = "transaction_idle"
	Transactions      Key = "transactions"
)

// Refusing lists the limits that can fail a call.
var Refusing = []Key{
	SQLLength, SQLDepth, MessageSize, QueryTime, QueueTime, StreamIdle, SessionIdle,
	QueryMemory, Memory, QuerySpill, Spill, QueuedQueries, Follows, Sessions, TransactionIdle, Transactions,
}

// memoryPerSlot is about the least in which a large join or sort can spill.
const memoryPerSlot = 256 << 20

// WithDefaults fills in the limits that are zero.
func (l Limits) WithDefaults() Limits {
	l.SQLLength = cmp.Or(l.SQLLength, 1<<20)
	l.SQLDepth = cmp.Or(l.SQLDepth, 1000)
	l.MessageSize = cmp.Or(l.MessageSize, 16<<20)
	l.QueryTime = cmp.Or(l.QueryTime, 30*time.Minute)
	l.QueueTime = cmp.Or(l.QueueTime, 10*time.Minute)
	l.StreamIdle = cmp.Or(l.StreamIdle, 10*time.Minute)
	l.SessionIdle = cmp.Or(l.SessionIdle, 12*time.Hour)
	l.Memory = cmp.Or(l.Memory, max(machineMemory()/10*7, l.QueryMemory))
	l.QueryMemory = cmp.Or(l.QueryMemory, min(4<<30, l.Memory/2))
	l.Spill = cmp.Or(l.Spill, max(64<<30, l.QuerySpill))
	l.QuerySpill = cmp.Or(l.QuerySpill, min(16<<30, l.Spill))
	l.ConcurrentQueries = cmp.Or(l.ConcurrentQueries, int(min(max(l.Memory/memoryPerSlot, 8), 64)))
	l.QueuedQueries = cmp.Or(l.QueuedQueries, 1000)
	l.Follows = cmp.Or(l.Follows, 100)
	l.Sessions = cmp.Or(l.Sessions, 10_000)
	l.TransactionIdle = cmp.Or(l.TransactionIdle, 10*time.Minute)
	l.Transactions = cmp.Or(l.Transactions, 100)
	return l
}

// CacheMemory is the part of Memory that all caches share.
func (l *Limits) CacheMemory() int64 { return l.Memory / 8 }

// Live holds the limits in force, which a reload replaces.
type Live struct{ current atomic.Pointer[Limits] }

// NewLive starts with these limits.
func NewLive(initial Limits) *Live {
	live := &Live{}
	live.Set(initial)
	return live
}

// Set replaces the limits.
func (l *Live) Set(limits Limits) { l.current.Store(new(limits.WithDefaults())) }

// Get returns the limits, none of them zero. Callers do not change them.
func (l *Live) Get() *Limits { return l.current.Load() }

type refusal struct {
	error
	key Key
}

func (r refusal) Unwrap() error { return r.error }

// Refuse returns the error for going beyond this limit, which names it.
func (k Key) Refuse(format string, args ...any) error {
	code := pushdown.ResourceExhausted
	switch k {
	case QueryTime, StreamIdle:
		code = pushdown.DeadlineExceeded
	case Sessions, SessionIdle:
		code = pushdown.FailedPrecondition
	case TransactionIdle:
		code = pushdown.Aborted
	}
	return pushdown.Errorf(code, "%w (limits.%s)", refusal{pushdown.Errorf(code, format, args...), k}, pushdown.Public(k))
}

// Largest is the refusal of the query that held the most of what all of them share.
func Largest(key Key, what string, limit, held int64) error {
	return key.Refuse("the running queries need more than the %s of %s that they share, and this one held the most, %s; run it again later",
		SizeText(limit), what, SizeText(held))
}

// KeyOf returns the limit that caused err, if one did.
func KeyOf(err error) (Key, bool) {
	found, ok := errors.AsType[refusal](err)
	return found.key, ok
}

// SizeText returns a number of bytes as a refusal shows it.
func SizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
