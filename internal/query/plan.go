package query

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// maxParameterRows is how many times one request may run a query.
const maxParameterRows = 1000

// queryPlan is a query as scans and a remainder.
type queryPlan struct {
	scans []*plannedScan
	// remainder is SQL over the scans. With direct set, it need not run.
	remainder string
	direct    *directRead
	// directIfFinal takes the place of a merge that turns out to have nothing to do.
	directIfFinal *directRead
	// rowByRow lets each endpoint run the remainder over its own splits.
	rowByRow bool
	// oneStage says that the remainder only finishes one scan's own work.
	oneStage bool
	// fallback says why the binder's regular SQL was not used.
	fallback string
	// varies says that the remainder may give other rows when it runs again.
	varies bool

	// smallSides are the join inputs that may run first; the remainder holds
	// their markers.
	smallSides []smallSide

	id      string
	query   *boundQuery
	columns []arrow.Field
	tasks   []task
	follow  *followSpec
	// held are the snapshots that sources keep open for the tasks.
	held []*pushdown.Snapshot
}

// Plan works out how to read a query's result. Under ExplainAnalyze it also
// runs the query.
func (s *Service) Plan(ctx context.Context, request Request) (_ Plan, err error) {
	defer pushdown.Recover(&err)
	runs := 1
	if request.hasParameters() && request.Mode == Run {
		runs = int(request.Parameters.NumRows())
	}
	if runs > maxParameterRows {
		return Plan{}, pushdown.Errorf(pushdown.ResourceExhausted,
			"a query may be bound to at most %d rows of parameters, not %d", maxParameterRows, runs)
	}
	plan, err := s.planRow(ctx, request, 0)
	if err != nil {
		return Plan{}, err
	}
	defer func() {
		if err != nil {
			release(plan.held)
		}
	}()
	switch {
	case request.Mode == Explain:
		return plan.explain()
	case request.Mode == ExplainAnalyze:
		plan.startLease(1)
		return plan.analyze()
	case plan.follow != nil:
		return plan.encode([][]task{nil})
	}
	groups := slices.Collect(slices.Chunk(plan.tasks, 1))
	for row := 1; row < runs; row++ {
		next, err := s.planRow(ctx, request, row)
		if err != nil {
			return Plan{}, err
		}
		plan.held = append(plan.held, next.held...)
		if !slices.EqualFunc(plan.columns, next.columns, sameType) {
			return Plan{}, pushdown.Errorf(pushdown.InvalidArgument, "row %d of the parameters changes the result's types", row+1)
		}
		groups = [][]task{append(slices.Concat(groups...), next.tasks...)}
	}
	plan.startLease(len(groups))
	return plan.encode(groups)
}

func sameType(a, b arrow.Field) bool { return pushdown.TypeName(a) == pushdown.TypeName(b) }

func (s *Service) planRow(ctx context.Context, request Request, row int) (*queryPlan, error) {
	q, columns, err := s.bindRow(ctx, request, row)
	if err != nil {
		return nil, err
	}
	follow, err := q.followSpec()
	if err != nil {
		return nil, err
	}
	var plan *queryPlan
	if err := q.withBinder(func(binder *engine.Binder) error {
		plan, err = q.plan(binder)
		return err
	}); err != nil {
		return nil, engine.WithoutSQL(err)
	}
	if plan.fallback != "" && slices.ContainsFunc(q.shadows, func(table *boundTable) bool { return table.peeled != nil }) {
		request.unpeeled = true // since plain scans take no filters
		return s.planRow(ctx, request, row)
	}
	plan.id, plan.query, plan.columns, plan.follow = rand.Text(), q, columns, follow
	if plan.direct != nil && !plan.direct.gives(plan.scans[0].scan.Schema(), columns) {
		plan.direct = nil
	}
	if request.beforeRead != nil {
		if err := request.beforeRead(plan); err != nil {
			return nil, err
		}
	}
	return plan, plan.split()
}

func (q *boundQuery) plan(binder *engine.Binder) (plan *queryPlan, err error) {
	root := q.tree.root()
	if err := q.refuseRowID(); err != nil {
		return nil, err
	}
	varies, fallback := q.calls(root, engine.Volatile), ""
	switch {
	case q.request.Settings.NoPushdown:
	case constantSize(root) > smallConstant:
		fallback = "a constant may be too large to fold"
	default:
		if plan, err = q.planRegularly(binder); err == nil {
			plan.varies = varies
			return plan, nil
		}
		if q.ctx.Err() != nil {
			return nil, err
		}
		fallback = "DuckDB cannot print this query as regular SQL"
	}
	varies = varies || q.calls(root, engine.PerQuery)
	if plan, err = q.planPlainly(binder); err == nil {
		plan.fallback, plan.varies = fallback, varies
	}
	return plan, err
}

func (q *boundQuery) planRegularly(binder *engine.Binder) (*queryPlan, error) {
	sql, err := binder.Regularize(q.tree.sql, q.isTimeless())
	if err != nil {
		return nil, err
	}
	regular, err := parse(binder, sql)
	if err != nil {
		return nil, err
	}
	fixSeeds(regular.root())
	return (&lifter{query: q, binder: binder, tree: regular, closed: map[string]*closedStage{}}).lift()
}

// refuseRowID refuses DuckDB's rowid, which a shadow has and no source does.
func (q *boundQuery) refuseRowID() error {
	isRowID := func(name string) bool { return strings.EqualFold(name, "rowid") }
	var named, defined bool
	q.tree.root().walk(func(n node) {
		named = named || slices.ContainsFunc(n.texts("column_names"), isRowID)
		defined = defined || isRowID(n.text("alias")) ||
			slices.ContainsFunc(n.texts("column_name_alias"), isRowID) || slices.ContainsFunc(n.texts("aliases"), isRowID)
	})
	defined = defined || slices.ContainsFunc(q.shadows, func(table *boundTable) bool { return table.hasColumn("rowid") })
	if named && !defined {
		return pushdown.Errorf(pushdown.InvalidArgument, "tables have no rowid here; use row_number() OVER ()")
	}
	return nil
}

// encode makes one endpoint of each group of tasks.
func (p *queryPlan) encode(groups [][]task) (Plan, error) {
	shared, err := p.endpoint()
	plan := Plan{Schema: resultSchema(p.columns, p.query.request.Settings), Ordered: isOrdered(p.query.tree.root()), Warnings: p.warnings()}
	for i, tasks := range groups {
		shared.Index, shared.Tasks = i, tasks
		encoded, failure := json.Marshal(shared)
		plan.Endpoints, err = append(plan.Endpoints, encoded), errors.Join(err, failure)
	}
	if err != nil {
		return Plan{}, fmt.Errorf("cannot encode the plan: %w", err)
	}
	return plan, nil
}

// endpoint returns what all of the plan's endpoints share.
func (p *queryPlan) endpoint() (endpoint, error) {
	settings := p.query.request.Settings
	settings.Place = p.query.place
	columns, err := encodeBatches(arrow.NewSchema(p.columns, nil))
	threads := engine.AllThreads
	if p.oneStage && len(p.scans[0].splits) <= 1 {
		threads = engine.OneThread
	}
	return endpoint{
		Format: endpointFormat, Query: p.id, Settings: settings, Threads: threads, Columns: columns,
		Permits: p.query.permits, Batches: p.query.batches, Follow: p.follow, Leased: len(p.held) > 0,
	}, err
}
