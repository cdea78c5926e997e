package text

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// valueColumn holds a line of text, or a JSON value that is not an object.
const valueColumn = "value"

// linesFile is an open text file, with a row for each line.
type linesFile struct{ *records }

func openLines(source *stream, l *Layout) (linesFile, error) {
	f := linesFile{newRecords(source, &dialect{separator: []byte("\n")})}
	for range valueOr(l.settings.skip, 0) {
		if _, err := f.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return f, err
		}
	}
	return f, nil
}

func (linesFile) newBlock(buffer []byte) *block { return &block{data: buffer} }

func (f linesFile) fill(b *block) error {
	r, err := f.next()
	if err == nil {
		b.data, b.lines = append(append(b.data, r.text...), '\n'), append(b.lines, r.line)
	}
	return err
}

func (f linesFile) sample(context.Context, *block) (*sample, error) {
	root := &sample{file: f.name}
	root.member(valueColumn)
	return root, nil
}

func (linesFile) convert(_ context.Context, b *block, out *batcher) error {
	rest := b.data
	for _, number := range b.lines {
		var line []byte
		var err error
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		for _, c := range out.root.children { // one at most
			err = c.addCell(line)
		}
		if err == nil {
			out.endRows(1)
		} else if err = out.reject(number, err); err != nil {
			return err
		}
	}
	return nil
}
