package query

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/limits"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/lease"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// maxParameterRows is how many times one request may run a query.
const maxParameterRows = 1000

// Description is what a query takes and gives.
type Description struct {
	Schema     *arrow.Schema
	Parameters *arrow.Schema
}

// Plan is a query ready to be read.
type Plan struct {
	Schema *arrow.Schema
	// Endpoints has at least one entry. Read in order, they are the result.
	Endpoints []Endpoint
	// Ordered says that the query asked for its rows in an order.
	Ordered bool
	// Warnings are for the user, as they may name files.
	Warnings []string
	// IsLocal says that the endpoints are best read from this server.
	IsLocal bool
}

// Endpoint is an encoded [plan.Endpoint]. It holds SQL that is run on trust, so a
// client must get it sealed.
type Endpoint []byte

// Describe returns a query's result and parameter schemas without running it.
func (s *Service) Describe(ctx context.Context, request bind.Request) (_ Description, err error) {
	defer pushdown.Recover(&err)
	shape, err := s.binder.Describe(ctx, request)
	if err != nil {
		return Description{}, err
	}
	types := request.Settings.Types
	return Description{result.Schema(shape.Columns, types), result.ParameterSchema(shape.Parameters, types)}, nil
}

// Plan works out how to read a query's result. With several rows of parameters,
// its one endpoint runs the query for each in turn.
func (s *Service) Plan(ctx context.Context, request bind.Request) (Plan, error) {
	const mostTries = 10
	for tries := 1; ; tries++ {
		if planned, err := s.planOnce(ctx, request); tries == mostTries || !errors.Is(err, pushdown.ErrStraddles) {
			return planned, err
		}
	}
}

func (s *Service) planOnce(ctx context.Context, request bind.Request) (_ Plan, err error) {
	var p *planner.Plan
	defer func() {
		if err != nil && p != nil {
			lease.Release(p.Snapshots)
		}
	}()
	defer pushdown.Recover(&err)
	rows := int64(1)
	if request.HasParameters() {
		rows = request.Parameters.NumRows()
	}
	if rows > maxParameterRows {
		return Plan{}, pushdown.Errorf(pushdown.ResourceExhausted, "a query may be bound to at most %d rows of parameters, not %d", maxParameterRows, rows)
	}
	if p, err = planner.Prepare(ctx, s.binder, request); err != nil {
		return Plan{}, err
	}
	isStored := s.readsUncommitted(p)
	switch {
	case p.Follow != nil && isStored:
		return Plan{}, s.errFollowsUncommitted()
	case p.Follow != nil:
		return s.planFollow(ctx, p)
	case isStored:
		p.Query.Settings.MaxEndpoints, request.Settings.MaxEndpoints = 1, 1
	}
	if err := s.split(ctx, p, s.holding()); err != nil {
		return Plan{}, err
	}
	if rows == 1 && !isStored {
		return s.publish(ctx, p, slices.Collect(slices.Chunk(p.Tasks, 1)))
	}
	for row := int64(1); row < rows; row++ {
		if err := s.addRow(ctx, p, request, row); err != nil {
			return Plan{}, err
		}
	}
	if isStored {
		return s.store(ctx, p)
	}
	return s.publish(ctx, p, [][]plan.Task{p.Tasks})
}

// addRow adds to p the tasks for one more row of parameters.
func (s *Service) addRow(ctx context.Context, p *planner.Plan, request bind.Request, row int64) error {
	request.Parameters = request.Parameters.NewSlice(row, row+1)
	defer request.Parameters.Release()
	next, err := planner.Prepare(ctx, s.binder, request)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(p.Query.Columns, next.Query.Columns, pushdown.SameType) {
		return pushdown.Errorf(pushdown.InvalidArgument, "row %d of the parameters changes the result's types", row+1)
	}
	err = s.split(ctx, next, s.holding())
	p.Tasks, p.Snapshots = append(p.Tasks, next.Tasks...), append(p.Snapshots, next.Snapshots...)
	p.Query.Permits = append(p.Query.Permits, slices.DeleteFunc(next.Query.Permits, func(permit plan.Permit) bool {
		return slices.ContainsFunc(p.Query.Permits, permit.Equal)
	})...)
	return err
}

// holding lets sources keep their snapshots for as long as tickets last.
func (s *Service) holding() planner.SplitOptions {
	return planner.SplitOptions{Expires: time.Now().Add(s.lifetime)}
}

func (s *Service) split(ctx context.Context, p *planner.Plan, options planner.SplitOptions) error {
	options.Evaluate = engine.Evaluator(s.engine, p.Query.Settings.TimeZone, s.allocator)
	return p.Split(ctx, options)
}

// terms are those of the lease on a plan's snapshots.
func (s *Service) terms(ctx context.Context, p *planner.Plan, endpoints int) lease.Terms {
	return lease.Terms{Snapshots: p.Snapshots, Endpoints: endpoints, Asked: p.Query.Settings.Lease, Call: limits.CallOf(ctx)}
}

// publish makes one endpoint of each group of tasks, and leases their snapshots.
func (s *Service) publish(ctx context.Context, p *planner.Plan, groups [][]plan.Task) (Plan, error) {
	published := Plan{Schema: result.Schema(p.Query.Columns, p.Query.Settings.Types), Ordered: p.IsOrdered(), Warnings: p.Warnings()}
	e, err := p.Endpoint()
	if err != nil {
		return Plan{}, err
	}
	for i, tasks := range groups {
		e.Index, e.Tasks, e.Follow = i, tasks, p.Follow
		encoded, err := e.Encode()
		if err != nil {
			return Plan{}, err
		}
		published.Endpoints = append(published.Endpoints, encoded)
	}
	s.leases.Start(e.Query, s.terms(ctx, p, len(groups)))
	return published, nil
}
