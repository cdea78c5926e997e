//go:build linux

package load

import (
	"encoding/json"
	"flag"
	"os"
	"testing"
	"time"

	"flightgate/tests/harness"
)

var reportPath = flag.String("report", "", "a file for the figures, as JSON")

// settleTime is how long an idle gateway may take to give everything back.
const settleTime = 45 * time.Second

// A gauge is something that the gateway holds, before and after the load.
type gauge struct {
	Name                   string
	Before, After, Allowed float64
}

// holdings reads each gauge. Its Allowed is what may stay beyond the baseline.
func holdings(p *process, w *World) []gauge {
	// An idle connection is the pool's, and a lease is a snapshot that waits for its tickets.
	var pooled, leases, all float64
	harness.Must(p.t, w.Postgres.DB.QueryRow(`
		SELECT count(*) FILTER (WHERE state = 'idle'), count(*) FILTER (WHERE state = 'idle in transaction' AND query LIKE '%pg_export_snapshot%'), count(*)
		FROM pg_stat_activity WHERE backend_type = 'client backend' AND application_name LIKE 'flightgate%'`).Scan(&pooled, &leases, &all))
	files, sockets := p.descriptors()
	series := p.metrics()
	metric := func(name string) float64 {
		value, ok := series[name]
		if !ok {
			p.t.Fatalf("/metrics has no %s", name)
		}
		return value
	}
	const maxConnections, maxSnapshots = 8, 4 // the defaults
	return []gauge{
		{Name: "queries", After: metric("flightgate_queries_running") + metric("flightgate_queries_queued")},
		{Name: "bytes held by queries", After: metric("flightgate_memory_bytes") + metric("flightgate_spill_bytes")},
		{Name: "goroutines", After: metric("go_goroutines")},
		{Name: "open files", After: files},
		// The pool finds that a connection has died when it next wants it.
		{Name: "sockets", After: sockets, Allowed: maxConnections + maxSnapshots},
		{Name: "PostgreSQL connections in use", After: all - pooled - leases},
		{Name: "PostgreSQL connections beyond the pool and leases", After: max(0, pooled-maxConnections) + max(0, leases-maxSnapshots)},
		{Name: "MB of Go heap", After: metric("go_memstats_heap_alloc_bytes") / 1e6, Allowed: 32},
		{Name: "MB resident", After: metric("flightgate_resident_bytes") / 1e6, Allowed: 100},
	}
}

// baseline is the least of each gauge over a second, in which closed connections go.
func baseline(p *process, w *World) []gauge {
	p.renewWorkers()
	least := holdings(p, w)
	for range 5 {
		time.Sleep(200 * time.Millisecond)
		for i, now := range holdings(p, w) {
			least[i].After = min(least[i].After, now.After)
		}
	}
	return least
}

func awaitBaseline(p *process, w *World, before []gauge) []gauge {
	harness.Within(p.t, settleTime, "the spare workers end", func() bool { return len(harness.Workers(p.Pid())) <= 2 })
	p.renewWorkers()
	for deadline := time.Now().Add(settleTime); ; time.Sleep(time.Second) {
		gauges := holdings(p, w)
		var over []gauge
		for i := range gauges {
			if gauges[i].Before = before[i].After; gauges[i].After > gauges[i].Before+gauges[i].Allowed {
				over = append(over, gauges[i])
			}
		}
		if len(over) == 0 {
			return gauges
		}
		if time.Now().After(deadline) {
			p.t.Errorf("not given back: %+v", over)
			return gauges
		}
	}
}

func TestMixedClients(t *testing.T) {
	world := NewWorld(t, 200_000)
	gateway := startProcess(t, world)
	run := Prepare(t, world, gateway.Address, gateway.Pid())
	before := baseline(gateway, world)
	peak := gateway.WatchMemory(t)
	outcome := run.Load(64)
	gauges := awaitBaseline(gateway, world, before)
	t.Logf("%+v, after a peak of %.0f MB", gauges, float64(peak())/1e6)

	if *reportPath != "" {
		report, err := json.Marshal(struct {
			Outcome
			Gauges                []gauge
			CPUSeconds, PeakBytes float64
		}{outcome, gauges, gateway.metrics()["process_cpu_seconds_total"], float64(peak())})
		harness.Must(t, err)
		harness.Must(t, os.WriteFile(*reportPath, report, 0o600))
	}
}
