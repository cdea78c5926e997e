package text

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"flightgate/internal/engine"
)

// headRecords is how many records show a file's separator and header.
const headRecords = 100

var separators = []string{",", ";", "\t", "|"}

// findDialect settles what the options leave open, from the start of a file.
func findDialect(ctx context.Context, source *stream, l *Layout) (*dialect, error) {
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
		d.separator, d.preamble = []byte(named), max(1, d.preamble)
	} else if s.separator != nil {
		d.separator = []byte(*s.separator)
	} else if err := d.findSeparator(ctx, source.name, head, l.format); err != nil {
		return nil, err
	}
	if s.escape == nil && d.quote != 0 && bytes.Contains(head, []byte{'\\', d.quote}) {
		spark := *d
		if spark.escape = '\\'; spark.flaws(head, whole) < d.flaws(head, whole) {
			d.escape = '\\'
		}
	}
	if d.quote != 0 && (slices.Contains(d.separator, d.quote) || slices.Contains(d.separator, d.escape)) {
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

// findSeparator keeps those that cut most rows in pieces, and lets DuckDB's
// sniffer choose among them. Left alone, it takes title rows for one column.
func (d *dialect) findSeparator(ctx context.Context, name string, head []byte, format string) error {
	var likely, even []string
	for _, separator := range separators {
		d.separator = []byte(separator)
		rows := d.scan(head, len(head) < headBytes, headRecords)
		if len(rows) == 0 {
			rows = d.scan(head, true, 1) // a first line longer than the head
		}
		cut, same := 0, 0
		for _, r := range rows {
			if r.fields > 1 && r.flaw == "" {
				if cut++; r.fields == rows[0].fields {
					same++
				}
			}
		}
		if cut > 0 && (2*cut >= len(rows) || len(rows) < 10 && cut > 1) {
			if likely = append(likely, separator); same == len(rows) {
				even = append(even, separator)
			}
		}
	}
	usual := map[string]string{formatCSV: ",", formatTSV: "\t"}[format]
	switch {
	case len(likely) == 0, format == formatTSV && slices.Contains(likely, usual):
		likely = []string{usual}
	case len(even) > 1:
		return invalid("file %q, line 1: both %s and %s separate every row evenly; choose with the option delim",
			name, strconv.Quote(even[0]), strconv.Quote(even[1]))
	case len(even) == 1:
		likely = even
	}
	return d.chooseSeparator(ctx, head, likely)
}

func (d *dialect) chooseSeparator(ctx context.Context, head []byte, likely []string) error {
	if d.separator = []byte(likely[0]); len(likely) == 1 {
		return nil
	}
	var sample []byte
	rows := d.scan(head, len(head) < headBytes, headRecords)
	for _, r := range rows[len(rows)/4:] { // below any title
		sample = append(append(sample, bytes.ToValidUTF8(r.text, []byte("?"))...), '\n')
	}
	query := func(path string) string {
		return "sniff_csv(" + path + ", all_varchar = true, ignore_errors = true, comment = '', quote = " + markSQL(d.quote) + ")"
	}
	// If the sniffer fails, the first is tried and the row that refutes it is named.
	_ = engine.Parse(ctx, sample, "Delimiter", query, func(columns []engine.Texts, _ int) error {
		if found := string(columns[0].At(0)); slices.Contains(likely, found) {
			d.separator = []byte(found)
		}
		return nil
	})
	return context.Cause(ctx)
}
