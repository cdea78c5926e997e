package text

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// EndingOf reads as much of a file as it takes to tell how it ends.
func (d driver) EndingOf(ctx context.Context, file format.File) (_ format.Ending, err error) {
	content, err := file.Open(ctx)
	if err != nil {
		return 0, err
	}
	opened := &stream{name: file.Name, content: content}
	defer func() { err = errors.Join(err, opened.close()) }()
	source := bufio.NewReaderSize(&stored{ctx: ctx, file: file, content: content}, headBytes)
	var end tail
	plain, err := opened.decompress(source)
	_, compressed := plain.(archive)
	if err == nil {
		if end.json = d == formatJSON; !end.json && !compressed {
			plain = io.NewSectionReader(content, max(0, file.Size-2), 2)
		}
		_, err = io.Copy(&end, plain)
	}
	switch {
	case pushdown.CodeOf(err) == pushdown.DataLoss:
		return format.CutShort, nil
	case err != nil:
		return 0, err
	case end.json && end.depth > 0 && (!end.lines || end.last != '\n'):
		return format.CutShort, nil
	case compressed, end.last == '\n', end.last == '\r', end.json && end.depth == 0 && (end.last == '}' || end.last == ']'):
		return format.Whole, nil
	}
	return format.OpenLine, nil
}

// tail follows a text to its end.
type tail struct {
	json              bool
	last              byte // the zeros of UTF-16 aside
	depth             int
	inString, escaped bool
	// lines says that some line held a whole value. A value left open is then a
	// malformed line, if a line break follows it.
	lines     bool
	lineDepth int // at the start of the line
}

func (t *tail) Write(text []byte) (int, error) {
	if rest := bytes.TrimRight(text, "\x00"); len(rest) > 0 {
		t.last = rest[len(rest)-1]
	}
	for i := 0; t.json && i < len(text); i++ {
		switch c := text[i]; {
		case c == 0:
		case c == '\n': // no string spans lines, so a malformed one ends here
			t.inString, t.escaped, t.lineDepth = false, false, t.depth
		case t.escaped:
			t.escaped = false
		case c == '"':
			t.inString = !t.inString
		case t.inString:
			t.escaped = c == '\\'
		case c == '{' || c == '[':
			t.depth++
		case c == '}' || c == ']':
			t.depth--
			t.lines = t.lines || t.depth == 0 && t.lineDepth == 0
		}
	}
	return len(text), nil
}
