package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"

	"flightgate/gateway/console/cells"
)

const (
	// Rows are held, to learn the columns' widths, up to these limits.
	pageRows  = 1000
	pageBytes = 4 << 20
	// A longer value is printed whole, but other rows are not padded to match.
	maxPadding = 256
	// The rule under a last column of text ends here, so that it does not wrap.
	maxLastRule = 60
)

// tableEncoder aligns one page of rows at a time, and repeats the header when
// a page needs wider columns.
type tableEncoder struct {
	out        io.Writer
	header     []cell
	alignRight []bool
	widths     []int
	headerDue  bool
	page       [][]cell
	held       int
	rows       int64
}

type cell struct {
	text  string
	width int
}

func newCell(text string) cell {
	text = Escape(text)
	return cell{text, uniseg.StringWidth(text)}
}

func newTable(out io.Writer, schema *arrow.Schema) encoder {
	t := &tableEncoder{out: out, headerDue: true, widths: make([]int, schema.NumFields())}
	for _, field := range schema.Fields() {
		t.header = append(t.header, newCell(field.Name))
		t.alignRight = append(t.alignRight, cells.IsNumber(field.Type.ID()))
	}
	t.fit(t.header)
	return t
}

func (t *tableEncoder) Write(batch arrow.RecordBatch) error {
	columns := cells.Of(batch)
	for row := range int(batch.NumRows()) {
		t.hold(columns, row)
		if len(t.page) >= pageRows || t.held >= pageBytes {
			if err := t.printPage(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tableEncoder) hold(columns []*cells.Column, row int) {
	texts := make([]cell, len(columns))
	for i, column := range columns {
		text := "NULL"
		if !column.IsNull(row) {
			text = string(column.AppendText(nil, row))
		}
		texts[i] = newCell(text)
		t.held += len(text)
	}
	t.fit(texts)
	t.page = append(t.page, texts)
	t.rows++
}

func (t *tableEncoder) fit(texts []cell) {
	for i, cell := range texts {
		if width := min(cell.width, maxPadding); width > t.widths[i] {
			t.widths[i] = width
			t.headerDue = t.headerDue || !t.isOpenEnded(i)
		}
	}
}

// isOpenEnded reports whether nothing lines up with a column's right edge.
func (t *tableEncoder) isOpenEnded(i int) bool { return i == len(t.widths)-1 && !t.alignRight[i] }

func (t *tableEncoder) printPage() error {
	var page strings.Builder
	if t.headerDue {
		t.printHeader(&page)
	}
	for _, texts := range t.page {
		t.printLine(&page, texts)
	}
	t.page, t.held, t.headerDue = nil, 0, false
	_, err := io.WriteString(t.out, page.String())
	return err
}

func (t *tableEncoder) printHeader(page *strings.Builder) {
	if t.rows > int64(len(t.page)) {
		page.WriteByte('\n')
	}
	t.printLine(page, t.header)
	rules := make([]string, len(t.widths))
	for i, width := range t.widths {
		if t.isOpenEnded(i) {
			width = min(width, maxLastRule)
		}
		rules[i] = strings.Repeat("-", width)
	}
	page.WriteString(strings.Join(rules, "-+-") + "\n")
}

func (t *tableEncoder) printLine(page *strings.Builder, texts []cell) {
	for i, cell := range texts {
		if i > 0 {
			page.WriteString(" | ")
		}
		padding := strings.Repeat(" ", max(0, t.widths[i]-cell.width))
		switch {
		case t.alignRight[i]:
			page.WriteString(padding + cell.text)
		case t.isOpenEnded(i):
			page.WriteString(cell.text)
		default:
			page.WriteString(cell.text + padding)
		}
	}
	page.WriteByte('\n')
}

func (t *tableEncoder) Close() error {
	if err := t.printPage(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(t.out, "(%s)\n", Count(t.rows, "row"))
	return err
}

// Count prints "1 row" or "1,024 rows".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
