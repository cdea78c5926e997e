package sqltree

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"flightgate/pushdown"
)

// kind is how the JSON marks a node: an expression by its class and type, any
// other by its type alone. A type that varies within a class is a field instead.
type kind struct{ class, typeName string }

var kinds = map[reflect.Type]kind{
	reflect.TypeFor[Select]():       {"", "SELECT_NODE"},
	reflect.TypeFor[SetOperation](): {"", "SET_OPERATION_NODE"},
	reflect.TypeFor[Recursive]():    {"", "RECURSIVE_CTE_NODE"},
	reflect.TypeFor[Distinct]():     {"", "DISTINCT_MODIFIER"},
	reflect.TypeFor[Order]():        {"", "ORDER_MODIFIER"},
	reflect.TypeFor[Limit]():        {"", "LIMIT_MODIFIER"},

	reflect.TypeFor[TableName]():     {"", "BASE_TABLE"},
	reflect.TypeFor[Derived]():       {"", "SUBQUERY"},
	reflect.TypeFor[TableFunction](): {"", "TABLE_FUNCTION"},
	reflect.TypeFor[Join]():          {"", "JOIN"},
	reflect.TypeFor[NoTable]():       {"", "EMPTY"},
	reflect.TypeFor[Values]():        {"", "EXPRESSION_LIST"},
	reflect.TypeFor[Pivot]():         {"", "PIVOT"},
	reflect.TypeFor[Show]():          {"", "SHOW_REF"},

	reflect.TypeFor[Column]():      {"COLUMN_REF", "COLUMN_REF"},
	reflect.TypeFor[Position]():    {"POSITIONAL_REFERENCE", "POSITIONAL_REFERENCE"},
	reflect.TypeFor[Parameter]():   {"PARAMETER", "VALUE_PARAMETER"},
	reflect.TypeFor[Constant]():    {"CONSTANT", "VALUE_CONSTANT"},
	reflect.TypeFor[Star]():        {"STAR", "STAR"},
	reflect.TypeFor[Call]():        {"FUNCTION", "FUNCTION"},
	reflect.TypeFor[Window]():      {"WINDOW", ""},
	reflect.TypeFor[Lambda]():      {"LAMBDA", "LAMBDA"},
	reflect.TypeFor[Subquery]():    {"SUBQUERY", "SUBQUERY"},
	reflect.TypeFor[Cast]():        {"CAST", "OPERATOR_CAST"},
	reflect.TypeFor[Type]():        {"TYPE", "TYPE"},
	reflect.TypeFor[Collate]():     {"COLLATE", "COLLATE"},
	reflect.TypeFor[Case]():        {"CASE", "CASE_EXPR"},
	reflect.TypeFor[Between]():     {"BETWEEN", "COMPARE_BETWEEN"},
	reflect.TypeFor[Comparison]():  {"COMPARISON", ""},
	reflect.TypeFor[Operator]():    {"OPERATOR", ""},
	reflect.TypeFor[Conjunction](): {"CONJUNCTION", ""},
}

var types = func() map[kind]reflect.Type {
	inverse := map[kind]reflect.Type{}
	for t, k := range kinds {
		if inverse[k] = t; k.class != "" {
			inverse[kind{class: k.class}] = t
		}
	}
	return inverse
}()

// typeOf returns the struct for a JSON object, or nil if it is no node.
func typeOf(members map[string]any) reflect.Type {
	class, isExpression := members["class"].(string)
	typeName, _ := members["type"].(string)
	_, isQuery := members["cte_map"]
	_, isTable := members["sample"]
	switch {
	case isExpression:
		return cmp.Or(types[kind{class: class}], reflect.TypeFor[ExprBase]())
	case isQuery:
		return cmp.Or(types[kind{"", typeName}], reflect.TypeFor[QueryBase]())
	case isTable:
		return cmp.Or(types[kind{"", typeName}], reflect.TypeFor[TableBase]())
	}
	return types[kind{"", typeName}]
}

// field is a struct's field and its key, which is inside the member parent if there is one.
type field struct {
	index       []int
	parent, key string
	holdsNodes  bool
}

var fieldLists sync.Map // by reflect.Type

func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldLists.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if key, ok := f.Tag.Lookup("key"); ok {
			element := f.Type
			for element.Kind() == reflect.Slice {
				element = element.Elem()
			}
			found := field{index: f.Index, key: key, holdsNodes: element.Implements(reflect.TypeFor[Node]())}
			if parent, key, ok := strings.Cut(key, "."); ok {
				found.parent, found.key = parent, key
			}
			fields = append(fields, found)
		}
	}
	fieldLists.Store(t, fields)
	return fields
}

// decode sets v from a JSON value, which it takes apart. It panics on JSON of another shape.
func decode(v reflect.Value, value any) {
	if value == nil {
		return
	}
	switch v.Kind() {
	case reflect.Interface:
		node := reflect.New(reflect.PointerTo(typeOf(value.(map[string]any)))).Elem()
		decode(node, value)
		v.Set(node)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		decodeMembers(v, value.(map[string]any))
	case reflect.Slice:
		items := value.([]any)
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			decode(v.Index(i), item)
		}
	case reflect.Int, reflect.Int64:
		number, _ := value.(json.Number).Int64()
		v.SetInt(number)
	case reflect.Uint64:
		number, _ := strconv.ParseUint(string(value.(json.Number)), 10, 64)
		v.SetUint(number)
	default:
		v.Set(reflect.ValueOf(value).Convert(v.Type()))
	}
}

func decodeMembers(node reflect.Value, members map[string]any) {
	for _, f := range fieldsOf(node.Type().Elem()) {
		holder := members
		if f.parent != "" {
			holder, _ = members[f.parent].(map[string]any)
		}
		value, ok := holder[f.key]
		if !ok {
			panic(fmt.Sprintf("DuckDB's tree of a %s has no key %s", node.Type().Elem().Name(), f.key))
		}
		delete(holder, f.key)
		decode(node.Elem().FieldByIndex(f.index), value)
	}
	base := node.Interface().(Node).base()
	for key, value := range members {
		if nested := decodeUnnamed(value); nested != nil {
			base.nested = append(base.nested, member{key, nested})
			delete(members, key)
		}
	}
	slices.SortFunc(base.nested, func(a, b member) int { return strings.Compare(a.key, b.key) })
	base.plain = members
}

// decodeUnnamed returns nil, and leaves the value whole, if it holds no node.
func decodeUnnamed(value any) (node Node) {
	switch value := value.(type) {
	case map[string]any:
		if typeOf(value) != nil {
			decode(reflect.ValueOf(&node).Elem(), value)
			return node
		}
		between := &object{}
		if decodeMembers(reflect.ValueOf(between), value); len(between.nested) > 0 {
			return between
		}
	case []any:
		between := &array{Items: make([]Node, len(value))}
		for i, item := range value {
			if between.Items[i] = decodeUnnamed(item); between.Items[i] != nil {
				node = between
			} else {
				between.Items[i] = &scalar{value: item}
			}
		}
	}
	return node
}

// encoder gives a tree's JSON. The printer knows no raw SQL, so in place of each
// piece it is given a name, which is prefix and an index in raw.
type encoder struct {
	prefix string
	raw    []Node
	// written counts the names in the JSON, which has a table's twice.
	written int
}

func (e *encoder) name(raw Node) []string {
	e.raw, e.written = append(e.raw, raw), e.written+1
	return []string{e.prefix + strconv.Itoa(len(e.raw)-1) + "_"}
}

func (e *encoder) encode(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return e.encodeNode(v.Interface().(Node))
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = e.encode(v.Index(i))
		}
		return items
	}
	return v.Interface()
}

func (e *encoder) encodeNode(n Node) any {
	switch n := n.(type) {
	case *scalar:
		return n.value
	case *array:
		return e.encode(reflect.ValueOf(n.Items))
	case *RawTable:
		e.written++
		return e.encodeNode(NewTableName(e.name(n), &n.Named))
	case *Raw:
		return e.encodeNode(&Column{ExprBase{Alias: n.Alias}, e.name(n)})
	case *rawItems:
		return e.encodeNode(&Column{Names: e.name(n)})
	case *Operator:
		if items := rawItemsOf(n); items != nil {
			short := Clone(n)
			short.Operands = []Node{n.Operands[0], items}
			return e.encodeNode(short)
		}
	case *Constant:
		if strings.ContainsRune(n.Text, 0) { // where the printer would cut it
			return e.encodeNode(&Raw{ExprBase{Alias: n.Alias}, pushdown.TextValue(n.Text).SQL()})
		}
	}
	v, members := reflect.ValueOf(n).Elem(), map[string]any{}
	if k := kinds[v.Type()]; k.class != "" {
		members["class"], members["type"] = k.class, k.typeName
	} else if k.typeName != "" {
		members["type"] = k.typeName
	}
	maps.Copy(members, n.base().plain)
	for _, m := range n.base().nested {
		members[m.key] = e.encodeNode(m.value)
	}
	for _, f := range fieldsOf(v.Type()) {
		value := e.encode(v.FieldByIndex(f.index))
		if f.parent == "" {
			members[f.key] = value
			continue
		}
		holder := map[string]any{f.key: value}
		others, _ := members[f.parent].(map[string]any)
		maps.Copy(holder, others)
		members[f.parent] = holder
	}
	return members
}
