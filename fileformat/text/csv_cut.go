package text

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"sync"

	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// Framing has already found each record's end and counted its fields. Where no
// quote needs undoing, the cells are simply what lies between the separators, and
// cutting them takes a tenth of the time that DuckDB's parser does. The cells of other
// blocks are copied out. The tests hold both ways to DuckDB.

type span = textvalue.Span

// nullMark is the text of a cell that is NULL whatever the options are. No UTF-8 has it.
const nullMark = "\xff"

// isQuoted goes by the byte after a cell.
func (d *dialect) isQuoted(cells *textvalue.Cells, row int) bool {
	return d.quote != 0 && cells.Data[cells.Spans[row].End] == d.quote
}

// cutCells is how many cells are cut at a time, so that their text is still in
// the cache when it is converted.
const cutCells = 8192

var spanBuffers = sync.Pool{New: func() any { return new([cutCells]span) }}

// cut visits a block whose records all have this many fields.
func (d *dialect) cut(b *block, width int, wanted []int, visit visitor) error {
	pooled := spanBuffers.Get().(*[cutCells]span)
	defer spanBuffers.Put(pooled)
	spans, data := pooled[:], b.data
	if width > cutCells {
		spans = make([]span, width)
	}
	var copied []byte
	columns, step, at := make([]textvalue.Cells, len(wanted)), len(spans)/max(width, 1), 0
	for first := 0; first < len(b.lines); first += step {
		rows := min(step, len(b.lines)-first)
		if b.irregular || len(d.separator) > 1 {
			copied, at = d.copyCells(copied[:0], b.data, at, spans[:rows*width], rows)
			data = copied
		} else {
			at = d.findSpans(b.data, at, spans[:rows*width], rows)
		}
		if at < 0 || first+rows == len(b.lines) && at != len(b.data) {
			return pushdown.Errorf(pushdown.Internal, "internal error: a record near line %d does not have the fields that were counted", b.lines[first])
		}
		for i, field := range wanted {
			columns[i] = textvalue.Cells{Data: data, Spans: spans[field*rows : (field+1)*rows]}
		}
		if err := visit(columns, rows, first); err != nil {
			return err
		}
	}
	return nil
}

// copyCells is findSpans for any records. The spans are of what it appends to cells.
func (d *dialect) copyCells(cells, data []byte, at int, spans []span, rows int) ([]byte, int) {
	for row := range rows {
		for cell := row; cell < len(spans); cell += rows {
			start := len(cells)
			if d.quote != 0 && data[at] == ' ' && data[at+1] == d.quote && d.separator[0] != ' ' {
				at++
			}
			isQuoted := d.quote != 0 && data[at] == d.quote
			if isQuoted {
				cells, at = d.appendQuoted(cells, data, at+1)
			}
			from, after := at, d.quote
			for data[at] != '\n' && (data[at] != d.separator[0] || !bytes.HasPrefix(data[at:], d.separator)) {
				if at++; d.escapesBare() && data[at-1] == d.escape {
					at++
				}
			}
			if !isQuoted { // or else these are spaces
				cells, after = d.appendBare(cells, data[from:at]), '\n'
			}
			spans[cell], cells = span{Start: int32(start), End: int32(len(cells))}, append(cells, after)
			switch isLast := cell+rows >= len(spans); {
			case isLast != (data[at] == '\n'):
				return cells, -1
			case isLast:
				at++
			default:
				at += len(d.separator)
			}
		}
	}
	return cells, at
}

// appendBare reads escapes as PostgreSQL and MySQL write them, if the dialect has them.
func (d *dialect) appendBare(cells, field []byte) []byte {
	if !d.escapesBare() {
		return append(cells, field...)
	} else if len(field) == 2 && field[0] == d.escape && field[1] == 'N' {
		return append(cells, nullMark...)
	}
	for i := 0; i < len(field); i++ {
		b := field[i]
		if b == d.escape {
			i++
			if b = field[i]; d.escape == '\\' && strings.IndexByte("0bfnrtv", b) >= 0 {
				b = "\x00\b\f\n\r\t\v"[strings.IndexByte("0bfnrtv", b)]
			}
		}
		cells = append(cells, b)
	}
	return cells
}

// appendQuoted also returns the position past the closing quote.
func (d *dialect) appendQuoted(cells, data []byte, at int) ([]byte, int) {
	for ; ; at++ {
		from := at
		for data[at] != d.quote && data[at] != d.escape {
			at++
		}
		cells = append(cells, data[from:at]...)
		if at++; data[at-1] == d.quote && (d.escape != d.quote || data[at] != d.quote) {
			return cells, at
		}
		cells = append(cells, data[at])
	}
}

// findSpans fills spans column by column, and returns where the next record
// starts, or -1.
func (d *dialect) findSpans(data []byte, at int, spans []span, rows int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	separator, quote := d.separator[0], d.quote
	separators, feeds := uint64(separator)*ones, uint64('\n')*ones
	for row := range rows {
		for cell := row; cell < len(spans); cell += rows {
			var end int
			start := at
			if data[at] == quote && quote != 0 {
				start++
				end = start + bytes.IndexByte(data[start:], quote)
				at = end + 1
			} else {
				for ; at+8 <= len(data); at += 8 { // the lowest bit set marks the first of either byte
					word := binary.LittleEndian.Uint64(data[at:])
					a, b := word^separators, word^feeds
					if found := ((a-ones)&^a | (b-ones)&^b) & highs; found != 0 {
						at += bits.TrailingZeros64(found) >> 3
						break
					}
				}
				for data[at] != separator && data[at] != '\n' {
					at++
				}
				end = at
			}
			if isLast := cell+rows >= len(spans); isLast != (data[at] == '\n') {
				return -1
			}
			spans[cell] = span{Start: int32(start), End: int32(end)}
			at++
		}
	}
	return at
}
