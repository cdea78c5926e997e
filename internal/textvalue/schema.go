package textvalue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

const (
	// MaxColumns is the most that are inferred.
	MaxColumns = 4096
	// maxMembers is the most keys of a nested object that still make a struct.
	maxMembers = 200
)

// ErrTooManyColumns is for records with over [MaxColumns].
var ErrTooManyColumns = pushdown.Errorf(pushdown.ResourceExhausted,
	"there are more columns than the limit of %d; list those that you need with the option schema", MaxColumns)

// Schema is a table's columns, and where records have them. It is safe for concurrent use.
type Schema struct {
	root     *column
	options  *Options
	noted    sync.Map // the paths of keys that it lacks, once a reader has told of them
	learning atomic.Bool
	learnt   chan struct{}
}

// column is a table's records, a column, a member or a list's item.
type column struct {
	field arrow.Field
	// key is its name in the records, and path that in messages.
	key, path string
	// profile is nil if the type was declared.
	profile         *Profile
	children        []*column
	byKey, byFolded map[string]int
}

// Declare returns a schema of just these columns.
func Declare(fields []arrow.Field, options *Options) (*Schema, error) {
	return &Schema{root: declared(arrow.Field{Type: arrow.StructOf(fields...)}, "", ""), options: options, learnt: make(chan struct{})}, CheckTypes(fields)
}

// Infer returns the columns that a sample shows, widened by the findings of earlier
// queries. Those among types have the type given there.
func Infer(sample *Profile, findings []string, types []arrow.Field, options *Options) (*Schema, error) {
	if len(sample.Members) > MaxColumns {
		return nil, ErrTooManyColumns
	}
	all, found := sample.clone(), &Profile{}
	for _, finding := range findings {
		var p Profile
		if json.Unmarshal([]byte(finding), &p) == nil {
			found.Merge(&p)
		}
	}
	all.widen(found)
	all.Members = all.Members[:min(len(all.Members), MaxColumns)]
	root := inferredStruct(all, "", "", options)
	chosen := pushdown.IndexNames(types)
	for i, c := range root.children {
		if at := chosen.Find(c.field.Name); at >= 0 {
			field := types[at]
			field.Name = c.field.Name
			root.children[i] = declared(field, c.key, c.path)
		}
	}
	root.field.Type = arrow.StructOf(root.fields()...)
	return &Schema{root: root, options: options, learnt: make(chan struct{})}, CheckTypes(types)
}

// CheckTypes fails for a column whose type cannot be read from text.
func CheckTypes(fields []arrow.Field) error {
	if at := slices.IndexFunc(fields, isUnreadable); at >= 0 {
		return pushdown.Errorf(pushdown.Unimplemented, "column %q cannot be read from text as %s; declare it as VARCHAR and cast in the query",
			fields[at].Name, pushdown.TypeName(fields[at]))
	}
	return nil
}

func isUnreadable(field arrow.Field) bool {
	if nested, ok := field.Type.(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), isUnreadable)
	}
	kind := pushdown.TypeOf(field).Kind
	return !IsNumber(kind) && !IsMoment(kind) && decoders[kind] == nil &&
		!slices.Contains([]pushdown.Kind{pushdown.Varchar, pushdown.Boolean, pushdown.Time, pushdown.TimeNS}, kind)
}

func declared(field arrow.Field, key, path string) *column {
	c := &column{field: field, key: key, path: path}
	switch nested := field.Type.(type) {
	case *arrow.StructType:
		for _, member := range nested.Fields() {
			c.addMember(declared(member, member.Name, memberPath(path, member.Name)))
		}
	case arrow.ListLikeType:
		c.children = []*column{declared(nested.ElemField(), "", path+"[]")}
	}
	return c
}

func inferred(p *Profile, name, path string, options *Options) *column {
	c := &column{key: p.Key, path: path, profile: p}
	unnamable := func(member *Profile) bool { return member.Key == "" || strings.ContainsRune(member.Key, 0) }
	shapes := p.Shapes
	if p.Tally.count() == 0 { // they were words for NULL
		shapes &^= scalar
	}
	switch {
	case shapes == list:
		c.children = []*column{inferred(p.Element, "item", path+"[]", options)}
		c.field = arrow.Field{Name: name, Nullable: true, Type: arrow.ListOfField(c.children[0].field)}
	case shapes == object && len(p.Members) > 0 && len(p.Members) <= maxMembers && !slices.ContainsFunc(p.Members, unnamable):
		return inferredStruct(p, name, path, options)
	case shapes&(list|object) != 0:
		c.field = pushdown.Type{Kind: pushdown.JSON}.Field(name)
	case options.AllText:
		c.field = pushdown.Type{Kind: pushdown.Varchar}.Field(name)
	default:
		c.field = p.Tally.typeOf().Field(name)
	}
	return c
}

func inferredStruct(p *Profile, name, path string, options *Options) *column {
	c, keys := &column{key: p.Key, path: path, profile: p}, make([]string, len(p.Members))
	for i, member := range p.Members {
		keys[i] = member.Key
	}
	for i, name := range DistinctNames(keys) {
		c.addMember(inferred(p.Members[i], name, memberPath(path, name), options))
	}
	c.field = arrow.Field{Name: name, Nullable: true, Type: arrow.StructOf(c.fields()...)}
	return c
}

// DistinctNames names empty and repeated columns as DuckDB does.
func DistinctNames(keys []string) []string {
	names := make([]string, len(keys))
	for i, key := range keys {
		if names[i] = strings.ReplaceAll(key, "\x00", ""); names[i] == "" {
			names[i] = fmt.Sprint("column", i)
		}
	}
	return pushdown.DistinctNames(names)
}

func memberPath(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

func (c *column) addMember(member *column) {
	if c.byKey == nil {
		c.byKey, c.byFolded = map[string]int{}, map[string]int{}
	}
	c.children = append(c.children, member)
	c.byKey[member.key], c.byFolded[FoldName(member.key)] = len(c.children), cmp.Or(c.byFolded[FoldName(member.key)], len(c.children))
}

// indexOf prefers a key's exact spelling, and returns -1 for one that is unknown in any case.
func (c *column) indexOf(key string) int { return cmp.Or(c.byKey[key], c.byFolded[FoldName(key)]) - 1 }

func (c *column) fields() []arrow.Field {
	fields := make([]arrow.Field, len(c.children))
	for i, child := range c.children {
		fields[i] = child.field
	}
	return fields
}

// isOpen reports whether a column is text only because no value has shown its type.
func (c *column) isOpen() bool {
	return c.profile != nil && c.profile.Tally.count() == 0 && c.profile.Shapes&(list|object) == 0
}

// IgnoreNewKeys keeps the table to its columns, whose types may still widen. It comes before
// any use of the schema.
func (s *Schema) IgnoreNewKeys() { s.root.profile = nil }

// Fields are the table's columns.
func (s *Schema) Fields() []arrow.Field { return s.root.fields() }

// Knows reports whether a key, in any case, is that of a column.
func (s *Schema) Knows(key string) bool { return s.root.indexOf(key) >= 0 }

// MayWiden reports whether the values under a key can still change the table.
func (s *Schema) MayWiden(key string) bool {
	at := s.root.indexOf(key)
	if at < 0 {
		return s.root.profile != nil
	}
	c := s.root.children[at]
	return c.profile != nil && (c.isOpen() || pushdown.TypeOf(c.field).Kind != pushdown.Varchar)
}
