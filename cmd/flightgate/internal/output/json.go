package output

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// jsonEncoder writes an object on each line. As an array, the output is not
// valid JSON until the result is complete.
type jsonEncoder struct {
	out     io.Writer
	keys    [][]byte
	asArray bool
	started bool
	line    []byte
}

func newJSON(out io.Writer, schema *arrow.Schema, asArray bool) encoder {
	return &jsonEncoder{out: out, keys: objectKeys(schema.Fields()), asArray: asArray}
}

func (j *jsonEncoder) Write(batch arrow.RecordBatch) error {
	columns := columnsOf(batch)
	for row := range int(batch.NumRows()) {
		j.line = j.line[:0]
		if j.asArray && j.started {
			j.line = append(j.line, ",\n"...)
		} else if j.asArray {
			j.line = append(j.line, "[\n"...)
		}
		j.started = true
		j.line = appendObject(j.line, j.keys, columns, row)
		if !j.asArray {
			j.line = append(j.line, '\n')
		}
		if _, err := j.out.Write(j.line); err != nil {
			return err
		}
	}
	return nil
}

func (j *jsonEncoder) Close() error {
	if !j.asArray {
		return nil
	}
	end := "[]\n"
	if j.started {
		end = "\n]\n"
	}
	_, err := io.WriteString(j.out, end)
	return err
}

func objectKeys(fields []arrow.Field) [][]byte {
	keys := make([][]byte, len(fields))
	for i, field := range fields {
		keys[i] = append(appendJSONString(nil, []byte(field.Name)), ':')
	}
	return keys
}

func appendObject(dst []byte, keys [][]byte, columns []*column, row int) []byte {
	dst = append(dst, '{')
	for i, column := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = column.json(append(dst, keys[i]...), row)
	}
	return append(dst, '}')
}

func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, r := range string(text) {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}
