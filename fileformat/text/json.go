package text

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/tidwall/gjson"

	"flightgate/pushdown"
)

// jsonFile is an open file of JSON or JSON Lines.
type jsonFile struct {
	*Layout
	*records
	framing *jsonFraming
}

func openJSON(source *stream, l *Layout) (*jsonFile, error) {
	head, err := peek(source.Reader, headBytes)
	framing := newJSONFraming(head)
	return &jsonFile{l, newRecords(source, framing), framing}, err
}

func (*jsonFile) newBlock(buffer []byte) *block { return &block{data: buffer} }

func (f *jsonFile) fill(b *block) error {
	r, err := f.next()
	if err != nil || bytes.HasPrefix(r.text, []byte("```")) || bytes.HasPrefix(r.text, []byte("//")) {
		return err
	}
	start := len(b.data)
	b.data = append(b.data, r.text...)
	if !f.framing.byLine {
		for i, c := range b.data[start:] {
			if c == '\n' {
				b.data[start+i] = ' '
			}
		}
	}
	b.data, b.lines = append(b.data, '\n'), append(b.lines, r.line)
	return nil
}

// parse has DuckDB judge each record. Values are then picked from its text,
// since DuckDB's conversion rounds numbers and passes over unknown keys.
func (f *jsonFile) parse(ctx context.Context, b *block, visit func(row gjson.Result, line int) error) error {
	return b.parse(ctx, f.name, "CAST(json AS VARCHAR)", func(path string) string {
		return fmt.Sprintf(`read_json_objects(%s, format = 'newline_delimited', ignore_errors = true,
			maximum_object_size = %d, compression = 'none', hive_partitioning = false)`, path, len(b.data)+1024)
	}, eachRow(func(cells []texts, row, index int) error {
		text := cells[0].At(row)
		switch {
		case len(text) == 0 && f.settings.drop:
			return nil
		case len(text) == 0:
			return faultAt(f.name, b.lines[index], invalid("%s is not valid JSON; mend it, or leave such records out with the option ignore_errors",
				excerpt(bytes.SplitN(b.data, []byte("\n"), index+2)[index])))
		case text[0] != '{':
			return visit(gjson.Parse(`{"`+valueColumn+`":`+string(text)+"}"), b.lines[index])
		}
		return visit(gjson.Parse(string(text)), b.lines[index])
	}))
}

// each visits the members or elements of a valid container. It stands in for
// ForEach, which passes over the NaN and Infinity that Python and DuckDB write.
func each(container gjson.Result, visit func(key string, value gjson.Result) error) error {
	const punctuation = " \t\r\n,:"
	keyed, rest := container.IsObject(), container.Raw[1:]
	next := func() gjson.Result {
		value := firstValue(strings.TrimLeft(rest, punctuation))
		rest = strings.TrimLeft(rest, punctuation)[len(value.Raw):]
		return value
	}
	for {
		var key gjson.Result
		if keyed {
			key = next()
		}
		value := next()
		if value.Raw == "" {
			return nil
		}
		if err := visit(key.Str, value); err != nil {
			return err
		}
	}
}

// firstValue has no text at the end of a container.
func firstValue(text string) gjson.Result {
	if strings.IndexByte(`"{[`, firstByte(text[:min(1, len(text))])) >= 0 {
		return gjson.Get(text, "..0") // the first of a series
	}
	word := text[:max(0, strings.IndexAny(text, " \t\r\n,]}"))]
	if word == "null" {
		return gjson.Result{Type: gjson.Null, Raw: word}
	}
	return gjson.Result{Type: gjson.Number, Raw: word}
}

func (f *jsonFile) sample(ctx context.Context, b *block) (*sample, error) {
	root := &sample{file: f.name}
	return root, f.parse(ctx, b, func(row gjson.Result, line int) error {
		if root.addJSON(row, line); len(root.members) > maxColumns && !f.declared {
			return faultAt(f.name, line, tooManyColumns())
		}
		return nil
	})
}

func (s *sample) addJSON(value gjson.Result, line int) {
	switch {
	case value.IsObject():
		s.shapes |= object
		_ = each(value, func(key string, member gjson.Result) error { s.member(key).addJSON(member, line); return nil })
	case value.IsArray():
		if s.shapes |= list; s.element == nil {
			s.element = &sample{}
		}
		_ = each(value, func(_ string, element gjson.Result) error { s.element.addJSON(element, line); return nil })
	case value.Type == gjson.String:
		s.add(quoted, value.Str, line)
	case value.Type != gjson.Null:
		s.add(bare, value.Raw, line)
	}
}

func (f *jsonFile) convert(ctx context.Context, b *block, out *batcher) error {
	return f.parse(ctx, b, func(row gjson.Result, line int) error {
		if err := out.root.addMembers(row); err != nil {
			return out.reject(line, err)
		}
		out.endRows(1)
		return nil
	})
}

func (c *column) addJSON(value gjson.Result) error {
	switch id := c.field.Type.ID(); {
	case value.Type == gjson.Null:
		c.addNull()
	case c.kind == pushdown.JSON:
		c.addBytes([]byte(strings.TrimSpace(value.Raw)))
	case id == arrow.STRUCT && value.IsObject():
		defer c.endValue()
		return c.addMembers(value)
	case id == arrow.LIST && value.IsArray():
		defer c.endList()
		return each(value, func(_ string, element gjson.Result) error { return c.children[0].addJSON(element) })
	case id == arrow.MAP && value.IsObject():
		defer c.endList()
		return each(value, c.children[0].addEntry)
	case len(c.children) > 0:
		return c.misfit([]byte(value.Raw))
	case value.Type == gjson.String:
		return c.addCell([]byte(value.Str))
	default:
		return c.addCell([]byte(value.Raw))
	}
	return nil
}

func (c *column) addEntry(key string, value gjson.Result) error {
	defer c.endValue()
	keys := c.children[0]
	if err := keys.addCell([]byte(key)); err != nil {
		return err
	}
	if !keys.valid[len(keys.valid)-1] {
		return keys.misfit([]byte(key))
	}
	return c.children[1].addJSON(value)
}

// addMembers gives each of a struct's members one value.
func (c *column) addMembers(object gjson.Result) error {
	row := len(c.valid)
	err := each(object, func(key string, value gjson.Result) error {
		member, known := c.byName[key]
		if !known {
			member, known = c.byName[foldName(key)]
		}
		switch {
		case !known && !c.declared && value.Type != gjson.Null:
			return unknownKey{invalid("key %s was not in the sample that gave the table its columns; list them with the option schema",
				excerpt(strings.TrimPrefix(c.path+"."+key, ".")))}
		case member == nil:
			return nil
		case len(member.valid) > row:
			return invalid("key %s comes twice in one object, ignoring case; leave such records out with the option ignore_errors", excerpt(member.path))
		}
		return member.addJSON(value)
	})
	for _, member := range c.children {
		if len(member.valid) == row {
			member.addNull()
		}
	}
	return err
}

// unknownKey is a fault of the schema, so its record is not one to leave out.
type unknownKey struct{ error }

func (e unknownKey) Unwrap() error { return e.error }
