package postgres

import (
	"context"
	"slices"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// Less than this is read sooner by one statement than by taking a snapshot.
const leastSplitBytes = 8 << 20

func (d *database) Split(ctx context.Context, plan dialect.Plan, options pushdown.PlanOptions) ([]dialect.Part, error) {
	isLarge, err := isWorthSplitting(ctx, plan)
	if err != nil || !isLarge && !options.SharesSource && len(plan.Ranges) < 2 {
		return plan.Ranges, err
	}
	var held *lease
	var under *snapshot
	var parts []dialect.Part
	if !options.DryRun {
		if held = d.leases.acquire(ctx, options.Query, options.Expires); held == nil {
			return nil, context.Cause(ctx)
		}
		under = &held.snapshot
		defer func() { d.leases.issue(held, parts) }()
	}
	if parts = slices.Clone(plan.Ranges); isLarge {
		if parts, err = cutHeaps(ctx, plan, under); pushdown.CodeOf(err) == pushdown.FailedPrecondition {
			return nil, nil // the table is being altered, or connections reach different servers
		} else if err != nil {
			return nil, err
		}
	}
	if len(parts) == 0 && options.SharesSource {
		parts = []dialect.Part{{Rows: plan.Rows}}
	}
	return parts, nil
}

func (d *database) Finished(parts []dialect.Part) { d.leases.served(parts) }

// isWorthSplitting reports whether the scan is likely to return many rows. For
// few, one statement is better, and PostgreSQL may run that in parallel itself.
func isWorthSplitting(ctx context.Context, plan dialect.Plan) (bool, error) {
	table := plan.Table
	isLarge := func(rows int64) bool {
		return float64(table.Bytes)*float64(rows+1)/float64(table.Rows+1) >= leastSplitBytes
	}
	if plan.Single || plan.Sampled || plan.Lookup || len(plan.Ranges) > 0 || !table.Data.(family).canSplit() {
		return false, nil
	}
	// PostgreSQL is asked for its estimate, unless the guess is clearly small.
	const doubt = 16
	if mayBeLarge := isLarge(min(table.Rows, doubt*plan.Rows)); !mayBeLarge || plan.Where == "" {
		return mayBeLarge, nil
	}
	var explained explanation
	err := plan.Borrow(ctx, func(c dialect.Conn) error { return c.(*conn).read(ctx, nil, explained.of(plan.SQL)) })
	return err == nil && isLarge(explained.rows()), err
}

// canSplit refuses row security, since a policy may depend on the time or on
// chance, and differs between a parent and its children.
func (f family) canSplit() bool {
	return len(f) > 0 && f.isStored() && f[0].Readable && !slices.ContainsFunc(f, func(r relation) bool { return r.Secured })
}

// cutHeaps lists the table's children as of the snapshot, and cuts up those
// that the filters do not rule out.
func cutHeaps(ctx context.Context, plan dialect.Plan, under *snapshot) (parts []dialect.Part, err error) {
	err = plan.Borrow(ctx, func(borrowed dialect.Conn) error {
		var members family
		var explained explanation
		c, name := borrowed.(*conn), plan.Table.Name
		if err := c.read(ctx, under, collectJSON(&members, describeFamily, name.Schema, name.Table), explained.of(plan.SQL)); err != nil {
			return err
		}
		if members.canSplit() {
			parts = layout{members[0], c.version >= firstRangeVersion}.cut(explained.scanned(members), plan)
		}
		return nil
	})
	return parts, err
}

// explanation is PostgreSQL's plan for a statement.
type explanation []struct{ Plan planNode }

type planNode struct {
	Schema   string
	Relation string  `json:"Relation Name"`
	Rows     float64 `json:"Plan Rows"`
	Plans    []planNode
}

func (e *explanation) of(sql string) command {
	return collectJSON(e, "EXPLAIN (VERBOSE, FORMAT JSON) "+sql).withCare(false)
}

func (e explanation) rows() int64 { return int64(e[0].Plan.Rows) }

// scanned returns the members that the plan reads.
func (e explanation) scanned(members family) family {
	named := map[[2]string]bool{}
	for nodes := []planNode{e[0].Plan}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Plans...) {
		named[[2]string{nodes[0].Schema, nodes[0].Relation}] = true
	}
	return slices.DeleteFunc(slices.Clone(members), func(r relation) bool { return !named[[2]string{r.Schema, r.Name}] })
}
