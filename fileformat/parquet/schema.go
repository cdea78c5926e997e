package parquet

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

const (
	maxNesting        = 64
	maxSchemaElements = 100_000
	// maxPrefix cuts the names in errors, which every field of a struct repeats.
	maxPrefix = 256
)

// node is a column, field or list item, with the levels that encode it.
type node struct {
	field arrow.Field
	def   int32 // the definition level from which it is not NULL
	// children are a struct's fields, a list's item, or a map's entry struct.
	children []*node
	items    depth // of a list's or map's child
	leaf     *leaf
}

// depth says which level entries begin a slot of an array: those that repeat
// no deeper than rep, and are defined at least to def.
type depth struct{ rep, def int32 }

// leaf is a column as stored.
type leaf struct {
	storedType
	name           string
	index          int
	maxRep, maxDef int32
	slotDef        int32 // below it, an enclosing list is empty or NULL
	underOptional  bool  // an enclosing struct may be NULL
	trust          trust
}

// element is a SchemaElement with its children attached.
type element struct {
	*format.SchemaElement
	path     string
	children []element
}

func (e element) is(repetition format.FieldRepetitionType) bool {
	return e.RepetitionType.V == repetition
}

func (e element) converted(to deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == to
}

type schemaParser struct {
	rest   []format.SchemaElement
	leaves []*leaf
}

func parseSchema(elements []format.SchemaElement) (*node, []*leaf) {
	if len(elements) > maxSchemaElements {
		fail(pushdown.ResourceExhausted, "the Parquet schema has over the limit of %d columns and fields", maxSchemaElements)
	}
	p := schemaParser{rest: elements}
	root := p.tree("", 0)
	if len(p.rest) > 0 {
		damaged("the schema has elements outside its root")
	}
	return p.structOf(root, position{}), p.leaves
}

func (p *schemaParser) tree(prefix string, nesting int) element {
	if nesting > maxNesting {
		fail(pushdown.ResourceExhausted, "the Parquet schema is nested deeper than the limit of %d levels", maxNesting)
	}
	if len(p.rest) == 0 {
		damaged("the schema ends early")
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
	slots depth
}

func (at position) repeated() position {
	return position{at.def + 1, depth{at.slots.rep + 1, at.def + 1}}
}

// member interprets e along with its repetition.
func (p *schemaParser) member(e element, at position) *node {
	switch {
	case e.is(format.Repeated):
		return listOf(e.Name, at, p.value(e, at.repeated()))
	case e.is(format.Optional):
		at.def++
	}
	return p.value(e, at)
}

// value interprets e, whose own repetition at already counts.
func (p *schemaParser) value(e element, at position) *node {
	if len(e.children) == 0 {
		stored := &leaf{
			storedType: storedTypeOf(e), name: e.path, index: len(p.leaves),
			maxRep: at.slots.rep, maxDef: at.def, slotDef: at.slots.def,
			underOptional: at.def > int32(bit(e.is(format.Optional))),
		}
		p.leaves = append(p.leaves, stored)
		return &node{field: stored.natural.Field(e.Name), def: at.def, leaf: stored}
	}
	inner := e.children[0]
	if len(e.children) > 1 || !inner.is(format.Repeated) {
		return p.structOf(e, at)
	}
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	isMap = isMap || e.converted(deprecated.Map) || e.converted(deprecated.MapKeyValue)
	switch {
	case isMap && len(inner.children) == 2:
		return mapOf(e.Name, at, p.structOf(inner, at.repeated()))
	case !isMap && !isList && !e.converted(deprecated.List):
		return p.structOf(e, at)
	case len(inner.children) == 1 && !inner.children[0].is(format.Repeated) &&
		inner.Name != "array" && inner.Name != e.Name+"_tuple":
		return listOf(e.Name, at, p.member(inner.children[0], at.repeated()))
	}
	// In the older layouts the repeated element is itself the item.
	return listOf(e.Name, at, p.value(inner, at.repeated()))
}

func (p *schemaParser) structOf(e element, at position) *node {
	n := &node{def: at.def}
	uses := make(map[string]int, len(e.children))
	for _, child := range e.children {
		member := p.member(child, at)
		for name := pushdown.FoldName(child.Name); uses[pushdown.FoldName(member.field.Name)] > 0; uses[name]++ {
			member.field.Name = fmt.Sprintf("%s_%d", child.Name, uses[name])
		}
		uses[pushdown.FoldName(member.field.Name)]++
		n.children = append(n.children, member)
	}
	n.field = arrow.Field{Name: e.Name, Type: arrow.StructOf(fieldsOf(n.children)...), Nullable: true}
	return n
}

func listOf(name string, at position, item *node) *node {
	item.field.Name = "item"
	return repeatedNode(name, arrow.ListOfField(item.field), at, item)
}

func mapOf(name string, at position, entry *node) *node {
	return repeatedNode(name, mapType(entry.field.Type.(*arrow.StructType)), at, entry)
}

func mapType(entry *arrow.StructType) arrow.DataType {
	key, value := entry.Field(0), entry.Field(1)
	key.Name, key.Nullable, value.Name = "key", false, "value"
	return arrow.MapOfFields(key, value)
}

func repeatedNode(name string, dataType arrow.DataType, at position, child *node) *node {
	return &node{
		field: arrow.Field{Name: name, Type: dataType, Nullable: true},
		def:   at.def, items: at.repeated().slots, children: []*node{child},
	}
}

func fieldsOf(nodes []*node) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = n.field
	}
	return fields
}

// mergeField is the node's field, with arrow.Null for each untyped leaf.
func (n *node) mergeField() arrow.Field {
	field, children := n.field, make([]arrow.Field, len(n.children))
	for i, child := range n.children {
		children[i] = child.mergeField()
	}
	switch id := field.Type.ID(); {
	case n.isUntyped():
		field.Type = arrow.Null
	case id == arrow.STRUCT:
		field.Type = arrow.StructOf(children...)
	case id == arrow.LIST:
		field.Type = arrow.ListOfField(children[0])
	case id == arrow.MAP:
		field.Type = mapType(children[0].Type.(*arrow.StructType))
	}
	return field
}

// find follows a path through structs. It returns nil for what the file lacks,
// and ok is false if the path runs into something other than a struct.
func (n *node) find(path pushdown.Path) (found *node, ok bool) {
	for _, name := range path {
		if n.isUntyped() {
			return nil, true
		}
		if n.field.Type.ID() != arrow.STRUCT {
			return n, false
		}
		if n = n.child(name); n == nil {
			return nil, true
		}
	}
	if n.isUntyped() {
		return nil, true
	}
	return n, true
}

func (n *node) child(name string) *node {
	for _, child := range n.children {
		if pushdown.SameName(child.field.Name, name) {
			return child
		}
	}
	return nil
}

// isUntyped reports whether n has the type that holds only NULL, and so reads
// as any other.
func (n *node) isUntyped() bool { return n.leaf != nil && n.leaf.untyped }

func (n *node) firstLeaf() *leaf {
	for n.leaf == nil {
		n = n.children[0]
	}
	return n.leaf
}

func (n *node) bytesIn(chunks []chunk) (total int64) {
	if n.leaf != nil {
		return max(chunks[n.leaf.index].Meta.UncompressedSize, 0)
	}
	for _, child := range n.children {
		total += child.bytesIn(chunks)
	}
	return total
}
