package worker

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker/internal/wire"
)

// Every worker of this program has the same functions, so they are listed once.
var (
	functions  = listing{operation: wire.ListFunctions}
	aggregates = listing{operation: wire.ListAggregates}
)

type listing struct {
	operation wire.Operation
	asking    sync.Mutex
	kinds     atomic.Pointer[map[string]engine.FunctionKind]
}

// get asks again after a failure.
func (l *listing) get(ctx context.Context, e *Engine) (map[string]engine.FunctionKind, error) {
	if l.kinds.Load() == nil {
		l.asking.Lock()
		defer l.asking.Unlock()
	}
	if kinds := l.kinds.Load(); kinds != nil {
		return *kinds, nil
	}
	reply, err := e.ask(ctx, wire.Request{Operation: l.operation, Threads: engine.OneThread})
	if err != nil {
		return nil, err
	}
	kinds := make(map[string]engine.FunctionKind, len(reply.Texts))
	for _, line := range reply.Texts {
		kinds[line[1:]] = engine.FunctionKind(line[0] - '0')
	}
	l.kinds.Store(&kinds)
	return kinds, nil
}

// FunctionKind implements [engine.Engine]. Any call of a binder has listed the functions.
func (e *Engine) FunctionKind(name string) engine.FunctionKind {
	kinds, err := functions.get(context.Background(), e)
	if err != nil {
		return engine.Volatile
	}
	return kinds[strings.ToLower(name)]
}

// IsAggregate implements [engine.Engine].
func (e *Engine) IsAggregate(name string) bool {
	if e.FunctionKind(name) != engine.OtherFunction {
		return false
	}
	kinds, err := aggregates.get(context.Background(), e)
	_, listed := kinds[strings.ToLower(name)]
	return err != nil || listed
}
