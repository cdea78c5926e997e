package meta

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

const (
	MaxNesting        = 64
	maxSchemaElements = 100_000
	// maxPrefix cuts the names in errors, which every field of a struct repeats.
	maxPrefix = 256
)

// Node is a column, field or list item, with the levels that encode it.
type Node struct {
	// Field has the type that DuckDB would give it, or [arrow.Null] for a leaf of none.
	Field arrow.Field
	Def   int32 // the definition level from which it is not NULL
	// Children are a struct's fields, a list's item, a map's entry struct, or the parts of a variant.
	Children []*Node
	Items    Depth // of a list's or map's child
	Leaf     *Leaf
	members  map[string]*Node // of a wide struct, by their folded names
}

// Depth says which level entries begin a slot of an array: those that repeat
// no deeper than Rep, and are defined at least to Def.
type Depth struct{ Rep, Def int32 }

// Leaf is a column as stored.
type Leaf struct {
	storedType
	Name           string
	Column         string // that it is, or lies in
	Index          int
	MaxRep, MaxDef int32
	SlotDef        int32 // below it, an enclosing list is empty or NULL
	underOptional  bool  // an enclosing struct may be NULL
	trust          trust
}

// element is a SchemaElement with its children attached.
type element struct {
	*pq.SchemaElement
	path     string
	children []element
}

func (e element) is(repetition pq.FieldRepetitionType) bool {
	return e.RepetitionType.V == repetition
}

func (e element) converted(to deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == to
}

type schemaParser struct {
	rest   []pq.SchemaElement
	leaves []*Leaf
}

func parseSchema(meta *fileMetadata) (*Node, []*Leaf) {
	elements := meta.Schema
	if len(elements) > maxSchemaElements {
		fault.Fail(pushdown.ResourceExhausted, "the Parquet schema has over the limit of %d columns and fields", maxSchemaElements)
	}
	p := schemaParser{rest: elements}
	root := p.tree("", 0)
	if len(p.rest) > 0 {
		fault.Damaged("the schema has elements outside its root")
	}
	applyNotes(root, meta.Properties)
	top := p.structOf(root, position{})
	for _, column := range top.Children {
		column.EachLeaf(nil, func(_ []string, l *Leaf) { l.Column = column.Field.Name })
	}
	return top, p.leaves
}

func (p *schemaParser) tree(prefix string, nesting int) element {
	if nesting > MaxNesting {
		fault.Fail(pushdown.ResourceExhausted, "the Parquet schema is nested deeper than the limit of %d levels", MaxNesting)
	}
	if len(p.rest) == 0 {
		fault.Damaged("the schema ends early")
	}
	e := element{SchemaElement: &p.rest[0]}
	p.rest = p.rest[1:]
	if nesting > 0 {
		e.path = prefix + e.Name
		prefix = e.path[:min(len(e.path), maxPrefix)] + "."
	}
	for range e.NumChildren.V {
		// A group with no columns stores nothing, not even whether it is NULL.
		if child := p.tree(prefix, nesting+1); len(child.children) > 0 || child.Type.Valid && child.NumChildren.V == 0 {
			e.children = append(e.children, child)
		}
	}
	return e
}

// position holds the levels reached on the way down the schema.
type position struct {
	def   int32
	slots Depth
}

func (at position) repeated() position {
	return position{at.def + 1, Depth{at.slots.Rep + 1, at.def + 1}}
}

// member interprets e along with its repetition.
func (p *schemaParser) member(e element, at position) *Node {
	switch {
	case e.is(pq.Repeated):
		return listOf(e.Name, at, p.value(e, at.repeated()))
	case e.is(pq.Optional):
		at.def++
	}
	return p.value(e, at)
}

// value interprets e, whose own repetition at already counts.
func (p *schemaParser) value(e element, at position) *Node {
	if len(e.children) == 0 {
		stored := &Leaf{
			storedType: storedTypeOf(e), Name: e.path, Index: len(p.leaves),
			MaxRep: at.slots.Rep, MaxDef: at.def, SlotDef: at.slots.Def,
			underOptional: at.def > int32(vector.Bit(e.is(pq.Optional))),
		}
		p.leaves = append(p.leaves, stored)
		n := &Node{Field: stored.Natural.Field(e.Name), Def: at.def, Leaf: stored}
		if stored.untyped {
			n.Field.Type = arrow.Null
		} else if stored.instant && stored.Natural.Kind == pushdown.Timestamp {
			n.Field.Type = inference.EitherZone
		} else if _, ok := e.LogicalType.Value.(*category); ok {
			n.Field = inference.OrderedCategory.Field(e.Name)
		}
		return n
	}
	if _, isVariant := e.LogicalType.Value.(*pq.VariantType); isVariant {
		n := p.structOf(e, at)
		n.Field = pushdown.Type{Kind: pushdown.Variant}.Field(e.Name)
		return n
	}
	inner := e.children[0]
	if len(e.children) > 1 || !inner.is(pq.Repeated) {
		return p.structOf(e, at)
	}
	_, isList := e.LogicalType.Value.(*pq.ListType)
	_, isMap := e.LogicalType.Value.(*pq.MapType)
	isMap = isMap || e.converted(deprecated.Map) || e.converted(deprecated.MapKeyValue)
	switch {
	case isMap && len(inner.children) == 2:
		return mapOf(e.Name, at, p.structOf(inner, at.repeated()))
	case !isMap && !isList && !e.converted(deprecated.List):
		return p.structOf(e, at)
	case len(inner.children) == 1 && !inner.children[0].is(pq.Repeated) &&
		inner.Name != "array" && inner.Name != e.Name+"_tuple":
		return listOf(e.Name, at, p.member(inner.children[0], at.repeated()))
	}
	// In the older layouts the repeated element is itself the item.
	return listOf(e.Name, at, p.value(inner, at.repeated()))
}

func (p *schemaParser) structOf(e element, at position) *Node {
	n := &Node{Def: at.def}
	uses := make(map[string]int, len(e.children))
	for _, child := range e.children {
		member := p.member(child, at)
		for name := pushdown.FoldName(child.Name); uses[pushdown.FoldName(member.Field.Name)] > 0; uses[name]++ {
			member.Field.Name = fmt.Sprintf("%s_%d", child.Name, uses[name])
		}
		uses[pushdown.FoldName(member.Field.Name)]++
		n.Children = append(n.Children, member)
	}
	if len(n.Children) >= pushdown.LongList {
		n.members = make(map[string]*Node, len(n.Children))
		for _, member := range n.Children {
			n.members[pushdown.FoldName(member.Field.Name)] = member
		}
	}
	n.Field = arrow.Field{Name: e.Name, Type: arrow.StructOf(fieldsOf(n.Children)...), Nullable: true}
	return n
}

func listOf(name string, at position, item *Node) *Node {
	item.Field.Name = "item"
	return repeatedNode(name, arrow.ListOfField(item.Field), at, item)
}

func mapOf(name string, at position, entry *Node) *Node {
	key, value := entry.Children[0].Field, entry.Children[1].Field
	key.Name, key.Nullable, value.Name = "key", false, "value"
	return repeatedNode(name, arrow.MapOfFields(key, value), at, entry)
}

func repeatedNode(name string, dataType arrow.DataType, at position, child *Node) *Node {
	return &Node{
		Field: arrow.Field{Name: name, Type: dataType, Nullable: true},
		Def:   at.def, Items: at.repeated().slots, Children: []*Node{child},
	}
}

func fieldsOf(nodes []*Node) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = n.Field
	}
	return fields
}

// Find follows a path through structs. It returns nil for what the file lacks,
// and ok is false if the path runs into something other than a struct.
func (n *Node) Find(path pushdown.Path) (found *Node, ok bool) {
	for _, name := range path {
		if n.IsUntyped() {
			return nil, true
		}
		if n.Field.Type.ID() != arrow.STRUCT {
			return n, false
		}
		if n = n.Child(name); n == nil {
			return nil, true
		}
	}
	if n.IsUntyped() {
		return nil, true
	}
	return n, true
}

func (n *Node) Child(name string) *Node {
	if n.members != nil {
		return n.members[pushdown.FoldName(name)]
	}
	for _, child := range n.Children {
		if pushdown.SameName(child.Field.Name, name) {
			return child
		}
	}
	return nil
}

// IsUntyped reports whether n has the type that holds only NULL, and so reads
// as any other.
func (n *Node) IsUntyped() bool { return n.Leaf != nil && n.Leaf.untyped }

func (n *Node) FirstLeaf() *Leaf {
	for n.Leaf == nil {
		n = n.Children[0]
	}
	return n.Leaf
}

func (n *Node) bytesIn(chunks []Chunk) (total int64) {
	if n.Leaf != nil {
		return max(chunks[n.Leaf.Index].Meta.UncompressedSize, 0)
	}
	for _, child := range n.Children {
		total += child.bytesIn(chunks)
	}
	return total
}

// Parts is the struct that stores a variant.
func (n *Node) Parts() *Node {
	parts := *n
	parts.Field = arrow.Field{Name: n.Field.Name, Type: arrow.StructOf(fieldsOf(n.Children)...), Nullable: true}
	return &parts
}
