package text

import (
	"bytes"

	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// jsonFraming finds a file's values: those at its top, or the elements of the
// arrays there.
type jsonFraming struct {
	// byLine says that no value spans lines, so that a broken one ends with its
	// line.
	byLine  bool
	inArray bool
}

func newJSONFraming(head []byte) *jsonFraming {
	head = bytes.TrimSpace(head)
	second := bytes.TrimSpace(head[lineEnd(head):])
	opensOnly := bytes.HasSuffix(bytes.TrimSpace(head[:lineEnd(head)]), []byte("["))
	return &jsonFraming{byLine: bytes.HasPrefix(second, []byte("{")) && head[0] != '[' && !opensOnly}
}

func (j *jsonFraming) frame(data []byte, atEOF bool) (found record, size, lines int, err error) {
	start := j.pastPunctuation(data, atEOF)
	found.line = countLines(data[:start])
	if start == len(data) || data[start] == '\r' {
		if atEOF && j.inArray {
			err = pushdown.Errorf(pushdown.DataLoss, "the JSON array is never closed, as in a file that was cut short")
		}
		return found, start, found.line, err
	}
	length, err := j.valueLength(data[start:], atEOF)
	if length > 0 {
		found.text = data[start : start+length]
	}
	if lines = found.line; !j.byLine {
		lines += countLines(found.text)
	}
	return found, start + length, lines, err
}

// pastPunctuation stops before a last CR, which may be half of a line end.
func (j *jsonFraming) pastPunctuation(data []byte, atEOF bool) int {
	for i, b := range data {
		switch {
		case b == '\r' && i == len(data)-1 && !atEOF:
			return i
		case b == ' ', b == '\t', b == '\n', b == '\r', b == ',':
		case b == '[' && !j.inArray && !j.byLine:
			j.inArray = true
		case b == ']' && j.inArray:
			j.inArray = false
		default:
			return i
		}
	}
	return len(data)
}

// valueLength returns zero if more data is needed.
func (j *jsonFraming) valueLength(data []byte, atEOF bool) (int, error) {
	depth, inString, escaped := 0, false, false
	for i, b := range data {
		switch {
		case (b == '\n' || b == '\r') && (j.byLine || depth == 0):
			return i, nil
		case b == '\n' && inString:
			return 0, invalid("a JSON string is not closed on its line")
		case inString:
			inString, escaped = escaped || b != '"', !escaped && b == '\\'
		case b == '"':
			inString = true
		case b == '{' || b == '[':
			if depth++; depth > textvalue.MaxDepth {
				return 0, pushdown.Errorf(pushdown.ResourceExhausted, "the JSON nests deeper than the limit of %d", textvalue.MaxDepth)
			}
		case depth == 0 && j.inArray && (b == ',' || b == ']'):
			return i, nil
		case (b == '}' || b == ']') && depth > 0:
			if depth--; depth == 0 {
				return i + 1, nil
			}
		}
	}
	switch {
	case !atEOF:
		return 0, nil
	case depth > 0 && !j.byLine:
		return 0, pushdown.Errorf(pushdown.DataLoss, "the JSON value is never closed, as in a file that was cut short")
	}
	return len(data), nil
}
