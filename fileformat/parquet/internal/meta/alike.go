package meta

import (
	"slices"

	"flightgate/pushdown"
)

// StoresAlike returns the indexes of a column's leaves, if their chunks could be moved to
// another file and be read as they are here. Otherwise it returns nil.
func (f *Footer) StoresAlike(other *Footer, column string) (leaves []int) {
	own, _ := f.Root.Find(pushdown.Path{column})
	theirs, _ := other.Root.Find(pushdown.Path{column})
	if own == nil || theirs == nil || !f.isAlike(own, theirs) {
		return nil
	}
	own.EachLeaf(nil, func(_ []string, l *Leaf) { leaves = append(leaves, l.Index) })
	return leaves
}

func (f *Footer) isAlike(own, other *Node) bool {
	if own.Def != other.Def || own.Items != other.Items || own.Field.Type.ID() != other.Field.Type.ID() {
		return false
	}
	if l := own.Leaf; l != nil {
		c := Conversion{From: l}
		f.applyCalendar(&c) // which goes by the footer's properties, and those are not moved
		return other.Leaf != nil && l.storedType == other.Leaf.storedType && !l.untyped && l.trust.anywhere && c.rebase.mode == corrected
	}
	return slices.EqualFunc(own.Children, other.Children, func(a, b *Node) bool {
		return pushdown.SameName(a.Field.Name, b.Field.Name) && f.isAlike(a, b)
	})
}
