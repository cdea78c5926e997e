package postgres

import (
	"fmt"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
)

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
		parts = l.ranges(all, total, total, l.root.quoted())
	} else {
		for _, member := range members {
			parts = append(parts, l.ranges(member, weight(member), total, "ONLY "+member.quoted())...)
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
