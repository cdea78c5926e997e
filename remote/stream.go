package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// endpoint is one of the upstream's, as a split holds it.
type endpoint struct {
	Ticket    []byte    `json:"ticket"`
	Locations []string  `json:"locations,omitempty"`
	Expires   time.Time `json:"expires,omitzero"`
}

// planning is a call that answers with endpoints.
type planning func(ctx context.Context, client *flightsql.Client) (*flight.FlightInfo, error)

func execute(sql string) planning {
	return func(ctx context.Context, client *flightsql.Client) (*flight.FlightInfo, error) {
		return client.Execute(ctx, sql)
	}
}

func (u *upstream) plan(ctx context.Context, ask planning) (info *flight.FlightInfo, endpoints []endpoint, err error) {
	if err := u.call(ctx, func(ctx context.Context, client *flightsql.Client) (err error) {
		info, err = ask(ctx, client)
		return err
	}); err != nil {
		return nil, nil, err
	}
	for _, given := range info.Endpoint {
		e := endpoint{Ticket: given.GetTicket().GetTicket()}
		for _, location := range given.Location {
			e.Locations = append(e.Locations, location.GetUri())
		}
		servers, err := u.serversFor(e.Locations)
		if err != nil {
			return nil, nil, err
		}
		if e.Locations != nil {
			e.Locations = nil
			for _, at := range servers {
				e.Locations = append(e.Locations, at.String())
			}
		}
		if given.ExpirationTime != nil {
			e.Expires = given.ExpirationTime.AsTime()
		}
		endpoints = append(endpoints, e)
	}
	return info, endpoints, nil
}

// eachRow visits the rows of a small result.
func (u *upstream) eachRow(ctx context.Context, ask planning, visit func(columns []arrow.Array, row int)) (err error) {
	defer pushdown.Recover(&err)
	_, endpoints, err := u.plan(ctx, ask)
	if err != nil {
		return err
	}
	batches := u.read(ctx, endpoints, false, pushdown.ReadOptions{Allocator: memory.DefaultAllocator})
	defer batches.close()
	for {
		batch, err := batches.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for row := range int(batch.NumRows()) {
			visit(batch.Columns(), row)
		}
	}
}

// stream reads endpoints one after another.
type stream struct {
	upstream *upstream
	ctx      context.Context
	cancel   context.CancelFunc
	pending  []endpoint
	spread   bool
	options  pushdown.ReadOptions

	messages *messages
	reader   *flight.Reader
	err      error
}

func (u *upstream) read(ctx context.Context, endpoints []endpoint, spread bool, options pushdown.ReadOptions) *stream {
	ctx, cancel := context.WithCancel(ctx)
	return &stream{upstream: u, ctx: ctx, cancel: cancel, pending: endpoints, spread: spread, options: options}
}

// next lends a validated batch until the next call. It gives io.EOF only after
// every endpoint's call has ended with OK.
func (s *stream) next() (arrow.RecordBatch, error) {
	for s.err == nil {
		switch {
		case s.reader == nil && len(s.pending) == 0:
			s.err = io.EOF
		case s.reader == nil:
			s.err, s.pending = s.open(s.pending[0]), s.pending[1:]
		case s.reader.Next():
			batch := s.reader.RecordBatch()
			if s.err = s.upstream.failure(s.ctx, array.ValidateRecordFull(batch)); s.err == nil && batch.NumRows() > 0 {
				return batch, nil
			}
		default:
			s.err = s.upstream.failure(s.ctx, s.messages.outcome(s.reader.Err()))
			s.release()
		}
	}
	return nil, s.err
}

// open tries each location until one can be reached.
func (s *stream) open(e endpoint) error {
	servers, err := s.upstream.serversFor(e.Locations)
	for _, at := range servers {
		err = s.upstream.callAt(s.ctx, at, s.spread, func(ctx context.Context, client *flightsql.Client) error {
			call, err := client.Client.DoGet(ctx, &flight.Ticket{Ticket: e.Ticket})
			if err != nil {
				return err
			}
			s.messages = &messages{call: call, counters: s.options.Counters}
			if s.reader, err = flight.NewRecordReader(s.messages, ipc.WithAllocator(s.options.Allocator)); err != nil {
				return s.messages.outcome(err)
			}
			return nil
		})
		if pushdown.CodeOf(err) != pushdown.Unavailable {
			break
		}
	}
	// Clocks differ, so an expired ticket is still tried.
	if err != nil && s.ctx.Err() == nil && !e.Expires.IsZero() && time.Now().After(e.Expires) {
		return pushdown.Errorf(pushdown.FailedPrecondition, "%v (the upstream's ticket expired at %s; run the query again)",
			err, e.Expires.Format(time.RFC3339))
	}
	return err
}

func (s *stream) release() {
	if s.reader != nil {
		s.reader.Release()
		s.reader = nil
	}
}

func (s *stream) close() {
	s.cancel()
	s.release()
}

// messages remembers how a call ended, because Arrow's reader takes some damage
// for the end of the data.
type messages struct {
	call     flight.DataStreamReader
	counters *pushdown.Counters
	end      error
}

func (m *messages) Recv() (data *flight.FlightData, _ error) {
	for m.end == nil {
		if data, m.end = m.call.Recv(); m.end == nil && len(data.DataHeader) > 0 { // not metadata alone
			m.counters.Add(pushdown.BytesRead, int64(len(data.DataHeader)+len(data.DataBody)))
			return data, nil
		} else if m.end == nil && len(data.DataBody) > 0 {
			m.end = errors.New("a message has rows but no header")
		}
	}
	return nil, m.end
}

// outcome is nil if the reader stopped, with err, because the call ended well.
func (m *messages) outcome(err error) error {
	switch {
	case m.end != nil && !errors.Is(m.end, io.EOF):
		return m.end
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case m.end == nil:
		return fmt.Errorf("a message is cut short: %w", io.ErrUnexpectedEOF)
	}
	return nil
}
