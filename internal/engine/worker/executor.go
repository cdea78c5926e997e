package worker

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/internal/limits"
)

const (
	// roomWait ends the wait for memory to run an executor in.
	roomWait = 30 * time.Second
	// asideWait ends a worker that neither measures nor resizes itself.
	asideWait = time.Minute
)

// executor is the loan of a worker.
type executor struct {
	engine  *Engine
	process *process
	threads engine.Threads
	loans   *loans
}

// Borrow implements [engine.Engine].
func (e *Engine) Borrow(ctx context.Context, threads engine.Threads) (engine.Executor, error) {
	return e.borrow(ctx, threads, &e.lasting)
}

// BorrowBriefly implements [engine.Engine].
func (e *Engine) BorrowBriefly(ctx context.Context) (engine.Executor, error) {
	return e.borrow(ctx, engine.OneThread, &e.brief)
}

func (e *Engine) borrow(ctx context.Context, threads engine.Threads, kind *loans) (engine.Executor, error) {
	for began := time.Now(); !e.admit(kind); time.Sleep(watchEvery) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if time.Since(began) > roomWait {
			return nil, limits.Memory.Refuse("the running queries have held all %s of memory for %s; run it again later", limits.SizeText(e.limits.Get().Memory), roomWait)
		}
	}
	p, err := e.take(ctx)
	if err != nil {
		e.dismiss(kind)
		return nil, err
	}
	return executor{e, p, threads, kind}, nil
}

func (x executor) Return() {
	x.engine.put(x.process)
	x.engine.dismiss(x.loans)
}

func (x executor) Allocator(heap memory.Allocator) memory.Allocator {
	return x.process.memory.Allocator(heap)
}

func (x executor) Resident() int64 {
	x.engine.mu.Lock()
	defer x.engine.mu.Unlock()
	return max(0, x.process.own-x.process.base)
}

func (x executor) aside(request wire.Request) (wire.Reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), asideWait)
	defer cancel()
	request.Threads = x.threads
	return x.process.ask(ctx, request)
}

func (x executor) Usage() (engine.Usage, error) {
	reply, err := x.aside(wire.Request{Operation: wire.Usage})
	return reply.Usage, err
}

func (x executor) Resize(memory int64) error {
	x.process.spent.Store(true) // so that no other query inherits the limit
	_, err := x.aside(wire.Request{Operation: wire.Resize, Bytes: memory})
	return err
}
