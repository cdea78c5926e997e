package main

import (
	"os"
	"runtime"
	"runtime/debug"
	gauges "runtime/metrics"
)

// A large heap is mostly pooled buffers, which cost the collector nothing to
// mark and would by default be matched by as much garbage. A small heap at the
// same percentage would be collected every few queries, emptying the pools.
const (
	leastGCPercent = 40
	leastGarbage   = 24 << 20
)

// tuneCollector sets the collector's percentage anew after each cycle, unless
// the user has set it.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []gauges.Sample{{Name: "/gc/heap/live:bytes"}}
	gauges.Read(live)
	const smallestHeap = 4 << 20 // which the runtime assumes of a smaller one
	debug.SetGCPercent(max(leastGCPercent, int(100*leastGarbage/max(live[0].Value.Uint64(), smallestHeap))))
	runtime.AddCleanup(new(*int), func(struct{}) { tuneCollector() }, struct{}{})
}
