package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"flightgate/pushdown"
)

// maxRecordBytes is the default of the option max_record_size.
const maxRecordBytes = 16 << 20

// record is the text of one row, and the line on which it starts.
type record struct {
	text []byte
	line int
	// fields and flaw are for CSV: how many fields, and what is wrong with the
	// quoting.
	fields int
	flaw   string
	// irregular says that a quote does more than enclose a whole field on one line.
	irregular bool
}

// framing finds where a format's records end, so that a file can be cut into
// blocks that are converted side by side.
type framing interface {
	// frame returns the first record and the bytes that it takes up. The text
	// is nil if more data is needed. Its line counts from zero at data's start,
	// and lines is how many line ends were passed.
	frame(data []byte, atEOF bool) (found record, size, lines int, err error)
}

// records reads a stream record by record.
type records struct {
	*stream
	framing framing
	scanner *bufio.Scanner
	line    int
	current record
}

func newRecords(source *stream, framing framing) *records {
	r := &records{stream: source, framing: framing, scanner: bufio.NewScanner(filling{source}), line: 1}
	r.scanner.Buffer(make([]byte, min(headBytes, source.limit)), source.limit+len("\r\n"))
	r.scanner.Split(r.split)
	return r
}

func (r *records) split(data []byte, atEOF bool) (int, []byte, error) {
	found, size, lines, err := r.framing.frame(data, atEOF)
	found.line += r.line
	if err != nil {
		return 0, nil, faultAt(r.name, found.line, err)
	}
	r.current, r.line = found, r.line+lines
	return size, found.text, nil
}

// next returns a record that lasts until the next call, or io.EOF.
func (r *records) next() (record, error) {
	found := r.scanner.Scan()
	switch err := r.scanner.Err(); { // a scanner offers what it has after a failed read
	case errors.Is(err, bufio.ErrTooLong):
		return record{}, faultAt(r.name, r.line, pushdown.Errorf(pushdown.ResourceExhausted,
			"the record is longer than the limit of %s; unless something in it is left open, raise the option max_record_size", humanize.IBytes(uint64(r.limit))))
	case err != nil:
		return record{}, err
	case !found:
		return record{}, io.EOF
	}
	if text := r.current.text; !utf8.Valid(text) || r.transcoded && bytes.Contains(text, []byte("\ufffd")) {
		return record{}, faultAt(r.name, r.current.line, errEncoding)
	}
	return r.current, nil
}

// lineEnd finds the first CR or LF, or the end of data.
func lineEnd(data []byte) int {
	const window = 512 // keeps the search for one kind short in a file of the other
	for start := 0; start < len(data); start += window {
		part := data[start:min(start+window, len(data))]
		feed := bytes.IndexByte(part, '\n')
		if feed >= 0 {
			part = part[:feed]
		}
		if back := bytes.IndexByte(part, '\r'); back >= 0 {
			return start + back
		} else if feed >= 0 {
			return start + feed
		}
	}
	return len(data)
}

// pastLineEnd returns where the line after data[:end] starts, or -1 if more
// data is needed to tell.
func pastLineEnd(data []byte, end int, atEOF bool) int {
	switch {
	case len(data) == 0, !atEOF && end >= len(data)-1:
		return -1
	case end+1 < len(data) && data[end] == '\r' && data[end+1] == '\n':
		return end + 2
	}
	return min(end+1, len(data))
}

func countLines(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}

func faultAt(name string, line int, err error) error {
	return fmt.Errorf("file %q, line %d: %w", name, line, err)
}
