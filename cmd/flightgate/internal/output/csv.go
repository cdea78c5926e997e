package output

import (
	"bytes"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/gateway/console/cells"
)

// csvEncoder writes NULL as nothing and the empty string as "", a difference
// that encoding/csv cannot make.
type csvEncoder struct {
	out        io.Writer
	line, cell []byte
}

func newCSV(out io.Writer, schema *arrow.Schema) (encoder, error) {
	var header []byte
	for i, field := range schema.Fields() {
		if i > 0 {
			header = append(header, ',')
		}
		header = appendCSVField(header, []byte(field.Name), !isPlainName(field.Name))
	}
	_, err := out.Write(append(header, '\n'))
	return &csvEncoder{out: out}, err
}

func (c *csvEncoder) Write(batch arrow.RecordBatch) error {
	columns := cells.Of(batch)
	for row := range int(batch.NumRows()) {
		c.line = c.line[:0]
		for i, column := range columns {
			if i > 0 {
				c.line = append(c.line, ',')
			}
			if !column.IsNull(row) {
				c.cell = column.AppendText(c.cell[:0], row)
				c.line = appendCSVField(c.line, c.cell, len(columns) == 1 && bytes.ContainsAny(c.cell, otherSeparators))
			}
		}
		c.line = append(c.line, '\n')
		if _, err := c.out.Write(c.line); err != nil {
			return err
		}
	}
	return nil
}

func (*csvEncoder) Close() error { return nil }

// otherSeparators are quoted where no comma shows a reader which one is meant.
const otherSeparators = "\t;|"

// isPlainName is false for a name that a reader could take for data, unless it is quoted.
func isPlainName(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return (unicode.IsLetter(first) || first == '_') && !strings.ContainsAny(name, otherSeparators) &&
		!strings.EqualFold(name, "true") && !strings.EqualFold(name, "false")
}

func appendCSVField(dst, text []byte, quoted bool) []byte {
	if !quoted && len(text) > 0 && !bytes.ContainsAny(text, ",\"\r\n") {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, b := range text {
		if b == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, b)
	}
	return append(dst, '"')
}
