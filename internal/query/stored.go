package query

import (
	"context"
	"slices"

	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// readsUncommitted reports whether a query reads the source that the service's transaction has written to, or lists it.
func (s *Service) readsUncommitted(p *planner.Plan) bool {
	return s.uncommitted != "" && slices.ContainsFunc(p.Query.Permits, func(permit plan.Permit) bool {
		return !permit.IsView && (pushdown.SameName(permit.Name[0], s.uncommitted) || plan.TableRef{Name: permit.Name}.IsCatalogListing())
	})
}

func (s *Service) errFollowsUncommitted() error {
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"follow never ends, so it cannot read source %s, where the transaction has uncommitted writes; commit first, or use read_batch", s.uncommitted)
}

// store runs a plan that has been split, and returns one whose endpoint gives the same rows
// whatever the transaction does next.
func (s *Service) store(ctx context.Context, p *planner.Plan) (Plan, error) {
	stored, err := s.runner.Store(func(sink result.Sink) error { return s.runSplit(ctx, p, sink) })
	if err != nil {
		return Plan{}, err
	}
	encoded, err := plan.Endpoint{Permits: p.Query.Permits, Stored: stored}.Encode()
	return Plan{
		Schema: result.Schema(p.Query.Columns, p.Query.Settings.Types), Endpoints: []Endpoint{encoded},
		Ordered: p.IsOrdered(), Warnings: p.Warnings(), IsLocal: true,
	}, err
}
