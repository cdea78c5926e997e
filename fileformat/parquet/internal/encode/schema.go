package encode

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/internal/carrier"
	"flightgate/pushdown"
)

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
	elements []pq.SchemaElement
	note     string   // for Arrow's readers, if any
	uuids    []string // positions in elements
	forms    map[meta.LeafPath]meta.Form
	// untyped has the positions in elements of the leaves of that form, by their index.
	untyped map[int]int
}

// position is a place in the schema, with the levels reached above it.
type position struct {
	path     []string
	def, rep byte
}

func (at position) into(name string, repetition pq.FieldRepetitionType) position {
	at.path = append(slices.Clip(at.path), name)
	if repetition != pq.Required {
		at.def++
	}
	if repetition == pq.Repeated {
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

func newSchema(fields []arrow.Field, forms map[meta.LeafPath]meta.Form) (s *schema, err error) {
	defer pushdown.Recover(&err)
	if len(fields) == 0 {
		fail(pushdown.InvalidArgument, "a Parquet table needs a column that it is not partitioned by")
	}
	s = &schema{forms: forms, untyped: map[int]int{}, elements: []pq.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(fields)))}}}
	for _, field := range fields {
		s.columns = append(s.columns, s.add(field, field.Name, pq.Optional, position{}))
	}
	s.note = s.arrowNote(fields)
	return s, nil
}

func (s *schema) add(field arrow.Field, name string, repetition pq.FieldRepetitionType, at position) *node {
	at = at.into(name, repetition)
	n := &node{def: at.def, rep: at.rep + 1, required: repetition == pq.Required, name: at.path[0]}
	if len(at.path) > meta.MaxNesting {
		fail(pushdown.InvalidArgument, "column %q is nested deeper than the limit of %d levels", n.name, meta.MaxNesting)
	}
	switch nested := field.Type.(type) {
	case *arrow.MapType:
		s.group(name, repetition, 1, annotated(&pq.MapType{}, deprecated.Map))
		s.group("key_value", pq.Repeated, 2, pq.SchemaElement{})
		at = at.into("key_value", pq.Repeated)
		key := s.add(nested.KeyField(), "key", pq.Required, at)
		entry := &node{def: at.def, required: true, name: n.name}
		entry.children = []*node{key, s.add(nested.ItemField(), "value", pq.Optional, at)}
		n.children = []*node{entry}
	case arrow.ListLikeType:
		s.group(name, repetition, 1, annotated(&pq.ListType{}, deprecated.List))
		s.group("list", pq.Repeated, 1, pq.SchemaElement{})
		n.children = []*node{s.add(nested.ElemField(), "element", pq.Optional, at.into("list", pq.Repeated))}
	case *arrow.StructType:
		if nested.NumFields() == 0 {
			fail(pushdown.InvalidArgument, "column %q has a struct without fields, which Parquet cannot store", n.name)
		}
		s.group(name, repetition, nested.NumFields(), pq.SchemaElement{})
		for _, member := range nested.Fields() {
			n.children = append(n.children, s.add(member, member.Name, pq.Optional, at))
		}
	default:
		n.leaf = s.addLeaf(field, repetition, at)
	}
	return n
}

func (s *schema) group(name string, repetition pq.FieldRepetitionType, children int, element pq.SchemaElement) {
	element.Name, element.RepetitionType, element.NumChildren = name, thrift.New(repetition), thrift.New(int32(children))
	s.elements = append(s.elements, element)
}

func (s *schema) addLeaf(field arrow.Field, repetition pq.FieldRepetitionType, at position) *leaf {
	stored, ok := storedTypeOf(pushdown.TypeOf(field))
	if !ok {
		fail(pushdown.InvalidArgument, "column %q holds the type %s, which cannot be stored in Parquet; cast it to another", at.path[0], cmp.Or(pushdown.TypeName(field), field.Type.String()))
	}
	form := s.forms[meta.LeafAt(at.path)]
	if form == meta.Unwritten {
		fail(pushdown.FailedPrecondition, "column %q has decimals of over 38 digits or Spark's intervals of months, which are not written; "+
			"copy the table with CREATE TABLE … AS SELECT", at.path[0])
	} else if carrier.IsDuration(field) && form == meta.Usual {
		form = meta.Microseconds
	}
	stored = inForm(stored, form)
	element := stored.annotation
	element.Name, element.RepetitionType, element.Type = at.path[len(at.path)-1], thrift.New(repetition), thrift.New(stored.physical)
	if stored.physical == pq.FixedLenByteArray {
		element.TypeLength = thrift.New(int32(stored.width))
	}
	if stored.logical.Kind == pushdown.UUID && stored.physical == pq.ByteArray {
		s.uuids = append(s.uuids, strconv.Itoa(len(s.elements)))
	}
	if form == meta.Untyped {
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
