package cells

import (
	"fmt"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// ObjectKeys prints the fields' names for [AppendObject].
func ObjectKeys(fields []arrow.Field) [][]byte {
	keys := make([][]byte, len(fields))
	for i, field := range fields {
		keys[i] = append(appendJSONString(nil, []byte(field.Name)), ':')
	}
	return keys
}

// AppendObject adds a row to dst as a JSON object.
func AppendObject(dst []byte, keys [][]byte, columns []*Column, row int) []byte {
	dst = append(dst, '{')
	for i, column := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = column.AppendJSON(append(dst, keys[i]...), row)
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
