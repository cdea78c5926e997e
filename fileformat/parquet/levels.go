package parquet

import (
	"math"

	"flightgate/fileformat/parquet/internal/decode"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
)

// pendingLevels are decoded levels of a repeated column, which are consumed up to at.
type pendingLevels struct {
	memory     []byte
	defs, reps []byte
	at         int
	starts     []int32 // the entries from at on that begin a row
}

// start returns the entry that begins one of the coming rows, or else the end.
func (p *pendingLevels) start(row int) int {
	if row < len(p.starts) {
		return int(p.starts[row])
	}
	return len(p.reps)
}

// readDefined consumes the values under a run of definition levels, which it may
// overwrite, and appends the picked entries to dst.
func (c *cursor) readDefined(dst *column, defs []byte, picks []int32) {
	maxDef, valid := byte(c.values.From.MaxDef), vector.Borrow(len(defs))
	defer vector.GiveBack(valid)
	if vector.Between(valid, defs, 0, maxDef) < len(defs) {
		fault.Damaged("a definition level is above the column's %d", maxDef)
	}
	present := vector.Between(valid, defs, maxDef, maxDef)
	kept := present
	if picks != nil {
		scratch := vector.Borrow(4 * len(picks))
		defer vector.GiveBack(scratch)
		ranks := vector.View[int32](scratch)
		vector.Ranks(ranks, valid, picks)
		vector.Gather(defs, defs, picks)
		defs, valid, kept = defs[:len(picks)], valid[:len(picks)], 0
		vector.Between(valid, defs, maxDef, maxDef)
		for i, rank := range ranks {
			ranks[kept] = rank
			kept += int(valid[i])
		}
		picks = ranks[:kept]
	}
	if dst.keepLevels {
		copy(dst.defs.Extend(len(defs)), defs)
	}
	if slotDef := c.values.From.SlotDef; slotDef > 0 {
		valid = onlyItems(valid, defs, byte(slotDef), kept)
	}
	if d := c.values.Dictionary; kept == 0 && len(valid) > 0 && c.values.Form == decode.DictionaryIndexes && d.Size > 0 {
		dst.ExtendIndexes(d, 0) // so that leading NULLs do not cost a batch its dictionary
	}
	first := dst.N
	c.values.Read(&dst.Vector, present, picks)
	dst.Spread(first, valid)
}

// onlyItems drops the entries of empty and NULL lists from valid, which has so many ones.
func onlyItems(valid, defs []byte, slotDef byte, present int) []byte {
	isItem := vector.Borrow(len(defs))
	defer vector.GiveBack(isItem)
	items := vector.Between(isItem, defs, slotDef, math.MaxUint8)
	if items == present {
		vector.Fill(valid[:items], 1)
		return valid[:items]
	}
	scratch := vector.Borrow(4 * len(defs))
	defer vector.GiveBack(scratch)
	vector.Gather(valid, valid, vector.Positions(vector.View[int32](scratch), isItem))
	return valid[:items]
}

// readRepeated decodes all levels up to the end of the selection. Pages cannot
// be passed over, since some writers begin them in the middle of a row.
func (c *cursor) readRepeated(dst *column, rows selection) {
	p, end, keep := &c.pending, rows.first+int64(rows.span), false // the row in progress
	for p.at < len(p.reps) || c.fillPending() {
		begun := int(min(int64(len(p.starts)), end-c.row))
		if rows.picks != nil {
			keep = c.consumePicked(dst, &rows, begun, keep)
		} else {
			if !keep {
				c.consume(dst, p.start(int(min(max(rows.first-c.row, 0), int64(begun)))), []int32{})
			}
			c.consume(dst, p.start(begun), nil)
			keep = c.row+int64(begun) > rows.first
		}
		if c.row, p.starts = c.row+int64(begun), p.starts[begun:]; len(p.starts) > 0 {
			break
		}
	}
	if c.row < end || end == c.group.rows && len(p.starts) > 0 {
		fault.Damaged("the pages do not hold the %d rows that the footer counts", c.group.rows)
	}
}

// consumePicked takes the rest of the row in progress and so many more rows, with their picks.
// It reports whether the last was kept.
func (c *cursor) consumePicked(dst *column, rows *selection, begun int, keep bool) bool {
	scratch := vector.Borrow(4 * stepRows)
	defer vector.GiveBack(scratch)
	p, kept := &c.pending, vector.View[int32](scratch)[:0]
	add := func(from, to int) {
		for entry := from; entry < to; entry++ {
			kept = append(kept, int32(entry-p.at))
		}
	}
	if keep {
		add(p.at, p.start(0))
	}
	for keep = keep && begun == 0; len(rows.picks) > 0; rows.picks = rows.picks[1:] {
		row := int(rows.first + int64(rows.picks[0]) - c.row)
		if row >= begun {
			break
		}
		add(p.start(row), p.start(row+1))
		keep = row == begun-1
	}
	c.consume(dst, p.start(begun), kept)
	return keep
}

// consume takes the pending entries before end, and appends the picked ones to dst.
func (c *cursor) consume(dst *column, end int, picks []int32) {
	p := &c.pending
	if reps := p.reps[p.at:end]; picks == nil {
		copy(dst.reps.Extend(len(reps)), reps)
	} else {
		vector.Gather(dst.reps.Extend(len(picks)), reps, picks)
	}
	if end > p.at {
		c.readDefined(dst, p.defs[p.at:end], picks)
	}
	p.at = end
}

// fillPending reports false at the end of the chunk.
func (c *cursor) fillPending() bool {
	for c.left == 0 {
		if c.entries == c.pages.Chunk.Meta.Values {
			return false
		}
		if c.nextDataHeader(); c.pages.Values() > 0 {
			c.loadPage()
		}
	}
	p, n := &c.pending, min(c.left, stepRows)
	p.memory = vector.Resize(p.memory[:0], 7*n)
	p.at, p.defs, p.reps = 0, p.memory[4*n:5*n], p.memory[5*n:6*n]
	c.defs.ReadLevels(p.defs)
	c.reps.ReadLevels(p.reps)
	c.left -= n
	mask := p.memory[6*n:]
	if vector.Between(mask, p.reps, 0, byte(c.values.From.MaxRep)) < n || c.row == 0 && p.reps[0] != 0 {
		fault.Damaged("a repetition level is invalid")
	}
	vector.Between(mask, p.reps, 0, 0)
	p.starts = vector.Positions(vector.View[int32](p.memory[:4*n]), mask)
	return true
}
