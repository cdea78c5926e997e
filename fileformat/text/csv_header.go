package text

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// maxTitleRows is how far down a header is looked for.
const maxTitleRows = 20

// topRow is one of a file's first records, with its values trimmed.
type topRow struct {
	record
	cells []string
}

func (r topRow) filled() (count int) {
	for _, cell := range r.cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// parseTop has DuckDB parse records whose lengths may differ.
func (f *csvFile) parseTop(ctx context.Context, found []record) ([]topRow, error) {
	width, rows, b := 0, make([]topRow, len(found)), f.newBlock(nil)
	for _, r := range found {
		if width = max(width, r.fields); width > maxColumns {
			return nil, faultAt(f.name, r.line, tooManyColumns())
		}
	}
	for i, r := range found {
		if rows[i].record = r; r.flaw != "" {
			r.text, r.fields = nil, 1
		}
		f.add(b, r, width)
	}
	return rows, f.parse(ctx, b, width, upTo(width), eachRow(func(cells []texts, row, index int) error {
		for i := range cells {
			rows[index].cells = append(rows[index].cells, strings.TrimSpace(string(cells[i].At(row))))
		}
		return nil
	}))
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// readHeader names the columns, and returns the rows below the header.
func (f *csvFile) readHeader(rows []topRow) ([]topRow, error) {
	if f.settings.skip == nil {
		rows = rows[f.titleRows(rows):]
	}
	first := rows[0]
	f.headerLine, f.hasHeader = first.line, f.startsWithHeader(rows)
	if !f.hasHeader {
		f.nameByPosition(first.fields)
		return rows, nil
	}
	if first.flaw != "" {
		return nil, faultAt(f.name, first.line, invalid("%s", first.flaw))
	}
	rows = rows[min(len(rows), valueOr(f.settings.headerRows, 1)):]
	width := first.fields
	for width > 1 && first.cells[width-1] == "" && !slices.ContainsFunc(rows, func(r topRow) bool { return r.cells[width-1] != "" }) {
		width-- // a separator at the end of each line
	}
	f.names = distinctNames(first.cells[:width])
	if f.declared && !f.knowsAny(f.names) {
		f.nameByPosition(width)
	}
	if !strings.HasSuffix(string(f.dialect.separator), " ") && width > 1 && len(rows) > 0 {
		spaced := string(f.dialect.separator) + " "
		f.padded = strings.Count(string(first.text), spaced) >= width-1 && strings.Contains(string(rows[0].text), spaced)
	}
	return rows, f.checkUnitsRow(rows)
}

func (f *csvFile) nameByPosition(width int) {
	f.names = distinctNames(make([]string, width))
	if f.schema == nil {
		return
	}
	f.names = f.names[:0]
	for _, field := range f.schema.Fields() {
		f.names = append(f.names, field.Name)
	}
}

func (l *Layout) knowsAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return l.positions[foldName(name)] > 0 })
}

// distinctNames names empty and repeated columns as DuckDB does.
func distinctNames(cells []string) []string {
	names, taken := make([]string, len(cells)), map[string]bool{}
	repeats := map[string]int{}
	for i, cell := range cells {
		if cell = strings.ReplaceAll(cell, "\x00", ""); cell == "" {
			cell = fmt.Sprint("column", i)
		}
		names[i] = cell
		for key := foldName(cell); taken[foldName(names[i])]; {
			repeats[key]++
			names[i] = fmt.Sprint(cell, "_", repeats[key])
		}
		taken[foldName(names[i])] = true
	}
	return names
}

// titleRows counts sparse rows above a header. Rows are passed over only where
// something shows that the row below them is a header.
func (f *csvFile) titleRows(rows []topRow) int {
	if f.settings.header != nil && !*f.settings.header {
		return 0
	}
	fullest, widest := 0, 0
	for i, r := range rows[:min(len(rows), maxTitleRows)] {
		if widest = max(widest, r.filled()); r.filled() > rows[fullest].filled() && !slices.ContainsFunc(r.cells, isTyped) {
			fullest = i
		}
	}
	header := rows[fullest]
	fitsBelow := fullest+1 == len(rows) || rows[fullest+1].fields >= header.filled()
	if fullest == 0 || header.filled() < widest-1 || !fitsBelow {
		return 0
	}
	for _, title := range rows[:fullest] {
		if title.filled() > max(2, header.filled()/2) {
			return 0
		}
	}
	above := rows[fullest-1]
	apart := header.line > above.line+1+countLines(above.text) || strings.HasPrefix(above.cells[0], "#") || strings.HasPrefix(above.cells[0], "```")
	if differs, _ := contrast(header, rows[fullest+1:]); differs > 0 || apart || f.knowsAny(header.cells) && !f.knowsAny(rows[0].cells) {
		return fullest
	}
	return 0
}

// contrast looks at the columns that hold only numbers, dates or booleans below
// a row, and counts those in which the row has a word and those in which it has
// such a value too.
func contrast(top topRow, below []topRow) (differs, alike int) {
	for i, cell := range top.cells {
		typed, words := 0, 0
		for _, r := range below {
			if isTyped(r.cells[i]) {
				typed++
			} else if r.cells[i] != "" {
				words++
			}
		}
		switch {
		case cell == "" || words > typed/4 || typed == 0 && len(below) > 0:
		case isTyped(cell):
			alike++
		case typed > 0:
			differs++
		}
	}
	return differs, alike
}

// startsWithHeader takes the first row for names unless it is like the rest.
func (f *csvFile) startsWithHeader(rows []topRow) bool {
	if f.settings.header != nil {
		return *f.settings.header
	}
	if f.schema != nil && (f.declared || f.headerless || f.knowsAny(rows[0].cells)) {
		// A row of data may happen to hold a column's name.
		others := slices.DeleteFunc(slices.Clone(rows[0].cells), func(cell string) bool { return f.positions[foldName(cell)] > 0 })
		known := len(rows[0].cells) - len(others)
		return known > 1 || known == 1 && (!f.declared && !f.headerless || !slices.ContainsFunc(others, isTyped))
	}
	first := topRow{cells: slices.Clone(rows[0].cells)}
	for i, cell := range first.cells {
		if cell == f.settings.null {
			first.cells[i] = ""
		}
	}
	differs, alike := contrast(first, rows[1:])
	return differs > 0 || alike == 0
}

// checkUnitsRow refuses to let a second header row turn numbers into text.
func (f *csvFile) checkUnitsRow(rows []topRow) error {
	const enough = 3
	if f.schema != nil || f.settings.headerRows != nil || f.settings.allText || len(rows) < enough ||
		slices.ContainsFunc(rows[0].cells, isTyped) || slices.Contains(rows[0].cells, f.settings.null) && f.settings.null != "" {
		return nil
	}
	if differs, _ := contrast(rows[0], rows[1:]); differs == 0 || differs < rows[0].filled() {
		return nil
	}
	return faultAt(f.name, rows[0].line, invalid("%s looks like units or a second header; "+
		"set the option header_rows = 2 to leave it out, or header_rows = 1 to keep it", excerpt(rows[0].text)))
}

var totalWords = strings.Split("total,totals,grand total,sum,summe,gesamt,totale,totaal,итого,合计,合計", ",")

// checkTotalsRow refuses a last row that would double every sum.
func (f *csvFile) checkTotalsRow(cells []string, line int) error {
	word := strings.TrimSuffix(strings.TrimSpace(cells[0]), ":")
	if f.schema != nil || f.settings.comment != nil || !slices.Contains(totalWords, strings.ToLower(word)) ||
		!slices.ContainsFunc(cells, isTyped) || !slices.Contains(cells, "") {
		return nil
	}
	return faultAt(f.name, line, invalid("the last row looks like totals; "+
		"set the option comment = '%s' to leave it out, or comment = '' to keep it", word))
}

func tooManyColumns() error {
	return pushdown.Errorf(pushdown.ResourceExhausted, "there are more columns than the limit of %d", maxColumns)
}
