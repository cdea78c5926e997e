package worker

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/internal/limits"
	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

const (
	// spareFor is how long a worker that a burst left behind, or that has grown, stays idle.
	spareFor = 10 * time.Second
	// keptWorkers stay for good.
	keptWorkers = 2
	// These many executors can run however short memory is.
	assuredLasting, assuredBrief = 8, 2
	// startWait ends a worker that does not come up.
	startWait = time.Minute
)

var errRetired = pushdown.Errorf(pushdown.Unavailable, "the worker process has been retired")

// Engine implements [engine.Engine] with a pool of workers.
type Engine struct {
	limits    *limits.Live
	spillDir  string
	cores     int
	bindSlots bindSlots
	server    gauge
	warming   sync.WaitGroup

	mu       sync.Mutex
	all      []*process
	idle     []*process // the latest last, so that the warmest is used first
	waiting  []chan grant
	starting int
	closed   bool
	sweeper  *time.Timer
	watch
}

type grant struct {
	*process
	err error
}

// New starts an engine, and its first worker in the background. Executors put what
// exceeds their memory in spillDir. If that is empty, such a query fails.
func New(allowed *limits.Live, spillDir string) (*Engine, error) {
	server, err := gaugeOf(os.Getpid())
	if err != nil {
		return nil, pushdown.Errorf(pushdown.Internal, "cannot measure the server's memory: %w", err)
	}
	e := &Engine{limits: allowed, spillDir: spillDir, cores: parallel.Cores, server: server}
	e.lasting.assured, e.brief.assured = assuredLasting, assuredBrief
	e.bindSlots.shared, e.bindSlots.own = make(chan struct{}, max(4, e.cores)-1), map[string]*ownSlot{}
	// A failure here comes again, and is reported, at the first query.
	e.warming.Go(func() { _ = e.Binder("").SyntaxError(context.Background(), "SELECT 1") })
	return e, nil
}

// Close ends the idle workers, and others as they come back.
func (e *Engine) Close() {
	e.warming.Wait()
	e.mu.Lock()
	e.closed = true
	if e.sweeper != nil {
		e.sweeper.Stop()
	}
	ending := slices.DeleteFunc(slices.Clone(e.all), func(p *process) bool { return p.lent })
	for _, p := range ending {
		e.retire(p)
	}
	e.server.close()
	e.mu.Unlock()
	for _, p := range ending {
		<-p.exited
	}
}

func (e *Engine) allowance() engine.Usage {
	now := e.limits.Get()
	return engine.Usage{Memory: now.QueryMemory, Spill: now.QuerySpill}
}

// take lends an idle worker, or else the first to come back or come up.
func (e *Engine) take(ctx context.Context) (*process, error) {
	e.mu.Lock()
	for len(e.idle) > 0 {
		p := e.idle[len(e.idle)-1]
		if e.isFit(p) {
			defer e.mu.Unlock()
			e.idle = e.idle[:len(e.idle)-1]
			e.lend(p)
			return p, nil
		}
		e.retire(p)
	}
	granted := make(chan grant, 1)
	e.waiting = append(e.waiting, granted)
	e.supply(0)
	e.mu.Unlock()
	select {
	case g := <-granted:
		return g.process, g.err
	case <-ctx.Done():
	}
	e.mu.Lock()
	e.waiting = slices.DeleteFunc(e.waiting, func(other chan grant) bool { return other == granted })
	e.mu.Unlock()
	if len(granted) > 0 {
		if g := <-granted; g.err == nil {
			e.put(g.process)
		}
	}
	return nil, context.Cause(ctx)
}

func (e *Engine) isFit(p *process) bool {
	return !p.isDoomed() && !p.spent.Load() && p.settings.Allowance == e.allowance()
}

// put ends a loan.
func (e *Engine) put(p *process) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.measuredAt = time.Time{} // its memory is no query's now
	e.takeBack(p)
}

func (e *Engine) takeBack(p *process) {
	switch p.lent = false; {
	case p.gone:
		p.memory.Close()
	case !e.isFit(p) || !p.memory.IsEmpty() || e.closed && len(e.waiting) == 0:
		e.retire(p)
	case len(e.waiting) > 0:
		e.lend(p)
		e.answerFirst(grant{process: p})
	default:
		p.idleSince, e.idle = time.Now(), append(e.idle, p)
		if e.sweeper == nil {
			e.sweeper = time.AfterFunc(spareFor, e.sweep)
		}
	}
}

func (e *Engine) answerFirst(g grant) {
	e.waiting[0] <- g
	e.waiting = e.waiting[1:]
}

// retire ends a worker that is not lent. Nothing else returns its memory as surely.
func (e *Engine) retire(p *process) {
	e.idle = slices.DeleteFunc(e.idle, func(other *process) bool { return other == p })
	p.kill(errRetired)
}

// supply starts workers for those who wait, and some to spare. It starts only a few
// at once, since most loans end sooner than a start does.
func (e *Engine) supply(spare int) {
	for ; e.starting < min(len(e.waiting)+spare, (e.cores+1)/2); e.starting++ {
		go e.start()
	}
}

func (e *Engine) start() {
	p, err := startProcess(wire.Settings{Allowance: e.allowance(), Threads: e.cores}, e.spillDir)
	if err != nil {
		err = pushdown.Errorf(pushdown.ResourceExhausted, "cannot start a worker process: %w", err)
	} else {
		e.mu.Lock()
		e.all = append(e.all, p)
		e.lend(p)
		e.mu.Unlock()
		go e.attend(p)
		ctx, cancel := context.WithTimeoutCause(context.Background(), startWait, pushdown.Errorf(pushdown.Internal, "a worker process did not start"))
		_, err = p.ask(ctx, wire.Request{Operation: wire.Start, Settings: p.settings})
		cancel()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.starting--
	if err != nil && len(e.waiting) > 0 {
		e.answerFirst(grant{err: err})
	}
	if p != nil {
		p.ready, p.base = err == nil, p.gauge.read()
		p.spent.Store(err != nil)
		e.takeBack(p)
	}
	e.supply(0)
}

func (e *Engine) attend(p *process) {
	p.attend()
	e.mu.Lock()
	defer e.mu.Unlock()
	p.gone = true
	p.gauge.close()
	e.retire(p)
	e.all = slices.DeleteFunc(e.all, func(other *process) bool { return other == p })
	if !p.lent {
		p.memory.Close()
	}
	if p.ready && !e.closed && len(e.all) == 0 {
		e.supply(1)
	}
}

func (e *Engine) sweep() {
	e.mu.Lock()
	defer e.mu.Unlock()
	again := false
	for _, p := range slices.Clone(e.idle) {
		switch isSpare := len(e.idle) > keptWorkers || p.measure() > p.base+smallWorker; {
		case isSpare && time.Since(p.idleSince) >= spareFor:
			e.retire(p)
		case isSpare:
			again = true
		}
	}
	if e.sweeper = nil; again && !e.closed {
		e.sweeper = time.AfterFunc(spareFor/2, e.sweep)
	}
}
