package text

import (
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/textvalue"
)

// maxTitleRows is how far down a header is looked for.
const maxTitleRows = 20

// topRow is one of a file's first records, with its values trimmed.
type topRow struct {
	record
	cells  []string
	quoted []bool
}

func (r topRow) filled() (count int) {
	for _, cell := range r.cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// parseTop cuts records whose lengths may differ.
func (f *csvFile) parseTop(found []record) ([]topRow, error) {
	width, rows, b := 0, make([]topRow, len(found)), &block{}
	for _, r := range found {
		if width = max(width, r.fields); width > textvalue.MaxColumns {
			return nil, faultAt(f.name, r.line, textvalue.ErrTooManyColumns)
		}
	}
	for i, r := range found {
		if rows[i].record = r; r.flaw != "" {
			r.text, r.fields = nil, 1
		}
		f.add(b, r, width)
	}
	return rows, f.dialect.cut(b, width, upTo(width), eachRow(func(cells []textvalue.Cells, row, index int) error {
		for i := range cells {
			r := &rows[index]
			r.cells = append(r.cells, strings.TrimSpace(strings.TrimPrefix(string(cells[i].At(row)), nullMark)))
			r.quoted = append(r.quoted, f.dialect.isQuoted(&cells[i], row))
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
func (f *csvFile) readHeader(rows []topRow) (_ []topRow, err error) {
	if f.settings.skip == nil {
		rows = rows[f.titleRows(rows):]
	}
	first := rows[0]
	f.headerLine = first.line
	if f.hasHeader, err = f.startsWithHeader(rows); err != nil {
		return nil, err
	} else if !f.hasHeader {
		f.nameByPosition(first.fields)
		return rows, f.rename()
	}
	if first.flaw != "" {
		return nil, faultAt(f.name, first.line, invalid("%s", first.flaw))
	}
	rows = rows[min(len(rows), valueOr(f.settings.headerRows, 1)):]
	width := first.fields
	for width > 1 && first.cells[width-1] == "" && !slices.ContainsFunc(rows, func(r topRow) bool { return r.cells[width-1] != "" }) {
		width-- // a separator at the end of each line
	}
	f.names = distinctHeader(first.cells[:width])
	if err := f.rename(); err != nil {
		return nil, err
	} else if f.declared && !f.knowsAny(f.names) {
		f.nameByPosition(width)
	}
	if !strings.HasSuffix(string(f.dialect.separator), " ") && width > 1 && len(rows) > 0 {
		spaced := string(f.dialect.separator) + " "
		f.padded = strings.Count(string(first.text), spaced) >= width-1 && strings.Contains(string(rows[0].text), spaced)
	}
	return rows, f.checkUnitsRow(rows)
}

func (f *csvFile) nameByPosition(width int) {
	f.names = textvalue.DistinctNames(make([]string, width))
	if f.schema == nil || f.settings.names != nil {
		return
	}
	f.names = f.names[:0]
	for _, field := range f.schema.Fields() {
		f.names = append(f.names, field.Name)
	}
}

// rename gives the first columns the names that the table has for them.
func (f *csvFile) rename() error {
	given := f.settings.names
	if len(given) > len(f.names) {
		return faultAt(f.name, max(f.headerLine, 1), invalid("it has %d columns, but the option names has %d", len(f.names), len(given)))
	}
	copy(f.names, given)
	f.names = distinctHeader(f.names)
	return nil
}

func (l *layout) knowsAny(names []string) bool { return slices.ContainsFunc(names, l.knows) }

// distinctHeader also tells apart names such as É and é, which SQL does but the matching of files' columns does not.
func distinctHeader(cells []string) []string {
	names := textvalue.DistinctNames(cells)
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = textvalue.FoldName(name)
	}
	for i, distinct := range textvalue.DistinctNames(folded) {
		names[i] += distinct[len(folded[i]):]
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
		if widest = max(widest, r.filled()); r.filled() > rows[fullest].filled() && !slices.ContainsFunc(r.cells, textvalue.IsTyped) {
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
	if differs, _ := f.contrast(header, rows[fullest+1:]); differs > 0 || apart || f.knowsAny(header.cells) && !f.knowsAny(rows[0].cells) {
		return fullest
	}
	return 0
}

// contrast looks at the columns that hold only numbers, dates or booleans below a row. It
// counts those in which the row has something else, and those in which it has such a value too.
func (f *csvFile) contrast(top topRow, below []topRow) (differs, alike int) {
	for i, cell := range top.cells {
		typed, words, quoted, dates := 0, 0, false, false
		isDate := textvalue.IsDate(cell)
		for _, r := range below {
			if textvalue.IsTyped(r.cells[i]) {
				typed, quoted, dates = typed+1, quoted || r.quoted[i], dates || isDate && textvalue.IsDate(r.cells[i])
			} else if !f.isBlank(r.cells[i]) {
				words++
			}
		}
		// A comma needs its quotes, so they say nothing.
		isName := !textvalue.IsTyped(cell) || typed > 0 && (isDate && !dates || top.quoted[i] && !quoted && !strings.Contains(cell, ","))
		switch {
		case f.isBlank(cell) || words > typed/4 || typed == 0 && len(below) > 0:
		case !isName:
			alike++
		case typed > 0:
			differs++
		}
	}
	return differs, alike
}

func (f *csvFile) isBlank(cell string) bool {
	return cell == "" || textvalue.IsNullWord(cell) || f.settings.IsNull([]byte(cell))
}

// startsWithHeader takes the first row for names unless it is like the rest.
func (f *csvFile) startsWithHeader(rows []topRow) (bool, error) {
	first, given := rows[0], f.settings.names
	if f.settings.header != nil {
		return *f.settings.header, nil
	}
	if f.schema != nil && given == nil && (f.declared || f.headerless || f.knowsAny(first.cells)) {
		// A row of data may happen to hold a column's name.
		others := slices.DeleteFunc(slices.Clone(first.cells), f.knows)
		known := len(first.cells) - len(others)
		return known > 1 || known == 1 && (!f.declared && !f.headerless || !slices.ContainsFunc(others, textvalue.IsTyped)), nil
	}
	switch differs, alike := f.contrast(first, rows[1:]); {
	case differs > 0, alike == 0 && (given == nil || strings.EqualFold(first.cells[0], given[0])):
		return true, nil
	case alike > 0:
		if isHeader, sure := numbersOnTop(rows); sure {
			return isHeader, nil
		}
	}
	return false, faultAt(f.name, first.line, invalid("%s may be names or data; set the option header to true or false", textvalue.Excerpt(first.text)))
}

// numbersOnTop judges a first row that has numbers above numbers. They can still be names, as
// in country,2022,2023, if they end the row and are years or a series unlike any below.
func numbersOnTop(rows []topRow) (isHeader, sure bool) {
	first := rows[0].cells[:rows[0].fields]
	from := slices.IndexFunc(first, textvalue.IsTyped)
	judge := func(cells []string) (years bool, step int) {
		years, previous := true, 0
		for i, cell := range cells[from:len(first)] {
			n, err := strconv.Atoi(cell)
			switch years = years && n >= 1900 && n <= 2100; {
			case err != nil:
				return false, 0
			case i == 1:
				step = n - previous
			case n-previous != step:
				step = 0
			}
			previous = n
		}
		return years, step
	}
	years, step := judge(first)
	yearsBelow, seriesBelow := false, false
	for _, r := range rows[1:] {
		y, s := judge(r.cells)
		yearsBelow, seriesBelow = yearsBelow || y, seriesBelow || s != 0 && (len(first)-from > 2 || s == step)
	}
	switch {
	case years && !yearsBelow:
		return true, step != 0
	case step != 0 && !seriesBelow && len(rows) > 1:
		return false, len(first)-from == 2 && (from == 0 || step != 1)
	}
	return false, true
}

// checkUnitsRow refuses to let a second header row turn numbers into text.
func (f *csvFile) checkUnitsRow(rows []topRow) error {
	const enough = 2
	hasTyped := func(r topRow) bool { return slices.ContainsFunc(r.cells, textvalue.IsTyped) }
	if f.schema != nil || f.settings.headerRows != nil || f.settings.AllText ||
		len(rows) == 0 || hasTyped(rows[0]) || len(slices.DeleteFunc(slices.Clone(rows), func(r topRow) bool { return !hasTyped(r) })) < enough {
		return nil
	}
	if differs, _ := f.contrast(rows[0], rows[1:]); differs == 0 || differs < rows[0].filled() {
		return nil
	}
	return faultAt(f.name, rows[0].line, invalid("%s looks like units or a second header; "+
		"set the option header_rows = 2 to leave it out, or header_rows = 1 to keep it", textvalue.Excerpt(rows[0].text)))
}

var totalWords = strings.Split("total,totals,grand total,sum,summe,gesamt,totale,totaal,итого,合计,合計", ",")

// checkTotalsRow refuses a last row that would double every sum. The block ends the file.
func (f *csvFile) checkTotalsRow(b *block) error {
	var last []string
	var line int
	all := upTo(len(f.names))
	err := f.dialect.cut(b, len(all), all, eachRow(func(cells []textvalue.Cells, row, index int) error {
		if len(cells[0].At(row)) > 0 && index >= len(b.lines)-headRecords { // a spreadsheet may add empty rows
			last, line = last[:0], b.lines[index]
			for i := range cells {
				last = append(last, strings.TrimSpace(string(cells[i].At(row))))
			}
		}
		return nil
	}))
	if err != nil || last == nil || f.settings.comment != nil {
		return err
	}
	word := strings.TrimSuffix(last[0], ":")
	if !slices.Contains(totalWords, strings.ToLower(word)) || !slices.ContainsFunc(last, textvalue.IsTyped) || !slices.Contains(last, "") {
		return nil
	}
	return faultAt(f.name, line, invalid("the last row looks like totals; "+
		"set the option comment = '%s' to leave it out, or comment = '' to keep it", word))
}
