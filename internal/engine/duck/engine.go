package duck

import (
	"context"
	"runtime"
	"strings"
	"sync"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Options configure an [Engine].
type Options struct {
	// SpillDir is where executors put what exceeds their memory. If it is
	// empty, such a query fails.
	SpillDir string
	// Allowance is what one executor may use. It is asked at each loan.
	Allowance func() engine.Usage
}

// warmExecutors is how many idle executors are kept. A new one costs about as
// much as five small queries.
const warmExecutors = 8

// Engine implements [engine.Engine].
type Engine struct {
	options    Options
	bindSlots  bindSlots
	binders    idle[*binder]
	executors  map[engine.Threads]*idle[*executor]
	functions  func() (map[string]engine.FunctionKind, error)
	aggregates func() ([]string, error)
	warming    sync.WaitGroup
}

// New starts an engine, and warms it in the background.
func New(options Options) *Engine {
	// Binding is outside any memory limit, so only a few run at once.
	slots := max(4, runtime.GOMAXPROCS(0))
	e := &Engine{options: options}
	e.bindSlots.shared, e.bindSlots.own = make(chan struct{}, slots-1), map[string]*ownSlot{}
	e.binders.least, e.binders.most = 2, slots
	e.executors = map[engine.Threads]*idle[*executor]{engine.AllThreads: {least: 1, most: warmExecutors}, engine.OneThread: {least: 1, most: warmExecutors}}
	e.aggregates = sync.OnceValues(func() ([]string, error) { return e.queryTexts(aggregatesSQL) })
	e.functions = sync.OnceValues(e.loadFunctions)
	// A failure here comes again, and is reported, at the first query.
	e.warming.Go(func() { _, _ = e.functions() })
	e.warming.Go(func() { _ = e.Binder("").SyntaxError(context.Background(), "SELECT 1") })
	return e
}

func (e *Engine) Close() {
	e.warming.Wait()
	e.binders.close()
	for _, executors := range e.executors {
		executors.close()
	}
}

func (e *Engine) Binder(user string) engine.Binder { return userBinder{e, user} }

func (e *Engine) Borrow(threads engine.Threads) (engine.Executor, error) {
	executor, err := e.borrow(threads)
	if err != nil {
		return nil, err
	}
	return executor, nil
}

func (e *Engine) borrow(threads engine.Threads) (*executor, error) {
	allowance, pool, count := e.options.Allowance(), e.executors[threads], runtime.GOMAXPROCS(0)
	if threads == engine.OneThread {
		count = 1
	}
	for {
		executor, ok := pool.take()
		if !ok {
			return newExecutor(e.options.SpillDir, allowance, count, pool)
		}
		if executor.allowance == allowance {
			return executor, nil
		}
		executor.close()
	}
}

func constantMacros(constants []engine.Constant) string {
	var sql strings.Builder
	for _, constant := range constants {
		sql.WriteString("CREATE OR REPLACE TEMP MACRO " + pushdown.QuoteName(constant.Function) + "() AS CAST(" + pushdown.QuoteText(constant.Text) + " AS VARCHAR);")
	}
	return sql.String()
}
