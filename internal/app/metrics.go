package app

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/session"
	"flightgate/internal/session/transaction"
)

// Metrics has a registry of the server's own. No label holds a user's text.
type Metrics struct {
	*prometheus.Registry
	queries, refusals, reloads *prometheus.CounterVec
	duration                   prometheus.Histogram
	reloaded                   prometheus.Gauge
	rows, bytes                prometheus.Counter
}

const prefix = "flightgate_"

func newMetrics() *Metrics {
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: prefix + name, Help: help}
	}
	m := &Metrics{
		Registry: prometheus.NewRegistry(),
		queries:  prometheus.NewCounterVec(counter("queries_total", "Queries that have ended."), []string{"outcome"}),
		refusals: prometheus.NewCounterVec(counter("refusals_total", "Queries and messages that a limit refused or stopped."), []string{"limit"}),
		reloads:  prometheus.NewCounterVec(counter("config_reloads_total", "Attempts to reload the configuration."), []string{"outcome"}),
		reloaded: prometheus.NewGauge(prometheus.GaugeOpts{Name: prefix + "config_last_reload_successful", Help: "0 if the last reload failed, else 1."}),
		rows:     prometheus.NewCounter(counter("rows_total", "Rows that ended queries sent or wrote.")),
		bytes:    prometheus.NewCounter(counter("bytes_total", "Bytes of Arrow data that ended queries sent or received.")),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "query_duration_seconds", Help: "Time from a query's arrival to its end.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800},
		}),
	}
	// A series that starts at zero shows its first event as a rise.
	for _, state := range []limits.State{limits.Finished, limits.Failed, limits.Cancelled, limits.Abandoned} {
		m.queries.WithLabelValues(string(state))
	}
	for _, key := range limits.Refusing {
		m.refusals.WithLabelValues(string(key))
	}
	m.reloads.WithLabelValues("ok")
	m.reloads.WithLabelValues("failed")
	m.reloaded.Set(1)
	m.MustRegister(m.reloads, m.reloaded, m.queries, m.refusals, m.rows, m.bytes, m.duration,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// observe adds the gauges that are read from the services at each scrape.
func (m *Metrics) observe(tracker *limits.Tracker, sessions *session.Manager, transactions *transaction.Manager, queries *query.Service) {
	gauge := func(name, help string, value func() int64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, func() float64 { return float64(value()) })
	}
	m.MustRegister(
		gauge("queries_running", "Queries with an open call.", func() int64 { return int64(tracker.Count(limits.Running)) }),
		gauge("queries_queued", "Queries that wait for a slot.", func() int64 { return int64(tracker.Count(limits.Queued)) }),
		gauge("sessions", "Sessions that hold settings or views.", func() int64 { return int64(sessions.Count()) }),
		gauge("transactions", "Transactions with uncommitted writes.", func() int64 { return int64(transactions.Count()) }),
		gauge("memory_limit_bytes", "What the server and its workers may hold together.", func() int64 { return tracker.Limits().Get().Memory }),
		gauge("resident_bytes", "What the server and its workers hold.", func() int64 { return queries.Engine().Resident().Bytes }),
		gauge("workers", "Worker processes, busy or idle.", func() int64 { return int64(queries.Engine().Resident().Workers) }),
		gauge("memory_bytes", "What running queries hold in executors and batches.", func() int64 {
			memory, _ := queries.Runner().Usage()
			return memory
		}),
		gauge("spill_bytes", "What running queries have spilled to disk.", func() int64 {
			_, spill := queries.Runner().Usage()
			return spill
		}),
	)
}

func (m *Metrics) refused(key limits.Key) { m.refusals.WithLabelValues(string(key)).Inc() }

// RecordReload counts an attempt to reload the configuration.
func (m *Metrics) RecordReload(succeeded bool) {
	outcome, value := "failed", 0.0
	if succeeded {
		outcome, value = "ok", 1
	}
	m.reloads.WithLabelValues(outcome).Inc()
	m.reloaded.Set(value)
}
