package text

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/textvalue"
)

// csvFile is an open CSV or TSV file.
type csvFile struct {
	*layout
	*records
	dialect *dialect
	// names is empty if the file is.
	names      []string
	hasHeader  bool
	headerLine int
	// padded says that a space follows each separator.
	padded bool
	// held are records that were read to find the header.
	held []record
}

func openCSV(source *stream, l *layout) (*csvFile, error) {
	d, err := findDialect(source, l)
	if err != nil {
		return nil, err
	}
	f := &csvFile{layout: l, records: newRecords(source, d), dialect: d}
	for d.preamble > 0 && err == nil {
		_, err = f.next()
	}
	var top []record
	for size := 0; err == nil && len(top) < headRecords && size < maxRecordBytes/8; {
		var r record
		if r, err = f.next(); err != nil || d.isComment(r.text) {
			continue
		}
		r.text, size = bytes.Clone(r.text), size+len(r.text)+64
		if f.held = append(f.held, r); !d.isEmpty(r) {
			top = append(top, r)
		} else if len(top) == 0 && valueOr(l.settings.header, true) {
			f.held, size = nil, 0
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(top) == 0 {
		if len(f.held) > 0 {
			f.nameByPosition(f.held[0].fields)
			return f, f.rename()
		}
		return f, nil
	}
	return f, f.passHeader(top)
}

func (f *csvFile) passHeader(top []record) error {
	if f.isPlainHeader(top[0]) {
		f.held = f.held[1:]
		return nil
	}
	rows, err := f.parseTop(top)
	if err != nil {
		return err
	}
	if rows, err = f.readHeader(rows); err != nil {
		return err
	}
	if passed := len(top) - len(rows); passed > 0 {
		f.held = slices.DeleteFunc(f.held, func(r record) bool { return r.line <= top[passed-1].line })
	}
	if f.schema != nil && !f.declared && !f.knowsAny(f.names) {
		return faultAt(f.name, f.headerLine, invalid("none of its columns is among the table's, which came from other files; "+
			"list the columns with the option schema, or check the options header, skip and delim"))
	}
	return nil
}

// isPlainHeader takes the names from a row that has only the table's own, each
// once. That spares most small files the search for a header.
func (f *csvFile) isPlainHeader(r record) bool {
	if f.schema == nil || r.fields > f.schema.NumFields() || f.settings.names != nil {
		return false
	}
	cells := strings.Split(string(r.text), string(f.dialect.separator))
	if !valueOr(f.settings.header, true) || f.settings.headerRows != nil || !slices.Equal(cells, distinctHeader(cells)) ||
		slices.ContainsFunc(cells, func(cell string) bool { return !f.knows(cell) }) {
		return false
	}
	f.names, f.hasHeader = cells, true
	return true
}

func (f *csvFile) add(b *block, r record, width int) {
	b.data, b.irregular = append(b.data, r.text...), b.irregular || r.irregular || r.flaw != "" || r.fields > width
	for range width - r.fields {
		if b.data = append(b.data, f.dialect.separator...); f.settings.Nulls != nil {
			b.data = append(b.data, nullMark...)
		}
	}
	b.data, b.lines = append(b.data, '\n'), append(b.lines, r.line)
}

func (f *csvFile) nextRecord() (r record, err error) {
	if len(f.held) == 0 {
		return f.next()
	}
	r, f.held = f.held[0], f.held[1:]
	return r, nil
}

// fill checks each record's shape whatever columns are wanted, so that the rows
// never depend on them.
func (f *csvFile) fill(b *block) error {
	r, err := f.nextRecord()
	if err != nil || f.dialect.isComment(r.text) {
		return err
	}
	width, s := len(f.names), f.settings
	if width > 1 && f.dialect.isEmpty(r) && (r.fields != width || !s.keepEmptyRows) {
		return nil
	}
	switch r = f.dialect.trimmed(r, width); {
	case r.irregular && s.quote == nil && f.dialect.joinsRows(r):
		return faultAt(f.name, r.line, invalid("a quoted field spans lines that would each be a row without it; "+
			`set the option quote = '' if fields are not quoted, or quote = '"' if they are`))
	case r.flaw == "" && (r.fields == width || r.fields < width && s.padShortRows):
		f.add(b, r, width)
	case s.drop && (r.flaw == "" || countLines(r.text) == 0): // a stray quote may have swallowed sound rows
	case r.flaw != "":
		return faultAt(f.name, r.line, invalid("%s", r.flaw))
	case string(r.text) != "```" && string(r.text) != "\x1a": // a code fence, or the end mark of DOS
		return faultAt(f.name, r.line, invalid("%s has %d fields separated by %s where %d are expected; "+
			"check the options delim, skip and quote, fill short rows with null_padding, or leave such rows out with ignore_errors",
			textvalue.Excerpt(r.text), r.fields, strconv.Quote(string(f.dialect.separator)), width))
	}
	return nil
}

// value returns a cell's text, or ok false for NULL. That is an empty field without quotes,
// unless the table has its own texts for it.
func (f *csvFile) value(cells *textvalue.Cells, row int) (_ []byte, ok bool) {
	cell := cells.At(row)
	if f.padded && !f.dialect.isQuoted(cells, row) {
		cell = bytes.TrimPrefix(cell, []byte(" "))
	}
	if string(cell) == nullMark || f.settings.Nulls != nil {
		return cell, string(cell) != nullMark && !f.settings.IsNull(cell)
	}
	return cell, len(cell) > 0 || f.dialect.isQuoted(cells, row)
}

func (f *csvFile) sample(b *block, to *sample, wants func(key string) bool) error {
	to.file, to.Separator, to.headerless = f.name, string(f.dialect.separator), !f.hasHeader && len(f.names) > 0
	var wanted []int
	var columns []*textvalue.Sample
	for i, name := range f.names {
		if wants == nil || wants(name) {
			wanted, columns = append(wanted, i), append(columns, to.Member(name))
		}
	}
	if err := f.addSamples(b, wanted, columns); err != nil || f.schema != nil || !b.last || len(b.lines) <= 2 {
		return err
	}
	return f.checkTotalsRow(b)
}

func (f *csvFile) addSamples(b *block, fields []int, to []*textvalue.Sample) error {
	if len(fields) == 0 {
		return nil
	}
	return f.dialect.cut(b, len(f.names), fields, eachRow(func(cells []textvalue.Cells, row, index int) error {
		for i, column := range to {
			if cell, ok := f.value(&cells[i], row); ok {
				column.AddCell(cell, b.lines[index])
			}
		}
		return nil
	}))
}

// noteNewColumns samples those that the table lacks, and fails if the query asked for all.
func (f *csvFile) noteNewColumns(b *block, out *batcher) error {
	var fields []int
	var samples []*textvalue.Sample
	var failure error
	for i, name := range f.names {
		if !f.knows(name) {
			found, err := out.root.AddKey(name)
			if failure = cmp.Or(failure, err); found != nil {
				fields, samples = append(fields, i), append(samples, found)
			}
		}
	}
	if err := f.addSamples(b, fields, samples); err != nil || failure == nil {
		return err
	}
	return out.fault(max(f.headerLine, 1), failure)
}

func (f *csvFile) convert(b *block, out *batcher) error {
	if err := f.noteNewColumns(b, out); err != nil {
		return err
	}
	var wanted []int
	var present, absent []*textvalue.Builder
	for i, name := range f.names {
		if c := out.root.Column(name); c != nil && !slices.Contains(present, c) {
			wanted, present = append(wanted, i), append(present, c)
		}
	}
	for _, c := range out.root.Columns() {
		if !slices.Contains(present, c) {
			absent = append(absent, c)
		}
	}
	return f.dialect.cut(b, len(f.names), wanted, func(cells []textvalue.Cells, rows, first int) error {
		step := rows
		if f.settings.drop {
			step = 1
		}
		for from := 0; from < rows; from += step {
			if row, err := f.addRows(present, cells, from, from+step); err != nil {
				if err := out.reject(b.lines[first+row], err); err != nil {
					return err
				}
				continue
			}
			for _, c := range absent {
				for range step {
					c.AddNull()
				}
			}
			out.endRows(step)
		}
		return nil
	})
}

// addRows goes column by column, which is several times faster than row by row.
// It returns the first row with a value that does not fit.
func (f *csvFile) addRows(columns []*textvalue.Builder, cells []textvalue.Cells, from, to int) (failed int, failure error) {
	plain := !f.padded && f.settings.Nulls == nil && !f.dialect.escapesBare()
	for i, c := range columns {
		for row := from; row < to; row++ {
			if plain {
				if row = c.AddUsual(&cells[i], row, to); row == to {
					break
				}
			}
			if cell, ok := f.value(&cells[i], row); !ok {
				c.AddNull()
			} else if err := c.AddCell(cell); err != nil {
				failed, failure, to = row, err, row
			}
		}
	}
	return failed, failure
}
