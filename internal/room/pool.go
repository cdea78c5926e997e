package room

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/internal/limits"
)

const (
	// Waiting rows have one part in so many of the server's memory, and jobs another.
	memoryParts = 8
	// leastBytes is what a share may hold, and its only job may take, whatever others
	// have. So a small write neither spills nor waits.
	leastBytes = 4 << 20
	// memoryPerBatch sets how many streams write at once, since each also reads its source.
	memoryPerBatch = 256 << 20
	// Writes that outgrow their memory take turns, so that each has this part of the server's.
	memoryPerSpill = 512 << 20
	leastTurns     = 2
	maxPatience    = 10 * time.Second
)

// Pool is one server's room. It is safe for concurrent use.
type Pool struct {
	limits *limits.Live
	dir    string

	mu                    sync.Mutex
	held                  int64
	jobs, batches, spills gate
}

// NewPool returns one whose files go in dir, or with "" in the system's temporary folder.
func NewPool(allowed *limits.Live, dir string) *Pool {
	p := &Pool{limits: allowed, dir: dir}
	p.jobs = gate{mu: &p.mu, size: p.part}
	p.batches = gate{mu: &p.mu, size: func() int64 { return max(allowed.Get().Memory/memoryPerBatch, leastTurns) }}
	p.spills = gate{mu: &p.mu, size: func() int64 { return max(allowed.Get().Memory/memoryPerSpill, leastTurns) }}
	return p
}

func (p *Pool) part() int64 { return p.limits.Get().Memory / memoryParts }

// Patience is how long one with a turn may hold up another, as it may be stalled, or wait for the other's locks.
func (p *Pool) Patience() time.Duration { return min(maxPatience, p.limits.Get().QueueTime/2) }

// AdmitBatch waits until one more stream may write a batch. leave may be called again.
func (p *Pool) AdmitBatch(ctx context.Context) (leave func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.batches.enter(ctx, 1); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.batches.leave(1)
	}), nil
}

// Account is where a statement's use is counted.
type Account struct {
	// Memory has all that the share and its jobs hold added to it.
	Memory *atomic.Int64
	// Disk is told of each change in the size of the share's files. It may refuse growth.
	Disk func(bytes int64) error
}

// Share is one statement's use of a pool. It is safe for concurrent use.
type Share struct {
	pool    *Pool
	ctx     context.Context
	account Account

	// The pool's lock guards these.
	held          int64
	jobs          int
	spills, ended bool
}

type shareKey struct{}

// Lend gives ctx a share until end, unless it has one, as the query of a write does.
func (p *Pool) Lend(ctx context.Context, account Account) (_ context.Context, end func()) {
	if ctx.Value(shareKey{}) != nil {
		return ctx, func() {}
	}
	s := &Share{pool: p, ctx: ctx, account: account}
	return context.WithValue(ctx, shareKey{}, s), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.add(-s.held)
		if s.ended = true; s.spills {
			p.spills.leave(1)
		}
	}
}

// Of returns ctx's share. Work that is no statement's gets one of a pool of its own.
func Of(ctx context.Context) *Share {
	if s, ok := ctx.Value(shareKey{}).(*Share); ok {
		return s
	}
	return &Share{pool: NewPool(limits.NewLive(limits.Limits{}), ""), ctx: ctx, account: Account{new(atomic.Int64), func(int64) error { return nil }}}
}

// Spare is how much more the share may hold, or if negative what it should give back.
func (s *Share) Spare() int64 {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.spare()
}

// spare lets a share hold up to twice what it leaves free. So one alone gets two thirds,
// those that keep growing come to equal parts, and a stalled one leaves some for the next.
func (s *Share) spare() int64 {
	free := s.pool.part() - s.pool.held
	return max((2*free-s.held)/3, leastBytes-s.held)
}

// AwaitSpill comes before a write first spills, and gives the others that do a while to end.
// A share with a job running goes ahead, as others may be waiting for that job.
func (s *Share) AwaitSpill() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.spills || s.ended {
		return
	}
	ctx, cancel := context.WithTimeout(s.ctx, p.Patience())
	defer cancel()
	if s.spills = true; s.jobs > 0 || p.spills.enter(ctx, 1) != nil {
		p.spills.used++
	}
}

// Take holds more memory if there is room for it.
func (s *Share) Take(bytes int64) bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if bytes > max(s.spare(), 0) {
		return false
	}
	s.add(bytes)
	return true
}

// Add counts memory that is already held, or with a negative size gives it back.
func (s *Share) Add(bytes int64) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.add(bytes)
}

func (s *Share) add(bytes int64) {
	if !s.ended {
		s.held, s.pool.held = s.held+bytes, s.pool.held+bytes
		s.account.Memory.Add(bytes)
	}
}
