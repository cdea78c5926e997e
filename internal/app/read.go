package app

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/util"

	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query/result"
)

// Redeem opens a ticket that was issued to who and has not expired.
func (a *App) Redeem(who auth.Principal, sealed []byte) (Ticket, error) {
	ticket, err := a.tickets.redeem(who, sealed)
	if err != nil {
		a.Log.Warn().Str("user", who.Name).Err(err).Msg("ticket refused")
	}
	return ticket, err
}

// Read sends a ticket's rows, as part of the query that planned it. It calls
// open for the sink once the query has a slot, and done at the end.
func (a *App) Read(ctx context.Context, t Ticket, hangUp limits.HangUp, open func(context.Context) (_ result.Sink, done func())) error {
	if t.Query == noQuery {
		sink, done := open(ctx)
		defer done()
		return a.queries.Read(ctx, t.owner, a.streams, t.endpoint, sink)
	}
	return a.tracker.Read(ctx, t.owner, t.Query, t.Index, hangUp, func(ctx context.Context, call *limits.Call) error {
		sink, done := open(ctx)
		defer done()
		return a.queries.Read(ctx, t.owner, a.streams, t.endpoint, meteredSink{sink, call})
	})
}

// Cancel stops the query of a ticket, even an expired one, whose stream may
// still run. It reports false for a statement that was carried out when it was planned.
func (a *App) Cancel(who auth.Principal, sealed []byte) (bool, error) {
	ticket, err := a.tickets.open(who, sealed)
	if err != nil || ticket.Query == noQuery {
		return false, err
	}
	a.tracker.Cancel(ticket.Query)
	if ticket, err := a.tickets.redeem(who, sealed); err == nil {
		a.queries.Cancel(ticket.endpoint)
	}
	return true, nil
}

// WireSink is a sink that encodes batches for a client, and so knows their size as sent.
type WireSink interface {
	result.Sink
	result.Marker
	SentBytes() int64
}

// meteredSink tells a query what it has sent, and when it waits for its client.
type meteredSink struct {
	sink result.Sink
	call *limits.Call
}

func (s meteredSink) Start(schema *arrow.Schema) error {
	return s.call.Wait(func() error { return s.sink.Start(schema) })
}

func (s meteredSink) Write(batch arrow.RecordBatch) error {
	size := func() int64 { return util.TotalRecordSize(batch) }
	if wire, ok := s.sink.(WireSink); ok {
		before := wire.SentBytes()
		size = func() int64 { return wire.SentBytes() - before }
	}
	return s.call.Wait(func() error {
		err := s.sink.Write(batch)
		if err == nil {
			s.call.Count(batch.NumRows(), size())
		}
		return err
	})
}

func (s meteredSink) Mark(metadata []byte) error {
	marker, ok := s.sink.(result.Marker)
	if !ok {
		return nil
	}
	return s.call.Wait(func() error { return marker.Mark(metadata) })
}
