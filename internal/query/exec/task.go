package exec

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

// taskRun is one run of a task. It is also the [engine.Inputs] of its small sides.
type taskRun struct {
	*Reading
	plan.Task
	// snapshots has the one that the scans of each catalog share.
	snapshots map[string]*pushdown.Snapshot
	// held are the rows of small sides that have run, by input. Those that are
	// results, and no scan's own rows, follow the scans.
	held       map[int]heldRows
	results    int
	roomToHold atomic.Int64
	// narrowed has the scans whose estimates do not show the keys that they were given.
	narrowed map[int]bool
	// scanned is the memory of batches on their way to an executor.
	scanned memory.Allocator
}

func (t *taskRun) run(ctx context.Context, who auth.Principal) error {
	defer t.release()
	for i := range t.Scans {
		if err := t.Scans[i].Rebuild(ctx, t.runner.options.Catalog, who); err != nil {
			return err
		}
		t.addToSnapshot(t.Scans[i])
	}
	if t.Direct != nil {
		t.expectReads(map[int]int{0: 1})
		return t.readDirectly(ctx)
	}
	err := t.runSmallSides(ctx)
	for i := 0; i < len(t.Scans) && err == nil; i++ {
		err = t.listDeferred(ctx, i)
	}
	if err != nil {
		return err
	}
	return t.execute(ctx, engine.Query{SQL: strings.Join(t.Remainder, ""), Schema: t.Columns, Profile: t.Trace.Begin()}, lastInputs{t}, t.Output)
}

func (t *taskRun) release() {
	for _, held := range t.held {
		for _, rows := range held.parts {
			rows.Release()
		}
	}
	for _, snapshot := range t.snapshots {
		snapshot.Release()
	}
}

func (t *taskRun) snapshotOf(scan plan.Scan) *pushdown.Snapshot {
	return t.snapshots[scan.Table.Name[0]]
}

func (t *taskRun) addToSnapshot(scan plan.Scan) {
	name := scan.Table.Name
	if t.snapshotOf(scan) == nil {
		t.snapshots[name[0]] = &pushdown.Snapshot{Name: scan.SnapshotName, Shared: scan.Shared, Expires: time.Now().Add(t.runner.options.Lifetime)}
	}
	snapshot := t.snapshotOf(scan)
	for _, read := range scan.Tables() {
		if table := (pushdown.TableName{Schema: read.Name[1], Table: read.Name[2]}); read.IsInSnapshot() && !slices.Contains(snapshot.Tables, table) {
			snapshot.Tables = append(snapshot.Tables, table)
		}
	}
}

// expectReads tells each snapshot how many reads are left, given how many times
// each scan will run, so that it can end with the last.
func (t *taskRun) expectReads(runs map[int]int) {
	reads := map[*pushdown.Snapshot]int{}
	for i, scan := range t.Scans {
		if scan.Table.IsInSnapshot() {
			reads[t.snapshotOf(scan)] += runs[i] * len(scan.Splits)
		}
	}
	for snapshot, count := range reads {
		snapshot.Expect(count)
	}
}

func (t *taskRun) listDeferred(ctx context.Context, index int) error {
	scan := &t.Scans[index]
	if !scan.Deferred {
		return nil
	}
	return scan.ListSplits(ctx, pushdown.PlanOptions{Evaluate: t.evaluator(), Snapshot: t.snapshotOf(*scan)})
}

func (t *taskRun) evaluator() pushdown.Evaluator {
	return engine.Evaluator(t.runner.options.Engine, t.endpoint.Settings.TimeZone, t.runner.options.Allocator)
}

func (t *taskRun) execute(ctx context.Context, query engine.Query, inputs engine.Inputs, output engine.Output) error {
	executor, err := t.running.borrow(ctx, t.runner.options.Engine)
	if err != nil {
		return err
	}
	defer t.running.giveBack()
	t.scanned = executor.Allocator(t.Options.Allocator)
	query.Inputs = make([]engine.Input, len(t.Scans)+t.results)
	for i, scan := range t.Scans {
		query.Inputs[i] = engine.Input{Schema: scan.Source.Schema(), Rows: scan.Estimate.Rows, Parts: len(scan.Splits), Screen: scan.Screen}
	}
	for i, held := range t.held {
		query.Inputs[i] = held.Input
	}
	query.TimeZone, query.Constants, query.OneOfMany = t.endpoint.Settings.TimeZone, t.Constants, t.endpoint.Index > 0
	return t.running.nameLimit(executor.Run(ctx, query, inputs, output, t.Options.Allocator), t.runner.options.Limits.Get())
}

func (*taskRun) Planned(map[int]int) {}

func (t *taskRun) Open(ctx context.Context, input, part int) (pushdown.Reader, error) {
	if held, ok := t.held[input]; ok {
		return held.parts[part].Open(ctx, 0, 0)
	}
	return t.openScan(ctx, input, part, cmp.Or(t.scanned, t.Options.Allocator))
}

func (t *taskRun) openScan(ctx context.Context, input, part int, allocator memory.Allocator) (pushdown.Reader, error) {
	scan, options := t.Scans[input], t.Options
	options.Counters, options.Snapshot, options.Dictionaries = scan.Counters, t.snapshotOf(scan), t.Direct == nil
	options.Allocator = allocator
	if t.Trace != nil {
		return t.openTraced(ctx, input, part, options)
	}
	reader, err := scan.Source.Open(ctx, scan.Splits[part], options)
	if err != nil {
		return nil, err
	}
	return countedReader{reader, scan.Counters}, nil
}

// lastInputs are those of the remainder, after which nothing is read.
type lastInputs struct{ *taskRun }

func (l lastInputs) Planned(runs map[int]int) {
	if !l.Recursive {
		l.expectReads(runs)
	}
}

type countedReader struct {
	pushdown.Reader
	counters *pushdown.Counters
}

func (r countedReader) Next() (arrow.RecordBatch, error) {
	batch, err := r.Reader.Next()
	if err == nil {
		r.counters.Add(pushdown.RowsFromSource, batch.NumRows())
	}
	return batch, err
}

// Delegate implements [pushdown.Delegator], if the source's reader does.
func (r countedReader) Delegate(do func(pushdown.Chore) (pushdown.Report, error)) {
	if delegator, ok := r.Reader.(pushdown.Delegator); ok {
		delegator.Delegate(func(chore pushdown.Chore) (pushdown.Report, error) {
			report, err := do(chore)
			r.counters.Add(pushdown.RowsFromSource, report.Rows)
			return report, err
		})
	}
}
