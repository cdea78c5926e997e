package plan

import (
	"sync"
	"time"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Trace is what one task's run measures, for EXPLAIN ANALYZE. Read it once the run has ended.
type Trace struct {
	mu sync.Mutex
	// Runs are the executor's, of which the remainder's is the last.
	Runs  []*Run
	Scans []TracedScan
	// Batches is the most memory that the query's batches held.
	Batches int64
}

// Run is one statement in an executor.
type Run struct {
	engine.Profile
	// HeldAs is the input as which later runs read its rows, if it IsHeld.
	HeldAs int
	IsHeld bool
}

// TracedScan is a scan as it was read.
type TracedScan struct {
	// Source has been given its join keys. It is nil if no part was opened.
	Source pushdown.Scan
	Splits []pushdown.Split
	Opened int64
	// IsHeld says that it was read before the executor ran, for its keys.
	IsHeld bool
	// Time was spent in its readers, summed over threads.
	Time time.Duration
}

// NewTrace is for a task with so many scans.
func NewTrace(scans int) *Trace { return &Trace{Scans: make([]TracedScan, scans)} }

// Begin returns the profile for a run to fill. It is nil if the trace is.
func (t *Trace) Begin() *engine.Profile {
	if t == nil {
		return nil
	}
	run := &Run{}
	t.Change(func() { t.Runs = append(t.Runs, run) })
	return &run.Profile
}

// Hold notes that an input is now the rows of the run with this profile or, with none, of its own scan.
func (t *Trace) Hold(input int, profile *engine.Profile) {
	if t == nil {
		return
	}
	t.Change(func() {
		if profile == nil {
			t.Scans[input].IsHeld = true
		}
		for _, run := range t.Runs {
			if &run.Profile == profile {
				run.HeldAs, run.IsHeld = input, true
			}
		}
	})
}

// Change runs change under the trace's lock.
func (t *Trace) Change(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}
