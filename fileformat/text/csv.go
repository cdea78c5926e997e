package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// csvFile is an open CSV or TSV file.
type csvFile struct {
	*Layout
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

func openCSV(ctx context.Context, source *stream, l *Layout) (*csvFile, error) {
	d, err := findDialect(ctx, source, l)
	if err != nil {
		return nil, err
	}
	f := &csvFile{Layout: l, records: newRecords(source, d), dialect: d}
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
		}
		return f, nil
	}
	return f, f.passHeader(ctx, top)
}

func (f *csvFile) passHeader(ctx context.Context, top []record) error {
	if f.isPlainHeader(top[0]) {
		f.held = f.held[1:]
		return nil
	}
	rows, err := f.parseTop(ctx, top)
	if err != nil {
		return err
	}
	if rows, err = f.readHeader(rows); err != nil {
		return err
	}
	if passed := len(top) - len(rows); passed > 0 {
		f.held = slices.DeleteFunc(f.held, func(r record) bool { return r.line <= top[passed-1].line })
	}
	if f.schema == nil || f.declared {
		return nil
	}
	for _, name := range f.names {
		if !f.knowsAny([]string{name}) {
			return faultAt(f.name, f.headerLine, invalid("column %s is not among the table's, which came from other files; "+
				"list the columns with the option schema, or check the options header, skip and delim", excerpt(name)))
		}
	}
	return nil
}

// isPlainHeader takes the names from a row that has only the table's own, each
// once. That saves most small files a call to DuckDB.
func (f *csvFile) isPlainHeader(r record) bool {
	if r.fields > len(f.positions) {
		return false
	}
	cells := strings.Split(string(r.text), string(f.dialect.separator))
	if !valueOr(f.settings.header, true) || f.settings.headerRows != nil || !slices.Equal(cells, distinctNames(cells)) ||
		slices.ContainsFunc(cells, func(cell string) bool { return f.positions[foldName(cell)] == 0 }) {
		return false
	}
	f.names, f.hasHeader = cells, true
	return true
}

// blockStart is a line for DuckDB to skip, so that it never takes the start of a
// value for a byte order mark.
const blockStart = "-\n"

func (f *csvFile) newBlock(buffer []byte) *block { return &block{data: append(buffer, blockStart...)} }

func (f *csvFile) add(b *block, r record, width int) {
	b.data, b.irregular = append(b.data, r.text...), b.irregular || r.irregular || r.flaw != "" || r.fields > width
	for range width - r.fields {
		b.data = append(b.data, f.dialect.separator...)
	}
	if width == 1 && len(r.text) == 0 && f.dialect.quote != 0 {
		b.data = append(b.data, f.dialect.quote, f.dialect.quote)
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
	if width > 1 && f.dialect.isEmpty(r) && (r.fields != width || !s.keepEmptyRows && s.null == "") {
		return nil
	}
	switch r = f.dialect.trimmed(r, width); {
	case r.flaw == "" && (r.fields == width || r.fields < width && s.padShortRows):
		f.add(b, r, width)
	case s.drop && (r.flaw == "" || countLines(r.text) == 0): // a stray quote may have swallowed sound rows
	case r.flaw != "":
		return faultAt(f.name, r.line, invalid("%s", r.flaw))
	case string(r.text) != "```" && string(r.text) != "\x1a": // a code fence, or the end mark of DOS
		return faultAt(f.name, r.line, invalid("%s has %d fields separated by %s where %d are expected; "+
			"check the options delim, skip and quote, fill short rows with null_padding, or leave such rows out with ignore_errors",
			excerpt(r.text), r.fields, strconv.Quote(string(f.dialect.separator)), width))
	}
	return nil
}

func markSQL(mark byte) string { return textSQL(strings.Trim(string(rune(mark)), "\x00")) }

func textSQL(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// parse cuts a block into text, and no further, since DuckDB's casts would round 1.5 to an
// integer and drop the time from a date.
func (f *csvFile) parse(ctx context.Context, b *block, width int, wanted []int, visit visitor) error {
	if width == 0 {
		return nil
	}
	if !b.irregular && len(f.dialect.separator) == 1 && width <= cutCells {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return f.dialect.cut(b, width, wanted, visit)
	}
	var selected, columns strings.Builder
	for _, i := range wanted {
		fmt.Fprintf(&selected, ",c%d", i)
	}
	for i := range width {
		fmt.Fprintf(&columns, "c%d:'VARCHAR',", i)
	}
	return b.parse(ctx, f.name, selected.String()[1:], func(path string) string {
		size := len(b.data) + 1024
		return fmt.Sprintf(`read_csv(%s, columns = {%s}, delim = %s, quote = %s, escape = %s, max_line_size = %d,
			buffer_size = %d, auto_detect = false, header = false, skip = 1, new_line = '\n', parallel = false,
			compression = 'none', hive_partitioning = false)`, path, &columns,
			textSQL(string(f.dialect.separator)), markSQL(f.dialect.quote), markSQL(f.dialect.escape), size, size+1)
	}, visit)
}

// value returns a cell's text, or ok false for NULL.
func (f *csvFile) value(cell []byte) (_ []byte, ok bool) {
	if f.padded {
		cell = bytes.TrimPrefix(cell, []byte(" "))
	}
	return cell, string(cell) != f.settings.null
}

func (f *csvFile) sample(ctx context.Context, b *block) (*sample, error) {
	root := &sample{file: f.name, separator: string(f.dialect.separator), headerless: !f.hasHeader && len(f.names) > 0}
	for _, name := range f.names {
		root.member(name)
	}
	last := make([]string, len(f.names))
	err := f.parse(ctx, b, len(f.names), upTo(len(f.names)), eachRow(func(cells []texts, row, index int) error {
		for i, column := range root.members {
			cell, ok := f.value(cells[i].At(row))
			if last[i] = string(cell); ok {
				column.add(untyped, last[i], b.lines[index])
			}
		}
		return nil
	}))
	if err == nil && b.last && len(b.lines) > 2 {
		err = f.checkTotalsRow(last, b.lines[len(b.lines)-1])
	}
	return root, err
}

func (f *csvFile) convert(ctx context.Context, b *block, out *batcher) error {
	var wanted []int
	var present, absent []*column
	for i, name := range f.names {
		if c := out.root.byName[foldName(name)]; c != nil {
			wanted, present = append(wanted, i), append(present, c)
		}
	}
	for _, c := range out.root.children {
		if !slices.Contains(present, c) {
			absent = append(absent, c)
		}
	}
	if len(wanted) == 0 {
		wanted = []int{0}
	}
	return f.parse(ctx, b, len(f.names), wanted, func(cells []texts, rows, first int) error {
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
					c.addNull()
				}
			}
			out.endRows(step)
		}
		return nil
	})
}

// addRows goes column by column, which is several times faster than row by row.
// It returns the first row with a value that does not fit.
func (f *csvFile) addRows(columns []*column, cells []texts, from, to int) (failed int, failure error) {
	plain := !f.padded && f.settings.null == ""
	for i, c := range columns {
		for row := from; row < to; row++ {
			if plain {
				if row = c.addUsual(&cells[i], row, to); row == to {
					break
				}
			}
			if cell, ok := f.value(cells[i].At(row)); !ok {
				c.addNull()
			} else if err := c.addCell(cell); err != nil {
				failed, failure, to = row, err, row
			}
		}
	}
	return failed, failure
}
