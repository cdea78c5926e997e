package text

import (
	"bytes"
	"slices"

	"flightgate/internal/textvalue"
)

// jsonFile is an open file of JSON or JSON Lines.
type jsonFile struct {
	*layout
	*records
	framing *jsonFraming
}

func openJSON(source *stream, l *layout) (*jsonFile, error) {
	head, err := peek(source.Reader, headBytes)
	framing := newJSONFraming(head)
	return &jsonFile{l, newRecords(source, framing), framing}, err
}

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

// parse visits each record as an object.
func (f *jsonFile) parse(b *block, visit func(row textvalue.JSON, line int) error) error {
	var parser textvalue.Parser
	rest := b.data
	for _, line := range b.lines {
		var text []byte
		text, rest, _ = bytes.Cut(rest, []byte("\n"))
		row, ok := parser.Parse(text)
		if ok && !row.IsObject() {
			row, ok = parser.Parse(slices.Concat([]byte(`{"`+valueColumn+`":`), text, []byte("}")))
		}
		if ok {
			if err := visit(row, line); err != nil {
				return err
			}
		} else if !f.settings.drop {
			return faultAt(f.name, line, invalid("%s is not valid JSON; mend it, or leave such records out with the option ignore_errors", textvalue.Excerpt(text)))
		}
	}
	return nil
}

func (f *jsonFile) sample(b *block, to *sample, _ func(string) bool) error {
	to.file = f.name
	return f.parse(b, func(row textvalue.JSON, line int) error {
		if to.AddJSON(row, line); to.Width() > textvalue.MaxColumns && f.columns == nil {
			return faultAt(f.name, line, textvalue.ErrTooManyColumns)
		}
		return nil
	})
}

func (f *jsonFile) convert(b *block, out *batcher) error {
	return f.parse(b, func(row textvalue.JSON, line int) error {
		if err := out.root.AddObject(row); err != nil {
			return out.reject(line, err)
		}
		out.endRows(1)
		return nil
	})
}
