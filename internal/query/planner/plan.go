package planner

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// Plan is a query as scans and a remainder.
type Plan struct {
	Query *bind.Query
	Scans []*Scan
	// OneStage says that the remainder only finishes one scan's own work.
	OneStage bool
	// Outputs are then the query's columns, over the table's or the aggregate's.
	Outputs []pushdown.Expr
	// Follow is set if the query never ends. It is then planned anew for each epoch.
	Follow *plan.Follow

	// Tasks and Snapshots are set by [Plan.Split]. The tasks name the snapshots.
	Tasks     []plan.Task
	Snapshots []*pushdown.Snapshot

	// remainder is the pieces of SQL over the scans. With direct set, it need not run.
	remainder []string
	direct    *plan.Direct
	// directIfFinal takes the place of a merge that turns out to have nothing to do.
	directIfFinal *plan.Direct
	// smallSides are those of the candidates that will run first.
	candidates []*smallSide
	smallSides []plan.SmallSide
	// divisible lets each endpoint run the remainder over its own splits.
	divisible bool
	// fallback says why the binder's regular SQL was not used.
	fallback string
	// varies says that the remainder may give other rows when it runs again.
	varies bool
}

// Prepare binds and plans a request.
func Prepare(ctx context.Context, binder *bind.Binder, request bind.Request) (*Plan, error) {
	prepare := func(bindQuery func(context.Context, bind.Request) (*bind.Query, error)) (*Plan, error) {
		q, err := bindQuery(ctx, request)
		if err == nil && request.Explained {
			err = q.KeepAliases(ctx)
		}
		if err != nil {
			return nil, err
		}
		return New(ctx, q)
	}
	if !request.Settings.NoPushdown {
		// Only pushdown applies the predicates that a template has taken out.
		hasPredicates := func(table *bind.Table) bool { return table.Predicates != nil }
		if p, err := prepare(binder.BindTemplate); err != nil || p.fallback == "" || !slices.ContainsFunc(p.Query.Tables, hasPredicates) {
			return p, err
		}
	}
	return prepare(binder.Bind)
}

// New plans a bound query, and may edit its tree.
func New(ctx context.Context, q *bind.Query) (p *Plan, err error) {
	follow, err := q.Follow(ctx)
	if err = cmp.Or(err, refuseRowID(q)); err != nil {
		return nil, err
	}
	if err := q.Tree.GuardDisjunctions(ctx, q.Binder); err != nil {
		return nil, err
	}
	var root *logical.Node
	fallback := ""
	if !q.Settings.NoPushdown || hasKind(q, pushdown.Opaque) || hasKind(q, pushdown.Enum) {
		if root, err = regularPlan(ctx, q); err == nil && q.Settings.NoPushdown {
			err = refuseTextOrder(q, root, pushdown.Opaque)
		} else if err == nil {
			p, err = pushDown(ctx, q, root)
		}
		switch {
		case errors.As(err, new(opaqueError)):
			return nil, err
		case errors.Is(err, engine.ErrFoldsLarge):
			fallback = err.Error()
		case err != nil:
			fallback = "DuckDB cannot print this query as regular SQL"
		}
	}
	varies := sqltree.Calls(q.Engine, q.Tree.Root, engine.Volatile)
	if p == nil {
		if p, err = planPlainly(ctx, q, fallback != ""); err != nil || ctx.Err() != nil {
			return nil, cmp.Or(context.Cause(ctx), engine.WithoutSQL(err))
		}
		varies = varies || q.Scope.ReadsClock // which regular SQL would have folded
	}
	p.Follow, p.fallback, p.varies = follow, fallback, varies
	return p, nil
}

// lift takes any macro for an aggregate, which spares listing the real ones.
func lift(q *bind.Query, root sqltree.Query) *logical.Node {
	// A seed makes a ticket draw the same rows each time.
	for n := range sqltree.All[sqltree.Node](root) {
		var sample *sqltree.Sample
		if query, ok := n.(*sqltree.Select); ok {
			sample = query.Sample
		} else if table, ok := n.(sqltree.Table); ok {
			sample = table.Reference().Sample
		}
		if sample != nil && sample.Seed == -1 {
			sample.Seed, sample.Repeatable = int64(rand.Int32()), true
		}
	}
	return logical.Lift(root, func(function string) bool {
		return function != "unnest" && q.Engine.FunctionKind(function) == engine.OtherFunction
	})
}

// runsOnParts reports whether a plan can run on parts of the tables that it reads.
func runsOnParts(root *logical.Node) bool {
	flow := logical.Trace(root, func(*logical.Read) bool { return true })
	return flow.Reads && flow.Obstacle == ""
}

// repeatsWork reports whether each endpoint would do more than pass on its own rows:
// read another input whole, or draw a sample from the same seed.
func repeatsWork(root *logical.Node) bool {
	return root.Has(func(n *logical.Node) bool {
		return len(n.Children()) > 1 || logical.Is[*logical.Sample](n) || logical.Is[*logical.Opaque](n)
	})
}

// refuseRowID refuses DuckDB's rowid, which a shadow has and no source does.
func refuseRowID(q *bind.Query) error {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return pushdown.SameName(name, "rowid") })
	}
	if !sqltree.Has(q.Tree.Root, func(column *sqltree.Column) bool { return has(column.Names...) }) || q.MayHaveColumn("rowid") ||
		sqltree.Has(q.Tree.Root, func(table sqltree.NamedTable) bool { return has(table.Names().Alias) }) {
		return nil
	}
	return pushdown.Errorf(pushdown.InvalidArgument, "tables have no rowid here; use row_number() OVER ()")
}

// IsOrdered reports whether the user's query ends with an ORDER BY.
func (p *Plan) IsOrdered() bool {
	return slices.ContainsFunc(p.Query.Tree.Root.Clauses().Modifiers, sqltree.Is[*sqltree.Order])
}

// WholeScan returns the scan that has taken all of the query's work but its Outputs, or nil.
func (p *Plan) WholeScan() pushdown.Scan {
	if !p.OneStage || len(p.Scans) != 1 || len(p.Outputs) != len(p.Query.Columns) {
		return nil
	}
	if scan := p.Scans[0]; len(scan.residual()) == 0 && scan.limitLeft() == nil && scan.Taken.Aggregate != pushdown.Superset {
		return scan.Source
	}
	return nil
}
