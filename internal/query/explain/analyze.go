package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/pushdown"
)

// Run is what the caller measured of a plan whose tasks had traces.
type Run struct {
	Queueing, Planning, Execution time.Duration
	Rows                          int64
}

// Row is one measurement.
type Row struct {
	Of, Metric string
	Value      int64
}

const (
	microseconds = "microseconds"
	rowsOut      = "rows_out"
	execution    = "execution"
)

// Analyze returns the scans' counts, then the query's phases, then its operators from the top down.
func Analyze(ctx context.Context, p *planner.Plan, run Run) (rows []Row, _ error) {
	shown := shownOf(p)
	root, err := treeOf(ctx, shown)
	if err != nil {
		return nil, err
	}
	for i, scan := range shown.Scans {
		scan.Counters.Add(pushdown.RowsFromSource, 0)
		totals := scan.Counters.Totals()
		for _, metric := range slices.Sorted(maps.Keys(totals)) {
			rows = append(rows, Row{scan.Name, string(metric), totals[metric]})
		}
		if sql, parts := sent(p.Tasks, i); sql != "" {
			rows = append(rows, Row{scan.Name, remoteSQL + ": " + sql, parts})
		}
	}
	rows = append(rows,
		Row{"queueing", microseconds, run.Queueing.Microseconds()}, Row{"planning", microseconds, run.Planning.Microseconds()},
		Row{execution, microseconds, run.Execution.Microseconds()}, Row{execution, rowsOut, run.Rows})
	// Batches hold a policy's hidden rows on their way to its filter.
	if !slices.ContainsFunc(shown.Scans, func(scan planner.ShownScan) bool { return scan.Entry.Restriction != nil }) {
		peak := peakOf(p.Tasks)
		rows = append(rows, Row{execution, "peak_bytes", peak.Memory}, Row{execution, "spilled_bytes", peak.Spill})
	}
	list := stepList{rows: rows, scans: shown.Scans, isListed: map[int]bool{}}
	for _, top := range measure(p.Tasks, shown, root, run.Rows) {
		list.add(top, 0)
	}
	return list.rows, nil
}

// sent returns the first statement that a scan was read with, and how many parts were read.
func sent(tasks []plan.Task, scan int) (sql string, parts int64) {
	for _, task := range tasks {
		traced := task.Trace.Scans[scan]
		if parts == 0 && traced.Opened > 0 {
			details := plan.Describe(traced.Source, traced.Splits).Details
			if at := slices.IndexFunc(details, isRemoteSQL); at >= 0 {
				sql = details[at].Text
			}
		}
		parts += traced.Opened
	}
	return sql, parts
}

// peakOf adds the batches' peak to the executor's. The tasks ran one after another.
func peakOf(tasks []plan.Task) (peak engine.Usage) {
	for _, task := range tasks {
		peak.Memory = max(peak.Memory, task.Trace.Batches)
		for _, run := range task.Trace.Runs {
			peak = engine.Usage{Memory: max(peak.Memory, task.Trace.Batches+run.Peak.Memory), Spill: max(peak.Spill, run.Peak.Spill)}
		}
	}
	return peak
}

// measure returns one tree, unless DuckDB planned the tasks differently.
func measure(tasks []plan.Task, shown planner.Shown, root *operator, rows int64) (tops []*step) {
	if shown.Direct != nil {
		scan := &step{kind: engine.ScanOperator, rows: shown.Scans[0].Counters.Totals()[pushdown.RowsFromSource]}
		for _, task := range tasks {
			scan.time += task.Trace.Scans[0].Time
		}
		if shown.Direct.Limit != nil { // which only slices batches
			return []*step{{kind: engine.LimitOperator, text: root.text, time: unmeasured, rows: rows, inputs: []*step{scan}}}
		}
		return []*step{scan}
	}
	for _, task := range tasks {
		top := stepsOf(task.Trace, shown.Scans)
		if top == nil {
			continue
		} else if root != nil {
			top = label(top, root)
		}
		tops = add(tops, top)
	}
	return tops
}

const unmeasured time.Duration = -1

// stepList numbers steps, parents first.
type stepList struct {
	rows     []Row
	scans    []planner.ShownScan
	steps    int64
	isListed map[int]bool
}

func (l *stepList) add(s *step, parent int64) {
	l.steps++
	number, name := l.steps, fmt.Sprintf("#%d %s", l.steps, s.text)
	if s.kind == engine.ScanOperator && !l.isListed[s.scan] { // so that all of a scan's rows have one name
		name, l.isListed[s.scan] = l.scans[s.scan].Name, true
	}
	l.rows = append(l.rows, Row{name, "operator", number}, Row{name, "parent", parent})
	if s.time != unmeasured {
		l.rows = append(l.rows, Row{name, microseconds, s.time.Microseconds()})
	}
	l.rows = append(l.rows, Row{name, rowsOut, s.rows})
	for _, input := range s.inputs {
		l.add(input, number)
	}
}
