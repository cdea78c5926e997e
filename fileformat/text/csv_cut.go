package text

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sync"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Framing has already found each record's end and counted its fields. Where no
// quote needs undoing, the cells are simply what lies between the separators, and
// cutting them here takes a tenth of the time that DuckDB does. All other blocks
// go to DuckDB, which the tests hold this code to.

// texts is a column of cells: DuckDB's, or else spans of a block.
type texts struct {
	parsed *engine.Texts
	data   []byte
	spans  []span
}

type span struct{ start, end int32 }

// At returns a value, which is empty for NULL.
func (c *texts) At(row int) []byte {
	if c.parsed != nil {
		return c.parsed.At(row)
	}
	return c.data[c.spans[row].start:c.spans[row].end]
}

// cutCells is how many cells are cut at a time, so that their text is still in
// the cache when it is converted.
const cutCells = 8192

var spanBuffers = sync.Pool{New: func() any { return new([cutCells]span) }}

// cut visits a block whose records all have this many fields, none irregular.
func (d *dialect) cut(b *block, width int, wanted []int, visit visitor) error {
	spans := spanBuffers.Get().(*[cutCells]span)
	defer spanBuffers.Put(spans)
	columns, step, at := make([]texts, len(wanted)), cutCells/width, len(blockStart)
	for first := 0; first < len(b.lines); first += step {
		rows := min(step, len(b.lines)-first)
		if at = d.findSpans(b.data, at, spans[:rows*width], rows); at < 0 {
			return pushdown.Errorf(pushdown.Internal, "internal error: a record near line %d does not have the fields that were counted", b.lines[first])
		}
		for i, field := range wanted {
			columns[i] = texts{data: b.data, spans: spans[field*rows : (field+1)*rows]}
		}
		if err := visit(columns, rows, first); err != nil {
			return err
		}
	}
	return nil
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
			spans[cell] = span{int32(start), int32(end)}
			at++
		}
	}
	return at
}
