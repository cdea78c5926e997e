package text

import (
	"bytes"
	"slices"

	"flightgate/internal/textvalue"
)

// dialect is how a CSV file marks its fields. A zero quote is none.
type dialect struct {
	separator     []byte
	quote, escape byte
	comment       []byte
	// preamble is how many lines are still to be taken as they stand.
	preamble int
}

const (
	flawAfterQuote = `text follows a closing quote; set the option escape if quotes are written as \", or quote = '' if fields are not quoted`
	flawEscape     = `an escape character is followed by neither a quote nor itself; check the option escape`
)

// frame follows DuckDB's rules: a quote opens a field only at its start or
// after one space, and only spaces may follow the closing one.
func (d *dialect) frame(data []byte, atEOF bool) (found record, size, lines int, err error) {
	end, at := lineEnd(data), 0
	found.fields, lines = 1, 1
	found.irregular = d.preamble > 0 || d.isComment(data)
	literal := d.quote == 0 || found.irregular
	for escapes := d.escapesBare() && !found.irregular; escapes; {
		next := bytes.IndexByte(data[at:end], d.escape)
		if next < 0 {
			break
		}
		found.fields, found.irregular = found.fields+bytes.Count(data[at:at+next], d.separator), true
		if at += next + 2; at > len(data) {
			if atEOF {
				err = invalid("the file ends with an escape character; check the option escape")
			}
			return record{}, 0, 0, err
		} else if at > end { // the line end was escaped
			lines, end = lines+1, at+lineEnd(data[at:])
		}
	}
	for !literal {
		opening := d.openingQuote(data[:end], at, &found)
		if opening < 0 {
			break
		}
		found.fields += bytes.Count(data[at:opening], d.separator)
		if at = d.pastClosingQuote(data, opening+1, &found); at < 0 {
			if atEOF {
				err = invalid("a quote is never closed, as in a file that was cut short; set the option quote = '' if fields are not quoted")
			}
			return record{}, 0, 0, err
		}
		if at > end {
			found.irregular = true
			lines += countLines(data[end:at])
			end = at + lineEnd(data[at:])
		}
		if !d.endsField(data[at:end]) {
			found.flaw = flawAfterQuote
		}
		found.irregular = found.irregular || at < end && data[at] != d.separator[0]
	}
	if size = pastLineEnd(data, end, atEOF); size < 0 {
		return record{}, 0, 0, nil
	}
	found.text, found.fields = data[:end], found.fields+bytes.Count(data[at:end], d.separator)
	d.preamble = max(0, d.preamble-1)
	return found, size, lines, nil
}

// escapesBare reports whether an escape character works outside quotes, as there are none.
func (d *dialect) escapesBare() bool { return d.quote == 0 && d.escape != 0 }

func (d *dialect) isComment(line []byte) bool {
	return len(d.comment) > 0 && bytes.HasPrefix(line, d.comment)
}

func (d *dialect) openingQuote(line []byte, from int, found *record) int {
	for {
		next := bytes.IndexByte(line[from:], d.quote)
		if next < 0 {
			return -1
		}
		if from += next; d.startsField(line[:from]) {
			return from
		}
		if found.irregular = true; line[from-1] == ' ' && d.startsField(line[:from-1]) {
			return from
		}
		from++
	}
}

func (d *dialect) startsField(before []byte) bool {
	if len(d.separator) > 1 && bytes.HasSuffix(before, d.separator) { // of :::, the first two are the separator
		rest, found := before[len(bytes.TrimRight(before, string(d.separator))):], true
		for found && len(rest) > 0 {
			_, rest, found = bytes.Cut(rest, d.separator)
		}
		return found
	}
	return len(before) == 0 || bytes.HasSuffix(before, d.separator)
}

func (d *dialect) endsField(after []byte) bool {
	for ; len(after) > 0 && !bytes.HasPrefix(after, d.separator); after = after[1:] {
		if after[0] != ' ' {
			return false
		}
	}
	return true
}

// pastClosingQuote returns -1 if data ends first.
func (d *dialect) pastClosingQuote(data []byte, at int, found *record) int {
	for d.escape == d.quote {
		next := bytes.IndexByte(data[at:], d.quote)
		if next < 0 {
			return -1
		}
		if at += next + 1; at == len(data) || data[at] != d.quote {
			return at
		}
		at, found.irregular = at+1, true
	}
	for ; at < len(data); at++ {
		switch data[at] {
		case d.quote:
			return at + 1
		case d.escape:
			found.irregular = true
			if at++; at < len(data) && data[at] != d.quote && data[at] != d.escape {
				found.flaw = flawEscape
			}
		}
	}
	return -1
}

// trimmed drops empty fields from a record's end, down to a number of fields.
func (d *dialect) trimmed(r record, fields int) record {
	if r.fields > fields && !d.startsField(bytes.TrimRight(r.text, " ")) && !d.startsField(r.text) {
		return r
	}
	for r.fields > fields {
		text, ok := bytes.CutSuffix(r.text, d.separator)
		if !ok {
			if text, ok = bytes.CutSuffix(bytes.TrimRight(r.text, " "), d.separator); !ok {
				break
			}
		}
		if d.escapesBare() && (len(text)-len(bytes.TrimRight(text, string(rune(d.escape)))))%2 == 1 {
			break
		}
		r.text, r.fields = text, r.fields-1
	}
	return r
}

// isEmpty reports whether a record has only separators and spaces.
func (d *dialect) isEmpty(r record) bool {
	if len(r.text) > 0 && r.text[0] > ' ' && r.text[0] != d.separator[0] {
		return false
	}
	return len(bytes.TrimSpace(d.trimmed(r, 1).text)) == 0
}

// scan frames the start of a text, leaving out empty rows and comments.
func (d dialect) scan(head []byte, whole bool, most int) (found []record) {
	for line := 1; len(found) < most; {
		passed := d.preamble > 0
		r, size, lines, err := d.frame(head, whole)
		if err != nil {
			return append(found, record{line: line, flaw: err.Error()})
		}
		if r.text == nil {
			break
		}
		if r.line = line; !passed && !d.isEmpty(r) && !d.isComment(r.text) {
			found = append(found, r)
		}
		head, line = head[size:], line+lines
	}
	return found
}

// joinsRows reports whether each line of a record would be a row if its quotes were text,
// as when two fields of an unquoted file happen to start and end with one. An address can
// look like that between commas, so there the lines must have numbers in the same places.
func (d *dialect) joinsRows(r record) bool {
	if r.fields < 2 || d.quote == 0 || !bytes.ContainsAny(r.text, "\r\n") {
		return false
	}
	var first []bool
	for line := range bytes.FieldsFuncSeq(r.text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if bytes.Count(line, d.separator) != r.fields-1 {
			return false
		} else if string(d.separator) == "\t" {
			continue
		}
		var typed []bool
		for cell := range bytes.SplitSeq(line, d.separator) {
			typed = append(typed, textvalue.IsTyped(string(cell)))
		}
		if first == nil {
			first = typed
		}
		if !slices.Contains(typed, true) || !slices.Equal(typed, first) {
			return false
		}
	}
	return true
}
