package meta

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// Form is a way of storing values that other readers can tell from the gateway's
// own way, though the gateway reads both as one type.
type Form int

// The forms. Those from Int96 on are of instants.
const (
	Usual Form = iota
	BinaryUUID
	// Untyped holds only NULL. It is a form of a whole table, so [Footer.Forms] leaves it out.
	Untyped
	// Unwritten is one that the gateway only reads.
	Unwritten
	// Durations are counts of a unit, in the order of [arrow.TimeUnit].
	Seconds
	Milliseconds
	Microseconds
	Nanoseconds
	Int96
	// OlderInstant has only the annotation from before Parquet had wall clocks.
	OlderInstant
	Zoned
	ZonedNanos
)

// IsInstant reports whether the values count from midnight in UTC.
func (f Form) IsInstant() bool { return f >= Int96 }

// Unit returns that of a form of durations.
func (f Form) Unit() (_ arrow.TimeUnit, ok bool) {
	return arrow.TimeUnit(f - Seconds), f >= Seconds && f <= Nanoseconds
}

// IsFinerThan reports whether both forms are of durations, and f has the smaller unit.
func (f Form) IsFinerThan(other Form) bool { return Seconds <= other && other < f && f <= Nanoseconds }

// LeafPath names a leaf, whatever its case and its file's layout of lists.
type LeafPath string

// LeafAt takes a path in the standard layout of lists and maps.
func LeafAt(path []string) LeafPath { return LeafPath(pushdown.FoldName(strings.Join(path, "\x00"))) }

// Column is the name of the leaf's column.
func (p LeafPath) Column() string {
	column, _, _ := strings.Cut(string(p), "\x00")
	return column
}

// Forms returns those of the file's leaves that are not [Usual].
func (f *Footer) Forms() map[LeafPath]Form {
	forms := map[LeafPath]Form{}
	f.Root.EachLeaf(nil, func(path []string, l *Leaf) {
		if form := l.Form(); form != Usual {
			forms[LeafAt(path)] = form
		}
	})
	return forms
}

func (n *Node) EachLeaf(path []string, visit func([]string, *Leaf)) {
	path = slices.Clip(path)
	switch {
	case n.Leaf != nil:
		visit(path, n.Leaf)
	case n.Field.Type.ID() == arrow.LIST:
		n.Children[0].EachLeaf(append(path, "list", "element"), visit)
	case n.Field.Type.ID() == arrow.MAP:
		n.Children[0].Children[0].EachLeaf(append(path, "key_value", "key"), visit)
		n.Children[0].Children[1].EachLeaf(append(path, "key_value", "value"), visit)
	default:
		for _, child := range n.Children {
			child.EachLeaf(append(path, child.Field.Name), visit)
		}
	}
}

func (t *storedType) Form() Form {
	switch {
	case t.Natural.Kind == pushdown.UUID && t.Physical == pq.FixedLenByteArray:
		return BinaryUUID
	case t.wide, t.Natural.Kind == pushdown.Interval && t.Physical == pq.Int32:
		return Unwritten
	case t.Natural.Kind == pushdown.Interval && t.Physical == pq.Int64:
		return Seconds + Form(slices.Index([]time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}, t.unit))
	case !t.instant:
		return Usual
	case t.Physical == pq.Int96:
		return Int96
	case t.Natural.Kind == pushdown.Timestamp:
		return OlderInstant
	case t.unit == time.Nanosecond:
		return ZonedNanos
	}
	return Zoned
}
