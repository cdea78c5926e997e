package output

import (
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet"
	"flightgate/pushdown"
)

// maxNesting is the deepest schema that the gateway reads.
const maxNesting = 64

// node is a column, a field, or the item of a list or map.
type node struct {
	def      byte // the definition level from which it is not NULL
	rep      byte // the repetition level of its later items, if it has items
	required bool
	name     string // of the column that it is part of
	children []*node
	leaf     *leaf
}

// leaf is a column as stored.
type leaf struct {
	storedType
	index          int
	name           string
	path           []string
	maxDef, maxRep byte
}

// schema is the layout that all files of a write share.
type schema struct {
	columns  []*node
	leaves   []*leaf
	elements []format.SchemaElement
	uuids    []string // positions in elements
	forms    map[parquet.LeafPath]parquet.Form
	// untyped has the positions in elements of the leaves of that form, by their index.
	untyped map[int]int
}

// position is a place in the schema, with the levels reached above it.
type position struct {
	path     []string
	def, rep byte
}

func (at position) into(name string, repetition format.FieldRepetitionType) position {
	at.path = append(slices.Clip(at.path), name)
	if repetition != format.Required {
		at.def++
	}
	if repetition == format.Repeated {
		at.rep++
	}
	return at
}

// Stored returns a column with the type that it is read back as.
func Stored(field arrow.Field) arrow.Field {
	switch nested := field.Type.(type) {
	case *arrow.MapType:
		field.Type = arrow.MapOfFields(Stored(nested.KeyField()), Stored(nested.ItemField()))
	case arrow.ListLikeType:
		field.Type = arrow.ListOfField(Stored(nested.ElemField()))
	case *arrow.StructType:
		members := nested.Fields()
		for i, member := range members {
			members[i] = Stored(member)
		}
		field.Type = arrow.StructOf(members...)
	default:
		if wider, ok := widened[pushdown.TypeOf(field).Kind]; ok {
			field.Type, field.Metadata = wider.Field("").Type, arrow.Metadata{}
		}
	}
	return field
}

func newSchema(fields []arrow.Field, forms map[parquet.LeafPath]parquet.Form) (s *schema, err error) {
	defer pushdown.Recover(&err)
	if len(fields) == 0 {
		fail(pushdown.InvalidArgument, "a Parquet table needs a column that it is not partitioned by")
	}
	s = &schema{forms: forms, untyped: map[int]int{}, elements: []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(fields)))}}}
	for _, field := range fields {
		s.columns = append(s.columns, s.add(field, field.Name, format.Optional, position{}))
	}
	return s, nil
}

func (s *schema) add(field arrow.Field, name string, repetition format.FieldRepetitionType, at position) *node {
	at = at.into(name, repetition)
	n := &node{def: at.def, rep: at.rep + 1, required: repetition == format.Required, name: at.path[0]}
	if len(at.path) > maxNesting {
		fail(pushdown.InvalidArgument, "column %q is nested deeper than the limit of %d levels", n.name, maxNesting)
	}
	switch nested := field.Type.(type) {
	case *arrow.MapType:
		s.group(name, repetition, 1, annotated(&format.MapType{}, deprecated.Map))
		s.group("key_value", format.Repeated, 2, format.SchemaElement{})
		at = at.into("key_value", format.Repeated)
		key := s.add(nested.KeyField(), "key", format.Required, at)
		entry := &node{def: at.def, required: true, name: n.name}
		entry.children = []*node{key, s.add(nested.ItemField(), "value", format.Optional, at)}
		n.children = []*node{entry}
	case arrow.ListLikeType:
		s.group(name, repetition, 1, annotated(&format.ListType{}, deprecated.List))
		s.group("list", format.Repeated, 1, format.SchemaElement{})
		n.children = []*node{s.add(nested.ElemField(), "element", format.Optional, at.into("list", format.Repeated))}
	case *arrow.StructType:
		if nested.NumFields() == 0 {
			fail(pushdown.InvalidArgument, "column %q has a struct without fields, which Parquet cannot store", n.name)
		}
		s.group(name, repetition, nested.NumFields(), format.SchemaElement{})
		for _, member := range nested.Fields() {
			n.children = append(n.children, s.add(member, member.Name, format.Optional, at))
		}
	default:
		n.leaf = s.addLeaf(field, repetition, at)
	}
	return n
}

func (s *schema) group(name string, repetition format.FieldRepetitionType, children int, element format.SchemaElement) {
	element.Name, element.RepetitionType, element.NumChildren = name, thrift.New(repetition), thrift.New(int32(children))
	s.elements = append(s.elements, element)
}

func (s *schema) addLeaf(field arrow.Field, repetition format.FieldRepetitionType, at position) *leaf {
	stored, ok := storedTypeOf(pushdown.TypeOf(field))
	if !ok {
		fail(pushdown.InvalidArgument, "column %q holds the type %s, which cannot be stored in Parquet; cast it to another", at.path[0], field.Type)
	}
	stored = inForm(stored, s.forms[parquet.LeafAt(at.path)])
	element := stored.annotation
	element.Name, element.RepetitionType, element.Type = at.path[len(at.path)-1], thrift.New(repetition), thrift.New(stored.physical)
	if stored.physical == format.FixedLenByteArray {
		element.TypeLength = thrift.New(int32(stored.width))
	}
	if stored.logical.Kind == pushdown.UUID && stored.physical == format.ByteArray {
		s.uuids = append(s.uuids, strconv.Itoa(len(s.elements)))
	}
	if s.forms[parquet.LeafAt(at.path)] == parquet.Untyped {
		s.untyped[len(s.leaves)] = len(s.elements)
	}
	l := &leaf{storedType: stored, index: len(s.leaves), name: at.path[0], path: at.path, maxDef: at.def, maxRep: at.rep}
	s.elements, s.leaves = append(s.elements, element), append(s.leaves, l)
	return l
}

// fail ends the work in hand. Each entry point and goroutine recovers it.
func fail(code pushdown.Code, message string, args ...any) {
	panic(pushdown.Errorf(code, message, args...))
}

// must is fail for a library's error that no input should cause.
func must(data []byte, err error) []byte {
	if err != nil {
		fail(pushdown.Internal, "encoding Parquet: %w", err)
	}
	return data
}
