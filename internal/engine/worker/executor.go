package worker

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/internal/limits"
)

// asideWait ends a worker that neither measures nor resizes itself.
const asideWait = time.Minute

// executor is the loan of a worker.
type executor struct {
	engine  *Engine
	process *process
	threads engine.Threads
	loans   *loans
}

// Borrow implements [engine.Engine].
func (e *Engine) Borrow(ctx context.Context, threads engine.Threads) (engine.Executor, error) {
	// An admin must be able to find the queries that hold the memory.
	if call := limits.CallOf(ctx); !e.admit(&e.lasting, call.IsUrgent()) {
		defer call.AwaitMemory()()
		if err := e.awaitRoom(ctx, &e.lasting); err != nil {
			return nil, err
		}
	}
	return e.borrow(ctx, threads, &e.lasting)
}

// BorrowBriefly implements [engine.Engine].
func (e *Engine) BorrowBriefly(ctx context.Context) (engine.Executor, error) {
	if err := e.awaitRoom(ctx, &e.brief); err != nil {
		return nil, err
	}
	return e.borrow(ctx, engine.OneThread, &e.brief)
}

func (e *Engine) awaitRoom(ctx context.Context, kind *loans) error {
	for !e.admit(kind, false) {
		if time.Sleep(watchEvery); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// borrow takes a worker for a loan that has been admitted.
func (e *Engine) borrow(ctx context.Context, threads engine.Threads, kind *loans) (engine.Executor, error) {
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
