package exec

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/internal/limits"
	"flightgate/internal/parallel"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/result"
	"flightgate/internal/room"
	"flightgate/pushdown"
)

// Options configure a [Runner].
type Options struct {
	Engine  engine.Engine
	Catalog *catalog.Catalog
	// Allocator provides every batch's memory.
	Allocator memory.Allocator
	Limits    *limits.Live
	SpillDir  string
	// Lifetime is how long a source may hold the snapshot of one task.
	Lifetime time.Duration
}

// Runner reads endpoints. It is safe for concurrent use.
type Runner struct {
	options  Options
	governor *governor
	// workers holds a token for each goroutine that is reading ahead.
	workers chan struct{}
	room    *room.Pool
}

// New starts nothing.
func New(options Options) *Runner {
	g := &governor{limits: options.Limits, engine: options.Engine, running: map[string]*runningQuery{}, stored: storedFiles{files: map[string]*storedFile{}}}
	return &Runner{options, g, make(chan struct{}, 2*parallel.Cores), room.NewPool(options.Limits, options.SpillDir)}
}

// WithCatalog returns the runner for another view of its catalog.
func (r *Runner) WithCatalog(tables *catalog.Catalog) *Runner {
	with := *r
	with.options.Catalog = tables
	return &with
}

// Room is what statements hold outside their batches and executors.
func (r *Runner) Room() *room.Pool { return r.room }

// Usage returns the bytes that running queries hold in memory, and that they and stored results hold on disk.
func (r *Runner) Usage() (memory, spill int64) {
	memory, spill = r.governor.usage()
	stored, _ := r.governor.stored.usage()
	return memory, spill + stored
}

// Budget gives other work than a query a query's memory, until leave. The context
// ends if the work must give way to others.
func (r *Runner) Budget(ctx context.Context) (_ context.Context, _ pushdown.ReadOptions, leave func()) {
	ctx, running, leave := r.enter(ctx, rand.Text(), engine.OneThread)
	return ctx, pushdown.ReadOptions{Allocator: running.allocator}, leave
}

// enter joins a query, and lends the context a share of the server's room on its account.
func (r *Runner) enter(ctx context.Context, id string, threads engine.Threads) (context.Context, *runningQuery, func()) {
	ctx, running, leave := r.join(ctx, id, threads)
	ctx, end := r.room.Lend(ctx, room.Account{
		Memory: &running.allocator.used, Disk: func(bytes int64) error { return r.stage(&running.allocator.staged, bytes) },
	})
	return ctx, running, func() {
		end()
		leave()
	}
}

// Reading is one endpoint being read. One goroutine uses it.
type Reading struct {
	// Columns are the result's, in DuckDB's own types.
	Columns *arrow.Schema
	Output  *result.Output
	// Options are for whatever reads rows on the endpoint's behalf.
	Options pushdown.ReadOptions

	runner   *Runner
	running  *runningQuery
	endpoint plan.Endpoint
}

// Read starts the sink, sends the rows that the endpoint holds itself, and has
// rest send the others.
func (r *Runner) Read(ctx context.Context, e plan.Endpoint, sink result.Sink, rest func(context.Context, *Reading) error) error {
	held, err := ipc.NewReader(bytes.NewReader(e.Columns))
	if err != nil {
		return fmt.Errorf("cannot read the ticket's schema: %w", err)
	}
	defer held.Release()
	ctx, running, leave := r.enter(ctx, e.Query, e.Threads)
	defer leave()
	running.feedsEditor.Store(e.Settings.FeedsEditor)
	output, err := result.NewOutput(sink, running.allocator, held.Schema(), e.Settings.Types)
	defer output.Drop()
	for err == nil && held.Next() {
		err = output.Write(held.RecordBatch())
	}
	if err = cmp.Or(err, held.Err()); err != nil {
		return err
	}
	options := pushdown.ReadOptions{Allocator: running.allocator}
	return rest(ctx, &Reading{held.Schema(), output, options, r, running, e})
}

// Run sends the rows of tasks. It returns nil only when every split has reported completion.
func (r *Reading) Run(ctx context.Context, who auth.Principal, tasks []plan.Task) error {
	for _, t := range tasks {
		t.Scans = slices.Clone(t.Scans) // which a run changes, and follow runs a task many times
		if err := (&taskRun{Reading: r, Task: t, snapshots: map[string]*pushdown.Snapshot{}}).run(ctx, who); err != nil {
			return err
		}
	}
	return r.Output.Flush()
}
