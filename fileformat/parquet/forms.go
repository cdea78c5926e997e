package parquet

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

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
	Int96
	// OlderInstant has only the annotation from before Parquet had wall clocks.
	OlderInstant
	Zoned
	ZonedNanos
)

// IsInstant reports whether the values count from midnight in UTC.
func (f Form) IsInstant() bool { return f >= Int96 }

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
	f.root.eachLeaf(nil, func(path []string, l *leaf) {
		if form := l.form(); form != Usual {
			forms[LeafAt(path)] = form
		}
	})
	return forms
}

func (n *node) eachLeaf(path []string, visit func([]string, *leaf)) {
	path = slices.Clip(path)
	switch {
	case n.leaf != nil:
		visit(path, n.leaf)
	case n.field.Type.ID() == arrow.LIST:
		n.children[0].eachLeaf(append(path, "list", "element"), visit)
	case n.field.Type.ID() == arrow.MAP:
		n.children[0].children[0].eachLeaf(append(path, "key_value", "key"), visit)
		n.children[0].children[1].eachLeaf(append(path, "key_value", "value"), visit)
	default:
		for _, child := range n.children {
			child.eachLeaf(append(path, child.field.Name), visit)
		}
	}
}

func (t *storedType) form() Form {
	switch {
	case t.natural.Kind == pushdown.UUID && t.physical == format.FixedLenByteArray:
		return BinaryUUID
	case !t.instant:
		return Usual
	case t.physical == format.Int96:
		return Int96
	case t.natural.Kind == pushdown.Timestamp:
		return OlderInstant
	case t.unit == time.Nanosecond:
		return ZonedNanos
	}
	return Zoned
}
