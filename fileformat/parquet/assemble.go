package parquet

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/arrays"
	"flightgate/pushdown"
)

// source is a leaf that a reader decodes, as one of the table's types.
type source struct {
	*meta.Conversion
	decoding *meta.Conversion // the same, unless decimals are kept narrow
	batch    column
	cursor   *cursor // in the current row group
	// A source that filters test is decoded a window at a time, and gives its
	// survivors to batch if it is wanted there too.
	window           column
	filtered, wanted bool

	bounds   pushdown.Bounds
	boundsOf *groupReader
}

// shape builds one of the table's arrays from the file's node for it.
type shape struct {
	dataType arrow.DataType
	node     *meta.Node // nil if the file lacks it
	children []*shape
	// source holds a leaf's values, or else the levels of some leaf below.
	source *source
	// variant is the kind that a variant is read as. Its one child is the struct of its parts.
	variant pushdown.Kind
}

func (r *reader) addSource(c *meta.Conversion) *source {
	s := &source{Conversion: c, decoding: c}
	s.batch = column{Vector: vector.Vector{Width: c.Width}, defs: vector.Vector{Width: 1}, reps: vector.Vector{Width: 1}}
	s.window.Width = c.Width
	r.sources = append(r.sources, s)
	return s
}

func mismatch(name string, stored *meta.Node, wanted string) {
	fault.Fail(pushdown.FailedPrecondition,
		"column %q is %s in this file, which cannot be read as the table's %s; give the column another type with the option types, or rewrite the file",
		name, pushdown.TypeName(stored.Field), wanted)
}

func (r *reader) find(path pushdown.Path) *meta.Node {
	found, ok := r.footer.Root.Find(path)
	if !ok {
		mismatch(path.String(), found, "STRUCT")
	}
	return found
}

func (r *reader) mustConvert(name string, stored *meta.Node, field arrow.Field) *meta.Conversion {
	var c *meta.Conversion
	if stored.Leaf != nil {
		c = r.footer.Convert(stored.Leaf, pushdown.TypeOf(field))
	}
	if c == nil {
		mismatch(name, stored, pushdown.TypeName(field))
	}
	return c
}

// plan matches a field of the table to the file's node, which may be nil.
func (r *reader) plan(name string, field arrow.Field, stored *meta.Node) *shape {
	s := &shape{dataType: field.Type}
	if stored == nil || stored.IsUntyped() {
		return s
	}
	s.node = stored
	if isVariant(field, stored) {
		s.variant, s.children = pushdown.TypeOf(field).Kind, []*shape{r.plan(name, partsOf(stored), stored.Parts())}
		return r.withLevels(s)
	}
	if _, nested := field.Type.(arrow.NestedType); !nested {
		s.source = r.addSource(r.mustConvert(name, stored, field))
		return s
	}
	if field.Type.ID() != stored.Field.Type.ID() {
		mismatch(name, stored, pushdown.TypeName(field))
	}
	switch dataType := field.Type.(type) {
	case *arrow.StructType:
		for _, member := range dataType.Fields() {
			s.children = append(s.children, r.plan(name+"."+member.Name, member, stored.Child(member.Name)))
		}
	case *arrow.MapType:
		entry := &shape{dataType: dataType.Elem(), node: stored.Children[0]}
		entry.children = []*shape{
			r.plan(name+".key", dataType.KeyField(), entry.node.Children[0]),
			r.plan(name+".value", dataType.ItemField(), entry.node.Children[1]),
		}
		s.children = []*shape{r.withLevels(entry)}
	case *arrow.ListType:
		s.children = []*shape{r.plan(name+"[]", dataType.ElemField(), stored.Children[0])}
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
		// Its values are not used, so nothing may refuse them.
		first := s.node.FirstLeaf()
		s.source = r.addSource(r.footer.With(meta.Reading{}).Convert(first, first.Natural))
		if s.source.Apply != nil && s.source.Width > 0 {
			s.source.Apply = func(_ *meta.Conversion, dst, stored *vector.Vector) { dst.Extend(stored.N) }
		}
	}
	s.source.batch.keepLevels = true
	return s
}

// read decodes the leaves under s, if that is still to do.
func (s *shape) read(rows selection) {
	for _, child := range s.children {
		child.read(rows)
	}
	if source := s.source; source != nil && source.batch.N == 0 && source.batch.defs.N == 0 {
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
func (s *shape) build(allocator memory.Allocator, slots meta.Depth, n int) arrow.ArrayData {
	if s.node == nil {
		return arrays.Nulls(allocator, s.dataType, n)
	}
	if s.variant != pushdown.Other {
		parts := s.children[0].build(allocator, slots, n)
		defer parts.Release()
		return assembleVariants(allocator, parts, s.variant)
	}
	if s.node.Leaf != nil {
		checkSlots(s.source.batch.N, n)
		return s.source.batch.Emit(allocator, s.dataType, false)
	}
	p := arrays.Parts{Allocator: allocator}
	defer p.Release()
	levels := &s.source.batch
	valid, scratch := vector.Borrow(levels.defs.N), vector.Borrow(4*levels.defs.N)
	defer vector.GiveBack(valid)
	defer vector.GiveBack(scratch)
	levels.begins(valid, slots)
	entries := vector.Positions(vector.View[int32](scratch), valid)
	checkSlots(len(entries), n)
	if vector.Between(valid, levels.defs.Data, byte(s.node.Def), math.MaxUint8); n < len(valid) {
		vector.Gather(valid, valid, entries)
	}
	p.AddValidity(valid[:n])
	items := n
	if s.dataType.ID() != arrow.STRUCT {
		items = s.fillOffsets(vector.View[int32](p.Overwrite(4*(n+1))), entries)
		slots = s.node.Items
	}
	for _, child := range s.children {
		p.Children = append(p.Children, child.build(allocator, slots, items))
	}
	if s.dataType.ID() == arrow.MAP && p.Children[0].Children()[0].NullN() > 0 {
		fault.Damaged("a map has a NULL key")
	}
	return p.Finish(s.dataType, n)
}

func checkSlots(got, want int) {
	if got != want {
		fault.Damaged("the fields of a nested column disagree on its length")
	}
}

// fillOffsets takes the entries that begin the list's slots.
func (s *shape) fillOffsets(offsets, slots []int32) (items int) {
	mask := vector.Borrow(s.source.batch.defs.N)
	defer vector.GiveBack(mask)
	s.source.batch.begins(mask, s.node.Items)
	vector.Ranks(offsets, mask, slots)
	items = vector.Count(mask)
	offsets[len(slots)] = int32(items)
	return items
}
