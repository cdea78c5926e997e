package app

import (
	"github.com/rs/zerolog"

	"flightgate/internal/limits"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// An error's text may quote a row, so every logger's Err redacts it: the
// gateway's, and those of its sources and streams. zerolog has no narrower hook.
func init() {
	zerolog.ErrorMarshalFunc = func(err error) any {
		if err == nil {
			return nil
		}
		return shorten(pushdown.Redact(err))
	}
}

// queryLog counts and logs each query that has ended.
type queryLog struct {
	log     zerolog.Logger
	metrics *Metrics
}

func (l queryLog) record(q limits.Summary) {
	message := "ticket"
	if !q.TicketOnly {
		message = "query"
		l.metrics.queries.WithLabelValues(string(q.State)).Inc()
		l.metrics.duration.Observe(q.Duration.Seconds())
	}
	l.metrics.rows.Add(float64(q.Rows))
	l.metrics.bytes.Add(float64(q.Bytes))
	key, refused := limits.KeyOf(q.Err)
	if refused && key != limits.MessageSize { // which is counted even outside a query
		l.metrics.refused(key)
	}

	level := zerolog.InfoLevel
	if q.State == limits.Failed {
		level = zerolog.WarnLevel
	}
	event := l.log.WithLevel(level)
	if !event.Enabled() {
		return
	}
	outcome := StatusOf(q.Err).Code().String()
	if q.State == limits.Abandoned {
		outcome = "Abandoned"
	}
	event.Stringer("id", q.ID).Str("user", q.User()).Dur("duration", q.Duration).Int64("rows", q.Rows).Int64("bytes", q.Bytes).Str("outcome", outcome)
	if q.SQL != "" {
		event.Str("sql", statement.Redact(q.SQL))
	}
	if refused {
		event.Str("limit", string(key))
	}
	event.Err(q.Err).Msg(message)
}
