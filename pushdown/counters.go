package pushdown

import (
	"maps"
	"sync"
)

// Metric names a row of EXPLAIN ANALYZE. A source may add its own.
type Metric string

// The metrics that mean the same for every source.
const (
	FilesTotal     Metric = "files_total"
	FilesRead      Metric = "files_read"
	RowGroupsTotal Metric = "row_groups_total"
	RowGroupsRead  Metric = "row_groups_read"
	BytesRead      Metric = "bytes_read"
	RowsFromSource Metric = "rows_from_source" // counted by the gateway
	RowsDropped    Metric = "rows_dropped"     // by a run-time filter, whose name follows
)

// Counters holds one scan's metrics. It is safe for concurrent use, and a nil
// *Counters counts nothing.
type Counters struct {
	mu     sync.Mutex
	totals map[Metric]int64
	seen   map[[2]string]bool
}

// Add raises a metric by n. Adding zero makes it appear.
func (c *Counters) Add(metric Metric, n int64) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(metric, n)
}

// AddOnce raises a metric by one for each distinct key, such as a file that
// several splits read.
func (c *Counters) AddOnce(metric Metric, key string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = map[[2]string]bool{}
	}
	if id := [2]string{string(metric), key}; !c.seen[id] {
		c.seen[id] = true
		c.add(metric, 1)
	}
}

func (c *Counters) add(metric Metric, n int64) {
	if c.totals == nil {
		c.totals = map[Metric]int64{}
	}
	c.totals[metric] += n
}

// Totals returns a copy of the metrics so far.
func (c *Counters) Totals() map[Metric]int64 {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.totals)
}
