package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// source is a leaf that a reader decodes, as one of the table's types.
type source struct {
	*conversion
	batch  column
	cursor *cursor // in the current row group
	// A source that filters test is decoded a window at a time, and gives its
	// survivors to batch if it is wanted there too.
	window           column
	filtered, wanted bool
}

// shape builds one of the table's arrays from the file's node for it.
type shape struct {
	dataType arrow.DataType
	node     *node // nil if the file lacks it
	children []*shape
	// source holds a leaf's values, or else the levels of some leaf below.
	source *source
}

func (r *reader) addSource(c *conversion) *source {
	s := &source{conversion: c}
	s.batch = column{vector: vector{width: c.width}, defs: vector{width: 1}, reps: vector{width: 1}}
	s.window.width = c.width
	r.sources = append(r.sources, s)
	return s
}

func typeName(field arrow.Field) string {
	if t := pushdown.TypeOf(field); t.Kind != pushdown.Other {
		return t.String()
	}
	return field.Type.String()
}

func mismatch(name string, stored *node, wanted string) {
	fail(pushdown.FailedPrecondition,
		"column %q is %s in this file, which cannot be read as the table's %s; rewrite the file with the table's type",
		name, typeName(stored.field), wanted)
}

func (r *reader) find(path pushdown.Path) *node {
	found, ok := r.footer.root.find(path)
	if !ok {
		mismatch(path.String(), found, "STRUCT")
	}
	return found
}

func (r *reader) mustConvert(name string, stored *node, field arrow.Field) *conversion {
	var c *conversion
	if stored.leaf != nil {
		c = r.footer.convert(stored.leaf, pushdown.TypeOf(field))
	}
	if c == nil {
		mismatch(name, stored, typeName(field))
	}
	return c
}

// plan matches a field of the table to the file's node, which may be nil.
func (r *reader) plan(name string, field arrow.Field, stored *node) *shape {
	s := &shape{dataType: field.Type}
	if stored == nil || stored.isUntyped() {
		return s
	}
	s.node = stored
	if _, nested := field.Type.(arrow.NestedType); !nested {
		s.source = r.addSource(r.mustConvert(name, stored, field))
		return s
	}
	if field.Type.ID() != stored.field.Type.ID() {
		mismatch(name, stored, typeName(field))
	}
	switch dataType := field.Type.(type) {
	case *arrow.StructType:
		for _, member := range dataType.Fields() {
			s.children = append(s.children, r.plan(name+"."+member.Name, member, stored.child(member.Name)))
		}
	case *arrow.MapType:
		entry := &shape{dataType: dataType.Elem(), node: stored.children[0]}
		entry.children = []*shape{
			r.plan(name+".key", dataType.KeyField(), entry.node.children[0]),
			r.plan(name+".value", dataType.ItemField(), entry.node.children[1]),
		}
		s.children = []*shape{r.withLevels(entry)}
	case *arrow.ListType:
		s.children = []*shape{r.plan(name+"[]", dataType.ElemField(), stored.children[0])}
	}
	return r.withLevels(s)
}

// withLevels gives a nested shape a leaf to take its levels from.
func (r *reader) withLevels(s *shape) *shape {
	for _, child := range s.children {
		if s.source == nil {
			s.source = child.source
		}
	}
	if s.source == nil {
		// Its values are not used, so no calendar may refuse them.
		witness := s.node.firstLeaf()
		s.source = r.addSource(r.footer.With(Calendar{}).convert(witness, witness.natural))
	}
	s.source.batch.keepLevels = true
	return s
}

// read decodes the leaves under s, if that is still to do.
func (s *shape) read(rows selection) {
	for _, child := range s.children {
		child.read(rows)
	}
	if source := s.source; source != nil && source.batch.n == 0 && source.batch.defs.n == 0 {
		source.cursor.read(&source.batch, rows)
	}
}

func (s *shape) clear() {
	for _, child := range s.children {
		child.clear()
	}
	if s.source != nil {
		s.source.batch.clear()
	}
}

// build returns the array, which has n slots at the given depth.
func (s *shape) build(allocator memory.Allocator, slots depth, n int) arrow.ArrayData {
	if s.node == nil {
		return nullArray(allocator, s.dataType, n)
	}
	if s.node.leaf != nil {
		checkSlots(s.source.batch.n, n)
		return s.source.batch.emit(allocator, s.dataType, false)
	}
	p := parts{allocator: allocator}
	defer p.release()
	valid := s.validity(slots)
	defer giveBack(valid)
	checkSlots(len(valid), n)
	p.addValidity(valid)
	items := n
	if s.dataType.ID() != arrow.STRUCT {
		items = s.fillOffsets(view[int32](p.allocate(4*(n+1))), slots)
		slots = s.node.items
	}
	for _, child := range s.children {
		p.children = append(p.children, child.build(allocator, slots, items))
	}
	if s.dataType.ID() == arrow.MAP && p.children[0].Children()[0].NullN() > 0 {
		damaged("a map has a NULL key")
	}
	return p.finish(s.dataType, n)
}

func checkSlots(got, want int) {
	if got != want {
		damaged("the fields of a nested column disagree on its length")
	}
}

func (d depth) begins(levels *column, entry int) bool {
	return int32(levels.defs.data[entry]) >= d.def && (levels.reps.n == 0 || int32(levels.reps.data[entry]) <= d.rep)
}

func (s *shape) validity(slots depth) []byte {
	levels := &s.source.batch
	valid, n := borrow(levels.defs.n), 0
	for i, def := range levels.defs.data {
		valid[n] = bit(int32(def) >= s.node.def)
		n += int(bit(slots.begins(levels, i)))
	}
	return valid[:n]
}

func (s *shape) fillOffsets(offsets []int32, slots depth) (items int) {
	levels, n := &s.source.batch, 0
	for i := range levels.defs.n {
		offsets[n] = int32(items)
		n += int(bit(slots.begins(levels, i)))
		items += int(bit(s.node.items.begins(levels, i)))
	}
	offsets[n] = int32(items)
	return items
}
