package gateway

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"

	"flightgate/internal/limits"
	"flightgate/internal/session"
)

// metrics serves a registry of the server's own. No label holds a user's text.
type metrics struct {
	http.Handler
	queries, refusals, reloads *prometheus.CounterVec
	duration                   prometheus.Histogram
	reloaded                   prometheus.Gauge
	rows, bytes                prometheus.Counter
}

func newMetrics(s *service) *metrics {
	const prefix = "flightgate_"
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: prefix + name, Help: help}
	}
	gauge := func(name, help string, value func() int64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, func() float64 { return float64(value()) })
	}
	registry := prometheus.NewRegistry()
	m := &metrics{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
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
	registry.MustRegister(m.reloads, m.reloaded, m.queries, m.refusals, m.rows, m.bytes, m.duration,
		gauge("queries_running", "Queries with an open call.", func() int64 { return int64(s.tracker.Count(limits.Running)) }),
		gauge("queries_queued", "Queries that wait for a slot.", func() int64 { return int64(s.tracker.Count(limits.Queued)) }),
		gauge("sessions", "Sessions that hold settings or views.", func() int64 { return int64(s.sessions.Count()) }),
		gauge("memory_limit_bytes", "What queries may hold together.", func() int64 { return s.limits.Get().Memory }),
		gauge("memory_bytes", "What running queries hold in executors and batches.", func() int64 {
			memory, _ := s.queries.Usage()
			return memory
		}),
		gauge("spill_bytes", "What running queries have spilled to disk.", func() int64 {
			_, spill := s.queries.Usage()
			return spill
		}),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return m
}

func (m *metrics) refused(key limits.Key) { m.refusals.WithLabelValues(string(key)).Inc() }

// RecordReload counts an attempt to reload the configuration.
func (s *Server) RecordReload(succeeded bool) {
	outcome, value := "failed", 0.0
	if succeeded {
		outcome, value = "ok", 1
	}
	s.service.metrics.reloads.WithLabelValues(outcome).Inc()
	s.service.metrics.reloaded.Set(value)
}

// report counts and logs a query that has ended.
func (s *service) report(q limits.Summary) {
	message := "ticket"
	if !q.TicketOnly {
		message = "query"
		s.metrics.queries.WithLabelValues(string(q.State)).Inc()
		s.metrics.duration.Observe(q.Duration.Seconds())
	}
	s.metrics.rows.Add(float64(q.Rows))
	s.metrics.bytes.Add(float64(q.Bytes))
	key, refused := limits.KeyOf(q.Err)
	if refused && key != limits.MessageSize { // which is counted even outside a query
		s.metrics.refused(key)
	}

	level := zerolog.InfoLevel
	if q.State == limits.Failed {
		level = zerolog.WarnLevel
	}
	event := s.log.WithLevel(level)
	if !event.Enabled() {
		return
	}
	outcome := statusOf(q.Err).Code().String()
	if q.State == limits.Abandoned {
		outcome = "Abandoned"
	}
	event.Stringer("id", q.ID).Str("user", q.User()).Dur("duration", q.Duration).Int64("rows", q.Rows).Int64("bytes", q.Bytes).Str("outcome", outcome)
	if q.SQL != "" {
		event.Str("sql", session.Redact(q.SQL))
	}
	if refused {
		event.Str("limit", string(key))
	}
	event.Err(q.Err).Msg(message)
}
