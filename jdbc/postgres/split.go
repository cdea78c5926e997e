package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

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

func (*database) IsStable(table *dialect.Table) bool { return table.Data.(family).canSplit() }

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

// explanation is PostgreSQL's plan for a statement.
type explanation []struct{ Plan planNode }

type planNode struct {
	Type     string `json:"Node Type"`
	Schema   string
	Relation string  `json:"Relation Name"`
	Rows     float64 `json:"Plan Rows"`
	Cost     float64 `json:"Total Cost"`
	// Strategy is an aggregate's.
	Strategy       string
	IndexCondition string `json:"Index Cond"`
	Plans          []planNode
}

// plainScans give a relation's stored rows and no others. An extension's Custom
// Scan may add rows that it keeps elsewhere, as TimescaleDB's does for
// compressed chunks, and a Foreign Scan has no share in the snapshot.
var plainScans = []string{
	"Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Heap Scan", "Bitmap Index Scan", "Sample Scan", "Subquery Scan",
}

func (e *explanation) of(sql string) command {
	return collectJSON(e, "EXPLAIN (VERBOSE, FORMAT JSON) "+sql).withCare(false)
}

func (e explanation) rows() int64 { return int64(e[0].Plan.Rows) }

// heaps returns the members that the plan reads. It reports false unless the
// plan is plain scans of those alone, and each is a heap.
func (e explanation) heaps(members family) (family, bool) {
	unmatched := map[[2]string]bool{}
	for nodes := []planNode{e[0].Plan}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Plans...) {
		node := nodes[0]
		if strings.HasSuffix(node.Type, " Scan") && !slices.Contains(plainScans, node.Type) {
			return nil, false
		}
		if node.Relation != "" {
			unmatched[[2]string{node.Schema, node.Relation}] = true
		}
	}
	var scanned family
	for _, member := range members {
		if name := [2]string{member.Schema, member.Name}; unmatched[name] && member.Heap {
			scanned = append(scanned, member)
			delete(unmatched, name)
		}
	}
	return scanned, len(unmatched) == 0
}

const (
	// A range is read whole before it is emitted, so it holds about this much.
	rangeBytes = 4 << 20
	// Values stored out of line are compressed, and taken to grow by this much.
	toastGrowth = 4
	// The ranges of a table make about this many endpoints. Clients open them
	// all at once, and each then holds a range.
	rangeGroups = 16
	// Earlier servers would scan the whole heap for each range.
	firstRangeVersion = 14
)

// layout cuts up the heaps of one table.
type layout struct {
	root      relation
	hasRanges bool
}

// cut returns no parts unless there are several.
func (l layout) cut(members family, plan dialect.Plan) (parts []dialect.Part) {
	all := relation{PageBytes: l.root.PageBytes}
	var total int64
	for _, member := range members {
		all.Bytes = max(all.Bytes, member.Bytes)
		total += weight(member)
	}
	if slices.ContainsFunc(members, func(r relation) bool { return !r.Readable }) {
		// Only the parent is granted, so each range spans every child. A change of
		// partitions meanwhile is detected, and one of heirs would not be.
		if l.root.Kind != "p" {
			return nil
		}
		parts = l.ranges(all, total, total, qualified(l.root.name()))
	} else {
		for _, member := range members {
			parts = append(parts, l.ranges(member, weight(member), total, "ONLY "+qualified(member.name()))...)
		}
	}
	if len(parts) < 2 {
		return nil
	}
	for i := range parts {
		parts[i].Rows = int64(float64(plan.Rows) * float64(parts[i].Bytes) / float64(max(1, total)))
	}
	return parts
}

func weight(r relation) int64 { return r.Bytes + toastGrowth*r.Toasted }

// ranges leaves both ends open, so no row depends on the size being right.
func (l layout) ranges(heap relation, bytes, tableBytes int64, from string) []dialect.Part {
	count := int64(1)
	if l.hasRanges {
		count = max(1, min(heap.pages(), (bytes+rangeBytes-1)/rangeBytes))
	}
	groups := max(1, rangeGroups*bytes/max(1, tableBytes))
	parts := make([]dialect.Part, count)
	for i := range count {
		var bounds []string
		if i > 0 {
			bounds = append(bounds, fmt.Sprintf("ctid >= '(%d,0)'", heap.pages()*i/count))
		}
		if i < count-1 {
			bounds = append(bounds, fmt.Sprintf("ctid < '(%d,0)'", heap.pages()*(i+1)/count))
		}
		parts[i] = dialect.Part{
			Group: fmt.Sprint(from, " ", groups*i/count), Bytes: bytes / count, From: from,
			Where: strings.Join(bounds, " AND "), Small: l.hasRanges || bytes <= rangeBytes, Repeatable: true,
		}
	}
	return parts
}
