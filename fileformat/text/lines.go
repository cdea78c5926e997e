package text

import (
	"bytes"
	"errors"
	"io"
)

// valueColumn holds a line of text, or a JSON value that is not an object.
const valueColumn = "value"

// linesFile is an open text file, with a row for each line.
type linesFile struct {
	*records
	settings *settings
}

func openLines(source *stream, l *layout) (linesFile, error) {
	f := linesFile{newRecords(source, &dialect{separator: []byte("\n")}), l.settings}
	for range valueOr(l.settings.skip, 0) {
		if _, err := f.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return f, err
		}
	}
	return f, nil
}

func (f linesFile) fill(b *block) error {
	r, err := f.next()
	if err == nil {
		b.data, b.lines = append(append(b.data, r.text...), '\n'), append(b.lines, r.line)
	}
	return err
}

func (f linesFile) sample(_ *block, to *sample, _ func(string) bool) error {
	to.file = f.name
	to.Member(valueColumn)
	return nil
}

func (f linesFile) convert(b *block, out *batcher) error {
	rest := b.data
	for _, number := range b.lines {
		var line []byte
		var err error
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		for _, c := range out.root.Columns() { // one at most
			if f.settings.IsNull(line) {
				c.AddNull()
			} else {
				err = c.AddCell(line)
			}
		}
		if err == nil {
			out.endRows(1)
		} else if err = out.reject(number, err); err != nil {
			return err
		}
	}
	return nil
}
