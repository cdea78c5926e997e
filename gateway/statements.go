package gateway

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"

	"flightgate/internal/auth"
	"flightgate/internal/query"
	"flightgate/internal/session"
)

// attempt is a statement on its way to the log.
type attempt struct {
	id      uint64 // ties a query's streams to it
	started time.Time
	who     auth.Principal
	sql     string
}

func newAttempt(who auth.Principal) *attempt {
	return &attempt{id: rand.Uint64(), started: time.Now(), who: who}
}

// run parses a request and does work with it, turning a panic into an error.
func run[T any](a *attempt, r request, work func(session.Statement, arrow.RecordBatch) (T, error)) (T, error) {
	return guarded(func() (zero T, err error) {
		stmt, err := session.Parse(r.sql)
		if err != nil {
			return zero, err
		}
		// A refused statement, such as ATTACH, may hold a password.
		a.sql = r.sql
		parameters, err := decodeParameters(r.parameters)
		if err != nil {
			return zero, err
		}
		if parameters != nil {
			defer parameters.Release()
		}
		return work(stmt, parameters)
	})
}

// line starts the attempt's log line.
func (a *attempt) line(log *zerolog.Logger, level zerolog.Level, err error) *zerolog.Event {
	outcome := statusOf(err)
	if outcome.Code() != codes.OK && outcome.Code() != codes.Canceled {
		level = zerolog.WarnLevel
	}
	event := log.WithLevel(level)
	if !event.Enabled() {
		return event
	}
	event.Str("id", strconv.FormatUint(a.id, 36)).Stringer("outcome", outcome.Code()).Dur("duration", time.Since(a.started))
	for _, field := range [...][2]string{{"user", a.who.Name}, {"sql", shorten(a.sql)}, {"error", outcome.Message()}} {
		if field[1] != "" {
			event.Str(field[0], field[1])
		}
	}
	return event
}

func (s *service) plan(ctx context.Context, client *session.Session, r request, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	a := newAttempt(client.Principal())
	info, err := run(a, r, func(stmt session.Statement, parameters arrow.RecordBatch) (*flight.FlightInfo, error) {
		plan, err := client.Plan(ctx, stmt, parameters)
		if err != nil {
			return nil, err
		}
		endpoints, err := s.tickets.issue(a.who, a.id, plan)
		if err != nil {
			return nil, err
		}
		info := flightInfo(descriptor, plan.Schema, endpoints...)
		info.Ordered = plan.Ordered
		return info, nil
	})
	a.line(&s.log, zerolog.InfoLevel, err).Int("endpoints", len(info.GetEndpoint())).Msg("query")
	return info, err
}

func (s *service) update(ctx context.Context, client *session.Session, r request) (int64, error) {
	a := newAttempt(client.Principal())
	rows, err := run(a, r, func(stmt session.Statement, parameters arrow.RecordBatch) (int64, error) {
		return client.Update(ctx, stmt, parameters)
	})
	a.line(&s.log, zerolog.InfoLevel, err).Msg("query")
	return rows, err
}

// describe logs only a failure, since a statement that passes is logged when run.
func (s *service) describe(ctx context.Context, client *session.Session, r request) (description query.Description, isUpdate bool, err error) {
	a := newAttempt(client.Principal())
	description, err = run(a, r, func(stmt session.Statement, parameters arrow.RecordBatch) (query.Description, error) {
		isUpdate = stmt.IsUpdate()
		return client.Describe(ctx, stmt, parameters)
	})
	if err != nil {
		a.line(&s.log, zerolog.InfoLevel, err).Msg("query")
	}
	return description, isUpdate, err
}

func (s *service) read(ctx context.Context, who auth.Principal, ticket []byte, sink *streamSink) error {
	a := newAttempt(who)
	opened, err := s.tickets.redeem(who, ticket)
	if a.id, sink.compression = opened.query, opened.compression; err == nil {
		err = s.cancellations.during(ctx, opened.query, func(ctx context.Context) error {
			inTurn, leave := s.lines.join(ctx, opened.place, sink)
			defer leave()
			return s.queries.Read(ctx, who, opened.endpoint, inTurn)
		})
	}
	a.line(&s.log, zerolog.DebugLevel, err).Int64("rows", sink.rows).Int64("bytes", sink.bytes).Msg("stream")
	return err
}
