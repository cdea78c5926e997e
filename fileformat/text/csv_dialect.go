package text

import (
	"bytes"
	"slices"
	"strconv"
)

// headRecords is how many records show a file's separator and header.
const headRecords = 100

var (
	separators      = []string{",", ";", "\t", "|"}
	usualSeparators = map[string]string{formatCSV: ",", formatTSV: "\t"}
)

// findDialect settles what the options leave open, from the start of a file.
func findDialect(source *stream, l *layout) (*dialect, error) {
	head, err := peek(source.Reader, headBytes)
	if err != nil {
		return nil, err
	}
	s, whole := l.settings, len(head) < headBytes
	d := &dialect{quote: firstByte(valueOr(s.quote, `"`)), comment: []byte(valueOr(s.comment, "")), preamble: valueOr(s.skip, 0)}
	if d.escape = firstByte(valueOr(s.escape, "")); d.escape == 0 {
		d.escape = d.quote
	}
	if named := separatorLine(head); named != "" {
		d.separator, d.preamble = []byte(valueOr(s.separator, named)), max(1, d.preamble)
	} else if s.separator != nil {
		d.separator = []byte(*s.separator)
	} else if err := d.findSeparator(source.name, head, l.format); err != nil {
		return nil, err
	}
	if s.escape == nil && d.quote != 0 && bytes.Contains(head, []byte{'\\', d.quote}) {
		spark := *d
		if spark.escape = '\\'; spark.flaws(head, whole) < d.flaws(head, whole) {
			d.escape = '\\'
		}
	}
	if slices.Contains(d.separator, d.quote) || slices.Contains(d.separator, d.escape) {
		return nil, invalid("file %q: the option delim must differ from quote and escape", source.name)
	}
	return d, nil
}

func firstByte(text string) byte { return (text + "\x00")[0] }

// separatorLine reads Excel's "sep=;".
func separatorLine(head []byte) string {
	line := bytes.Trim(head[:lineEnd(head)], `"`)
	if len(line) == len("sep=;") && bytes.EqualFold(line[:4], []byte("sep=")) {
		return string(line[4:])
	}
	return ""
}

func (d *dialect) flaws(head []byte, whole bool) (count int) {
	for _, r := range d.scan(head, whole, len(head)) {
		if r.flaw != "" {
			count++
		}
	}
	return count
}

// findSeparator takes, of those that cut most rows in pieces, the one that gives the
// most rows the same number of fields.
func (d *dialect) findSeparator(name string, head []byte, format string) error {
	usual := usualSeparators[format]
	best, bestRows, bestFields := usual, 0, 0
	var even []string
	for _, separator := range separators {
		d.separator = []byte(separator)
		rows := d.scan(head, len(head) < headBytes, headRecords)
		if len(rows) == 0 {
			rows = d.scan(head, true, 1) // a first line longer than the head
		}
		cut, fields, byFields := 0, 0, map[int]int{}
		for _, r := range rows {
			if r.fields > 1 && r.flaw == "" {
				cut++
				if byFields[r.fields]++; byFields[r.fields] > byFields[fields] {
					fields = r.fields
				}
			}
		}
		switch same := byFields[fields]; {
		case cut == 0 || 2*cut < len(rows) && (len(rows) >= 10 || cut == 1):
			continue
		case format == formatTSV && separator == usual:
			return nil
		case same > bestRows || same == bestRows && fields > bestFields:
			best, bestRows, bestFields = separator, same, fields
		}
		if byFields[fields] == len(rows) {
			even = append(even, separator)
		}
	}
	if d.separator = []byte(best); len(even) > 1 {
		return invalid("file %q, line 1: both %s and %s separate every row evenly; choose with the option delim",
			name, strconv.Quote(even[0]), strconv.Quote(even[1]))
	}
	return nil
}
