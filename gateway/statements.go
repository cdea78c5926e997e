package gateway

import (
	"context"
	"encoding/json"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/session"
	"flightgate/pushdown"
)

// parsedRequest is a request that is within the limits on its size.
type parsedRequest struct {
	stmt       session.Statement
	parameters arrow.RecordBatch // or nil
}

// withParsed does work with a request. It records one that cannot be parsed
// without its text, since a refused statement such as ATTACH may hold a password.
func (s *service) withParsed(who auth.Principal, r request, work func(parsedRequest) error) error {
	started := time.Now()
	parsed, err := pushdown.Recovering(func() (parsed parsedRequest, err error) {
		if err = session.CheckSize(r.sql, s.limits.Get()); err != nil {
			return parsed, err
		}
		if parsed.stmt, err = session.Parse(r.sql); err == nil {
			parsed.parameters, err = decodeParameters(r.parameters)
		}
		return parsed, err
	})
	if err != nil {
		s.tracker.Rejected(limits.Statement{Who: who}, started, err)
		return err
	}
	if parsed.parameters != nil {
		defer parsed.parameters.Release()
	}
	return work(parsed)
}

// run admits a request as a new query, and does work with it.
func (s *service) run(ctx context.Context, who auth.Principal, r request, work func(context.Context, *limits.Call, parsedRequest) error) error {
	return s.withParsed(who, r, func(parsed parsedRequest) error {
		statement := limits.Statement{Who: who, SQL: r.sql, Urgent: parsed.stmt.IsUrgent()}
		return s.tracker.Start(ctx, statement, hangUp(ctx), guardedWork(func(ctx context.Context, call *limits.Call) error {
			return work(ctx, call, parsed)
		}))
	})
}

// noQuery is in the ticket of a statement that was carried out when it was planned.
const noQuery limits.ID = 0

func (s *service) plan(ctx context.Context, client *session.Session, r request, descriptor *flight.FlightDescriptor) (info *flight.FlightInfo, err error) {
	err = s.run(ctx, client.Principal(), r, func(ctx context.Context, call *limits.Call, parsed parsedRequest) error {
		plan, err := client.Plan(ctx, parsed.stmt, parsed.parameters)
		if err != nil {
			return err
		}
		id := call.ID()
		if plan.Done {
			id = noQuery
			call.Count(plan.Written, 0)
		}
		endpoints, err := s.tickets.issue(client.Principal(), uint64(id), plan)
		if err != nil {
			return err
		}
		if !plan.Done {
			call.Expect(len(endpoints))
		}
		info = flightInfo(descriptor, plan.Schema, endpoints...)
		if info.Ordered = plan.Ordered; len(plan.Warnings) > 0 {
			info.AppMetadata, err = json.Marshal(map[string][]string{"warnings": plan.Warnings})
		}
		return err
	})
	return info, err
}

func (s *service) update(ctx context.Context, client *session.Session, r request) (rows int64, err error) {
	err = s.run(ctx, client.Principal(), r, func(ctx context.Context, call *limits.Call, parsed parsedRequest) (err error) {
		if rows, err = client.Update(ctx, parsed.stmt, parsed.parameters); err == nil {
			call.Count(rows, 0)
		}
		return err
	})
	return rows, err
}

// describe records only a failure, since a statement that passes is recorded
// when it runs. It reads no rows, so it takes no slot.
func (s *service) describe(ctx context.Context, client *session.Session, r request) (description query.Description, isUpdate bool, err error) {
	started, allowed := time.Now(), s.limits.Get().QueryTime
	err = s.withParsed(client.Principal(), r, func(parsed parsedRequest) (err error) {
		timed, cancel := context.WithTimeout(ctx, allowed)
		defer cancel()
		isUpdate = parsed.stmt.IsUpdate()
		description, err = pushdown.Recovering(func() (query.Description, error) { return client.Describe(timed, parsed.stmt, parsed.parameters) })
		if err == nil {
			return nil
		}
		if timed.Err() != nil && ctx.Err() == nil {
			err = limits.QueryTime.Refuse("preparing the statement took longer than %s; simplify it", allowed)
		}
		s.tracker.Rejected(limits.Statement{Who: client.Principal(), SQL: r.sql}, started, err)
		return err
	})
	return description, isUpdate, err
}

func (s *service) read(ctx context.Context, who auth.Principal, ticket []byte, sink *streamSink) error {
	opened, err := s.tickets.redeem(who, ticket)
	if err != nil {
		s.log.Warn().Str("user", who.Name).Err(err).Msg("ticket refused")
		return err
	}
	id := limits.ID(opened.query)
	if sink.compression = opened.compression; id == noQuery {
		return s.queries.Read(ctx, who, opened.endpoint, sink)
	}
	return s.tracker.Read(ctx, who, id, opened.index, hangUp(ctx), guardedWork(func(ctx context.Context, call *limits.Call) error {
		inTurn, leave := s.lines.join(ctx, opened.place, sink)
		defer leave()
		return s.queries.Read(ctx, who, opened.endpoint, watchedSink{inTurn, call})
	}))
}

// planAndRead calls sinkFor between the two. The sink is started once for each endpoint.
func (s *service) planAndRead(ctx context.Context, client *session.Session, sql string, sinkFor func(session.Plan) query.Sink) error {
	return s.run(ctx, client.Principal(), request{sql: sql}, func(ctx context.Context, call *limits.Call, parsed parsedRequest) error {
		plan, err := client.Plan(ctx, parsed.stmt, nil)
		if err != nil {
			return err
		}
		sink := sinkFor(plan)
		if plan.Done {
			call.Count(plan.Written, 0)
		} else {
			sink = watchedSink{sink, call}
		}
		for _, endpoint := range plan.Endpoints {
			if err := s.queries.Read(ctx, client.Principal(), endpoint, sink); err != nil {
				return err
			}
		}
		return nil
	})
}
