package kafka

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/tidwall/gjson"

	"flightgate/pushdown"
)

// maxQuickCheck is the longest value for gjson's check, which is quicker but recurses without limit.
const maxQuickCheck = 64 << 10

// parseObject returns a view of value. A tombstone is JSON's null.
func parseObject(value []byte) (gjson.Result, error) {
	if value == nil {
		return gjson.Result{}, nil
	}
	isValid := gjson.ValidBytes
	if len(value) > maxQuickCheck {
		isValid = json.Valid
	}
	if !isValid(value) || !utf8.Valid(value) {
		return gjson.Result{}, errors.New("the value is not valid JSON")
	}
	parsed := gjson.Parse(unsafe.String(unsafe.SliceData(value), len(value)))
	if parsed.Type != gjson.Null && !parsed.IsObject() {
		return parsed, errors.New("the value is not a JSON object")
	}
	return parsed, nil
}

// appender adds a JSON value to some columns. A value that is missing is null.
type appender func(gjson.Result) error

// jsonFields fills the arrays of the columns that come from JSON values, if any do.
func (b *builder) jsonFields(records []record, arrays []arrow.Array) error {
	var root object
	builders := map[int]array.Builder{}
	for i, each := range b.columns {
		if each.part == jsonPart {
			builders[i] = hold(b, array.NewBuilder(b.allocator, each.field.Type))
			builders[i].Reserve(len(records))
			root.add(each.path, newAppender(each.field, builders[i]))
		}
	}
	if len(builders) == 0 {
		return nil
	}
	for i := range records {
		value, err := parseObject(records[i].value)
		if err != nil {
			return b.faultAt(&records[i], pushdown.InvalidArgument, "%v; the column _value has its bytes", err)
		}
		if err := root.append(value); err != nil {
			return b.faultAt(&records[i], pushdown.OutOfRange, "%v", err)
		}
	}
	for i, built := range builders {
		arrays[i] = hold(b, built.NewArray())
	}
	return nil
}

// object hands the members of JSON objects to the columns that want them.
type object struct {
	members []*member
	byName  map[string]*member
}

type member struct {
	name      string
	appenders []appender
	inner     *object // for columns that are fields within it
	value     gjson.Result
}

func (o *object) add(path []string, to appender) {
	m := o.byName[path[0]]
	if m == nil {
		if m = (&member{name: path[0]}); o.byName == nil {
			o.byName = map[string]*member{}
		}
		o.members, o.byName[m.name] = append(o.members, m), m
	}
	if len(path) == 1 {
		m.appenders = append(m.appenders, to)
		return
	}
	if m.inner == nil {
		m.inner = new(object)
		m.appenders = append(m.appenders, m.inner.append)
	}
	m.inner.add(path[1:], to)
}

func (o *object) append(value gjson.Result) (err error) {
	if value.IsObject() {
		value.ForEach(func(key, value gjson.Result) bool {
			if m := o.byName[key.Str]; m != nil && m.value.Exists() {
				err = fmt.Errorf("field %q appears twice", m.name)
			} else if m != nil {
				m.value = value
			}
			return err == nil
		})
	} else if value.Type != gjson.Null {
		return misfit(value, "a STRUCT")
	}
	for _, m := range o.members {
		for _, add := range m.appenders {
			if failure := add(m.value); failure != nil {
				return fmt.Errorf("field %q: %w", m.name, failure)
			}
		}
		m.value = gjson.Result{}
	}
	return err
}

func newAppender(field arrow.Field, to array.Builder) appender {
	var add appender
	switch nested := field.Type.(type) {
	case *arrow.StructType:
		var members object
		structs := to.(*array.StructBuilder)
		for i, each := range nested.Fields() {
			members.add([]string{each.Name}, newAppender(each, structs.FieldBuilder(i)))
		}
		add = func(value gjson.Result) error {
			structs.Append(true)
			return members.append(value)
		}
	case *arrow.ListType:
		add = listAppender(nested, to.(*array.ListBuilder))
	default:
		add = scalarAppender(pushdown.TypeOf(field), to)
	}
	return func(value gjson.Result) error {
		if value.Type == gjson.Null {
			to.AppendNull()
			return nil
		}
		return add(value)
	}
}

func listAppender(of *arrow.ListType, lists *array.ListBuilder) appender {
	addItem := newAppender(of.ElemField(), lists.ValueBuilder())
	return func(value gjson.Result) (err error) {
		if !value.IsArray() {
			return misfit(value, "a list")
		}
		lists.Append(true)
		value.ForEach(func(_, item gjson.Result) bool {
			err = addItem(item)
			return err == nil
		})
		return err
	}
}

func misfit(value gjson.Result, typeName string) error {
	return fmt.Errorf("%.60s does not fit %s; declare another type in the topic's schema", strings.Join(strings.Fields(value.Raw), " "), typeName)
}
