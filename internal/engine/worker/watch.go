package worker

import (
	"cmp"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/internal/limits"
)

// DuckDB counts only some of its memory, so the bound is on what the system has given
// each process. Queries are made to spill well before it: see package exec.
const (
	// watchEvery is too short for a process to grow by more than some tens of megabytes.
	watchEvery = 10 * time.Millisecond
	trimEvery  = 100 * time.Millisecond
	// collectEvery paces the collections that the server makes when memory is tight.
	collectEvery = 500 * time.Millisecond
	// smallWorker is what a worker may grow by for any statement at all.
	smallWorker = 64 << 20
	// workerBytes is about what a worker takes once it has run a query.
	workerBytes = 24 << 20
	// These are percentages of limits.memory.
	tightPercent, hardPercent = 85, 110
)

// account is what the pool knows of a worker.
type account struct {
	ready, lent, gone, paused bool
	idleSince, trimmedAt      time.Time
	// base is its size when it started, and own and shared those last measured.
	base, own, shared int64
	// ceiling is the size at which it is killed, with excess as the cause.
	ceiling int64
	excess  func() error
}

// watch is the pool's last measurement.
type watch struct {
	watching                bool
	measuredAt, collectedAt time.Time
	// resident leaves out the workers that are being killed. spare is that of the idle ones.
	resident, spare int64
	lasting, brief  loans
	// fresh counts the loans that are not yet measured.
	fresh      int
	collecting sync.Mutex
}

// loans counts the executors of one kind, with those who wait for a worker. The assured ones need no free memory.
type loans struct{ count, assured int }

func (p *process) measure() int64 {
	p.own, p.shared = p.gauge.read(), p.memory.Resident()
	return p.own + p.shared
}

// lend is called with the lock held. Half again is room for what DuckDB does not
// count, and for what the heap cannot return.
func (e *Engine) lend(p *process) {
	allowed := p.settings.Allowance.Memory
	p.lent, p.ceiling = true, cmp.Or(p.base, smallWorker)+smallWorker+allowed+allowed/2
	p.excess = func() error {
		return limits.QueryMemory.Refuse("the statement needs more than its %s of memory for values that cannot spill to disk; make it compute smaller ones, or fewer at once",
			limits.SizeText(allowed))
	}
	if !e.watching {
		e.watching = true
		time.AfterFunc(watchEvery, e.keepWatch)
	}
}

// confine lowers a lent worker's ceiling.
func (e *Engine) confine(p *process, growth int64, cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if ceiling := p.gauge.read() + growth; ceiling < p.ceiling {
		p.ceiling, p.excess = ceiling, func() error { return cause }
	}
}

func (e *Engine) keepWatch() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.check()
	if e.watching = len(e.all) > len(e.idle); e.watching {
		time.AfterFunc(watchEvery, e.keepWatch)
	}
}

// Resident implements [engine.Engine].
func (e *Engine) Resident() engine.Resident {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.refresh()
	return engine.Resident{Bytes: e.resident, Spare: e.spare, Workers: len(e.all)}
}

func (e *Engine) refresh() {
	if time.Since(e.measuredAt) > 2*watchEvery {
		e.check()
	}
}

func (e *Engine) check() {
	e.measuredAt, e.resident, e.spare, e.fresh = time.Now(), e.server.read(), 0, 0
	for _, p := range e.all {
		if p.isDoomed() {
			continue
		}
		if allowed := p.settings.Allowance.Memory; p.lent {
			if p.measure(); p.own > p.ceiling {
				p.kill(p.excess())
				continue
			} else if p.own > p.base+allowed+allowed/8 {
				p.trim()
			}
		} else {
			e.spare += p.measure()
		}
		e.resident += p.own + p.shared
	}
	limit := e.limits.Get().Memory
	if tight := limit / 100 * tightPercent; e.resident > tight {
		e.reclaim(tight)
	}
	if e.resident > limit/100*hardPercent {
		e.killLargest(limit)
	}
	e.holdBack(limit)
}

// holdBack pauses the large workers while they would fill memory that a killed one has yet to give up.
func (e *Engine) holdBack(limit int64) {
	var dying int64
	for _, p := range e.all {
		if p.isDoomed() {
			dying += p.own
		}
	}
	for _, p := range e.all {
		pause := dying > smallWorker && e.resident+dying > limit && p.own > p.base+smallWorker/2 && !p.isDoomed()
		if pause && !p.paused {
			p.paused = p.command.Process.Signal(syscall.SIGSTOP) == nil
		} else if !pause && p.paused {
			_, p.paused = p.command.Process.Signal(syscall.SIGCONT), false // it may have ended
		}
	}
}

// reclaim frees the memory that no statement needs.
func (e *Engine) reclaim(goal int64) {
	for _, p := range slices.Clone(e.idle) {
		if size := p.own + p.shared; e.resident > goal && (len(e.idle) > 1 || size > p.base+smallWorker) {
			e.resident, e.spare = e.resident-size, e.spare-size
			e.retire(p)
		}
	}
	if e.resident <= goal {
		return
	}
	for _, p := range e.all {
		if p.own > p.base+smallWorker {
			p.trim()
		}
	}
	if time.Since(e.collectedAt) > collectEvery && e.collecting.TryLock() {
		e.collectedAt = time.Now()
		go func() {
			defer e.collecting.Unlock()
			debug.FreeOSMemory()
		}()
	}
}

func (p *process) trim() {
	if time.Since(p.trimmedAt) > trimEvery {
		p.trimmedAt = time.Now()
		go func() { _ = p.link.Tell(wire.Trim, 0) }() // its ceiling holds either way
	}
}

func (e *Engine) killLargest(limit int64) {
	var largest *process
	for _, p := range e.all {
		if p.ready && !p.isDoomed() && p.own > p.base+smallWorker && (largest == nil || p.own > largest.own) {
			largest = p
		}
	}
	if largest != nil {
		e.resident -= largest.own + largest.shared
		largest.kill(limits.Largest(limits.Memory, "memory", limit, largest.own+largest.shared))
	}
}

// admit counts one more executor, if the server has the memory for it. A few always run.
func (e *Engine) admit(kind *loans, urgent bool) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if kind.count >= kind.assured && !urgent {
		e.refresh()
		if e.resident-e.spare+int64(e.fresh+len(e.waiting)+1)*workerBytes > e.limits.Get().Memory {
			return false
		}
	}
	kind.count, e.fresh = kind.count+1, e.fresh+1
	return true
}

func (e *Engine) dismiss(kind *loans) {
	e.mu.Lock()
	defer e.mu.Unlock()
	kind.count, e.fresh = kind.count-1, max(0, e.fresh-1)
}
