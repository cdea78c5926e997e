package main

import (
	"os"
	"runtime"
	"runtime/debug"
	gauges "runtime/metrics"
	"time"
)

// A large heap is mostly pooled buffers, which cost the collector nothing to
// mark and would by default be matched by as much garbage. A small heap at the
// same percentage would be collected every few queries, emptying the pools.
//
// In paired runs on two cores, a full scan of TPC-H lineitem peaked at 233 MB
// against 275 MB with GOGC=100, with no steady difference in time. A lookup by
// key took 10.9 ms, against 12.1 ms with a fixed GOGC=40.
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
	const smallestHeap = 4 << 20 // which the runtime assumes of a smaller one
	// Pointers do cost it: with 5,000 tables open, the least percentage made a listing take 1.5 times as long.
	live := max(readGauge("/gc/heap/live:bytes"), smallestHeap)
	garbage := max(leastGarbage, min(readGauge("/gc/scan/heap:bytes")*3/2, live))
	debug.SetGCPercent(max(leastGCPercent, int(100*garbage/live)))
	runtime.AddCleanup(new(*int), func(struct{}) { tuneCollector() }, struct{}{})
}

func readGauge(name string) uint64 {
	sample := []gauges.Sample{{Name: name}}
	gauges.Read(sample)
	return sample[0].Value.Uint64()
}

// releaseWhenQuiet returns the memory of a burst of work to the system. An idle
// process makes no garbage, so its pools would otherwise stay full for minutes.
func releaseWhenQuiet() {
	const period, quietBytes, burstBytes = 5 * time.Second, 8 << 20, 128 << 20
	var previous, released uint64
	quiet := 0
	for range time.Tick(period) {
		allocated := readGauge("/gc/heap/allocs:bytes")
		if quiet++; allocated-previous > quietBytes {
			quiet = 0
		}
		previous = allocated
		if quiet >= 2 && allocated-released > burstBytes {
			released = allocated
			runtime.GC() // a pool keeps its buffers through one cycle
			debug.FreeOSMemory()
		}
	}
}
