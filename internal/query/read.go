package query

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/auth"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/exec"
	"flightgate/internal/query/lease"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// Streams is what the reading of an endpoint needs of the server's streams.
type Streams interface {
	bind.Streams
	// Follow sends a stream's epochs until ctx ends or to fails.
	Follow(ctx context.Context, who auth.Principal, name string, to *Following) error
}

// Read sends an endpoint's rows to sink. It returns nil only when every split has
// reported completion. streams may be nil if the query was planned without any.
func (s *Service) Read(ctx context.Context, who auth.Principal, streams Streams, encoded Endpoint, sink result.Sink) (err error) {
	defer pushdown.Recover(&err)
	e, err := plan.Decode(encoded)
	if err != nil {
		return err
	}
	if err := plan.Recheck(s.catalog, who, e.Permits); err != nil {
		return err
	}
	if e.Follow != nil {
		return s.follow(ctx, who, streams, e, sink)
	} else if e.Stored != nil {
		return s.runner.ReadStored(ctx, e.Stored, sink)
	}
	return s.read(ctx, who, streams, e, sink)
}

func (s *Service) read(ctx context.Context, who auth.Principal, streams bind.Streams, e plan.Endpoint, sink result.Sink) (err error) {
	if e.Leased {
		end := s.leases.Open(ctx, e.Query, e.Index)
		defer func() { end(err) }()
	}
	defer pushdown.Recover(&err)
	sent := &countingSink{Sink: sink, limit: math.MaxInt64}
	err = s.runner.Read(ctx, e, sent, func(ctx context.Context, reading *exec.Reading) error { return reading.Run(ctx, who, e.Tasks) })
	for _, batch := range e.Batches {
		batch.Query, batch.Endpoint = e.Query, e.Index
		streams.Delivered(batch, sent.rows, err)
	}
	return err
}

// Run reads the whole of a prepared plan here and now, with no ticket between.
func (s *Service) Run(ctx context.Context, p *planner.Plan, sink result.Sink) error {
	if err := s.split(ctx, p, s.holding()); err != nil {
		return err
	}
	return s.runSplit(ctx, p, sink)
}

func (s *Service) runSplit(ctx context.Context, p *planner.Plan, sink result.Sink) error {
	e, err := p.Endpoint()
	if err != nil {
		lease.Release(p.Snapshots)
		return err
	}
	terms := s.terms(ctx, p, 1)
	terms.Once = true
	s.leases.Start(e.Query, terms)
	return s.read(ctx, p.Query.Principal, p.Query.Streams, e, sink)
}

// Cancel ends what the endpoint's query holds open in its sources.
func (s *Service) Cancel(encoded Endpoint) {
	if e, err := plan.Decode(encoded); err == nil && e.Leased {
		s.leases.Cancel(e.Query)
	} else if e.Stored != nil {
		s.runner.DropStored(e.Stored)
	}
}

// countingSink counts rows, and stops at a limit.
type countingSink struct {
	result.Sink
	rows, limit int64
}

func (s *countingSink) isFull() bool { return s.rows == s.limit }

var errFull = pushdown.Errorf(pushdown.Canceled, "the limit is reached")

func (s *countingSink) Write(batch arrow.RecordBatch) error {
	if room := s.limit - s.rows; batch.NumRows() > room {
		batch = batch.NewSlice(0, room)
		defer batch.Release()
	}
	if err := s.Sink.Write(batch); err != nil {
		return err
	}
	if s.rows += batch.NumRows(); s.isFull() {
		return errFull
	}
	return nil
}
