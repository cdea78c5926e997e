package engine

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"time"

	"flightgate/pushdown"
)

// Options configure an [Engine].
type Options struct {
	// SpillDir is where executors put what exceeds their memory. If it is
	// empty, such a query fails.
	SpillDir string
	// Allowance is asked at each loan of an executor.
	Allowance func() Allowance
}

// warmExecutors is how many idle executors are kept. A new one costs about as
// much as five small queries.
const warmExecutors = 8

// Engine lends binders and executors. It is safe for concurrent use.
type Engine struct {
	options    Options
	bindSlots  bindSlots
	binders    idle[*Binder]
	executors  map[Threads]*idle[*Executor]
	memo       *memo
	functions  func() (map[string]FunctionKind, error)
	aggregates func() ([]string, error)
	warming    sync.WaitGroup
}

// New starts an engine, and warms it in the background.
func New(options Options) *Engine {
	// Binding is outside any memory limit, so only a few run at once.
	slots := max(4, runtime.GOMAXPROCS(0))
	e := &Engine{options: options, memo: newMemo()}
	e.bindSlots.shared, e.bindSlots.own = make(chan struct{}, slots-1), map[string]*ownSlot{}
	e.binders.least, e.binders.most = 2, slots // a query's own, and one that works ahead
	e.executors = map[Threads]*idle[*Executor]{AllThreads: {least: 1, most: warmExecutors}, OneThread: {least: 1, most: warmExecutors}}
	e.aggregates = sync.OnceValues(func() ([]string, error) { return e.queryTexts(aggregatesSQL) })
	e.functions = sync.OnceValues(e.loadFunctions)
	// A failure here comes again, and is reported, at the first query.
	e.warming.Go(func() { _, _ = e.functions() })
	e.warming.Go(func() { _ = e.Bind(context.Background(), "", func(*Binder) error { return nil }) })
	return e
}

// Close frees the idle instances, and others as they come back.
func (e *Engine) Close() {
	e.warming.Wait()
	e.binders.close()
	for _, executors := range e.executors {
		executors.close()
	}
}

// Bind lends a user a binder for the length of use.
func (e *Engine) Bind(ctx context.Context, user string, use func(*Binder) error) error {
	release, err := e.bindSlots.take(ctx, user)
	if err != nil {
		return err
	}
	defer release()
	binder, ok := e.binders.take()
	if !ok {
		if binder, err = newBinder(e.memo); err != nil {
			return err
		}
	}
	binder.ctx = ctx
	err = guarded(func() error { return use(binder) })
	if binder.harmed || len(binder.shadows) > maxShadows {
		binder.close()
	} else {
		e.binders.put(binder)
	}
	return err
}

// aheadFor bounds the work done for a query that may never be run.
const aheadFor = time.Second

// RegularizeAhead starts on a timeless query that a client is about to run, if
// binders are to spare. A failure comes again when the query is planned.
func (e *Engine) RegularizeAhead(user string, scope Scope, sql string) {
	if len(e.bindSlots.shared) > cap(e.bindSlots.shared)/4 {
		return
	}
	e.warming.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), aheadFor)
		defer cancel()
		_ = e.Bind(ctx, user, func(binder *Binder) error {
			binder.SetScope(scope)
			regular, err := binder.Regularize(sql, true)
			if err == nil {
				_, err = binder.Parse(regular)
			}
			return err
		})
	})
}

// Threads says how an executor runs.
type Threads bool

// OneThread is the caller's own. It suits work that cannot be divided, where
// waking DuckDB's threads costs more than a small query does.
const (
	AllThreads Threads = false
	OneThread  Threads = true
)

// Borrow lends an executor until [Engine.Return]. It never waits for one.
func (e *Engine) Borrow(threads Threads) (*Executor, error) {
	allowance := e.options.Allowance()
	for {
		executor, ok := e.executors[threads].take()
		if !ok {
			return newExecutor(e.options.SpillDir, allowance, threads)
		}
		if executor.allowance == allowance {
			return executor, nil
		}
		executor.close()
	}
}

// Return takes back an executor in which nothing runs any more.
func (e *Engine) Return(executor *Executor) {
	if executor.harmed.Load() {
		executor.close()
		return
	}
	e.executors[executor.threads].put(executor)
}

// Constant overrides a function without arguments, such as current_user, so
// that it describes the gateway and not DuckDB.
type Constant struct {
	Function string `json:"function"`
	Text     string `json:"text"`
}

func constantMacros(constants []Constant) string {
	var sql strings.Builder
	for _, constant := range constants {
		value := pushdown.BytesValue(pushdown.Type{Kind: pushdown.Varchar}, []byte(constant.Text))
		sql.WriteString("CREATE OR REPLACE TEMP MACRO " + pushdown.QuoteName(constant.Function) + "() AS " + value.SQL() + ";")
	}
	return sql.String()
}
