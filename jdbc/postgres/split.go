package postgres

import (
	"context"
	"slices"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// Less than this is read sooner by one statement than by taking a snapshot.
const leastSplitBytes = 8 << 20

// IsWorthSplitting reports whether the scan is likely to return many rows. For
// few, one statement is better, and PostgreSQL may run that in parallel itself.
func (*database) IsWorthSplitting(ctx context.Context, plan dialect.Plan) (bool, error) {
	table := plan.Table
	isLarge := func(rows int64) bool {
		return float64(table.Bytes)*float64(rows+1)/float64(table.Rows+1) >= leastSplitBytes
	}
	switch {
	case !table.Data.(family).canSplit():
		return false, nil
	case len(plan.Ranges) > 0:
		return true, nil
	case plan.Sampled, plan.Lookup, !table.Data.(family)[0].Readable: // a grant of columns leaves out ctid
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
	return len(f) > 0 && f.isStored() && !slices.ContainsFunc(f, func(r relation) bool { return r.Secured })
}

// Split lists the table's children as of the snapshot, and cuts up those that
// the filters do not rule out.
func (*database) Split(ctx context.Context, plan dialect.Plan, exported string) (parts []dialect.Part, err error) {
	err = plan.Borrow(ctx, func(borrowed dialect.Conn) error {
		var members family
		var explained explanation
		c, name := borrowed.(*conn), plan.Table.Name
		if err := c.read(ctx, snapshotNamed(exported), collectJSON(&members, describeFamily, name.Schema, name.Table), explained.of(plan.SQL)); err != nil {
			return err
		}
		switch heaps, isPlain := explained.heaps(members); {
		case !isPlain || !members.canSplit():
		case len(plan.Ranges) > 0:
			parts = plan.Ranges
		default:
			parts = layout{members[0], c.version >= firstRangeVersion}.cut(heaps, plan)
		}
		return nil
	})
	if pushdown.CodeOf(err) == pushdown.FailedPrecondition {
		return nil, nil // the table is being altered, or connections reach different servers
	}
	return parts, err
}
