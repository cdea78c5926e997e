package parquet

import (
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
)

// pendingLevels are levels of a repeated column, decoded but not yet consumed.
type pendingLevels struct {
	memory     []byte
	defs, reps []int32
}

// readDefined consumes the values under a run of definition levels, and
// appends the picked entries to dst.
func (c *cursor) readDefined(dst *column, defs, picks []int32) {
	from, scratch := c.values.From, vector.Borrow(9*len(defs))
	defer vector.GiveBack(scratch)
	ranks, valid := vector.View[int32](scratch[:4*len(defs)]), scratch[8*len(defs):]
	present := rankValues(ranks, valid, defs, from.MaxDef)
	var valuePicks []int32
	if picks != nil {
		valuePicks = vector.View[int32](scratch[4*len(defs) : 8*len(defs)])
		n := 0
		for i, pick := range picks {
			valuePicks[n] = ranks[pick]
			n += int(valid[pick])
			valid[i], defs[i] = valid[pick], defs[pick]
		}
		valuePicks, valid, defs = valuePicks[:n], valid[:len(picks)], defs[:len(picks)]
	}
	if dst.keepLevels {
		vector.Cast(dst.defs.Extend(len(defs)), defs)
	}
	if from.SlotDef > 0 { // an empty list has an entry but no item
		n := 0
		for i, def := range defs {
			valid[n] = valid[i]
			n += int(vector.Bit(def >= from.SlotDef))
		}
		valid = valid[:n]
	}
	first := dst.N
	c.values.Read(&dst.Vector, present, valuePicks)
	dst.Spread(first, valid)
}

// rankValues marks the entries that have a value, and numbers those values.
func rankValues(ranks []int32, valid []byte, defs []int32, maxDef int32) (present int) {
	ranks, valid = ranks[:len(defs)], valid[:len(defs)]
	for i, def := range defs {
		if def > maxDef {
			fault.Damaged("a definition level is %d, above the column's %d", def, maxDef)
		}
		flag := vector.Bit(def == maxDef)
		ranks[i], valid[i] = int32(present), flag
		present += int(flag)
	}
	return present
}

// readRepeated walks every entry up to the end of the selection. Pages cannot
// be passed over, since some writers begin them in the middle of a row.
func (c *cursor) readRepeated(dst *column, rows selection) {
	scratch := vector.Borrow(4 * stepRows)
	defer vector.GiveBack(scratch)
	end, picks, keep := rows.first+int64(rows.span), rows.picks, false
	for c.fillPending() {
		reps, kept, n := c.pending.reps, vector.View[int32](scratch)[:0], 0
		for ; n < len(reps) && (reps[n] != 0 || c.row < end); n++ {
			if reps[n] == 0 {
				keep = c.row >= rows.first && rows.picks == nil
				if len(picks) > 0 && c.row == rows.first+int64(picks[0]) {
					keep, picks = true, picks[1:]
				}
				c.row++
			} else if c.row == 0 || reps[n] > c.values.From.MaxRep {
				fault.Damaged("a repetition level is invalid")
			}
			if keep {
				reps[len(kept)] = reps[n]
				kept = append(kept, int32(n))
			}
		}
		c.consumePending(dst, n, kept)
		if n < len(reps) {
			break
		}
	}
	if c.row < end || end == c.group.rows && len(c.pending.reps) > 0 {
		fault.Damaged("the pages do not hold the %d rows that the footer counts", c.group.rows)
	}
}

// consumePending takes n entries, whose kept repetition levels have been moved
// to the front.
func (c *cursor) consumePending(dst *column, n int, kept []int32) {
	p := &c.pending
	vector.Cast(dst.reps.Extend(len(kept)), p.reps[:len(kept)])
	if len(kept) == n {
		kept = nil
	}
	c.readDefined(dst, p.defs[:n], kept)
	p.defs, p.reps = p.defs[n:], p.reps[n:]
}

// fillPending reports false at the end of the chunk.
func (c *cursor) fillPending() bool {
	p := &c.pending
	if len(p.reps) > 0 {
		return true
	}
	for c.left == 0 {
		if c.entries == c.pages.Chunk.Meta.Values {
			return false
		}
		if c.nextDataHeader(); c.pages.Values() > 0 {
			c.loadPage()
		}
	}
	n := min(c.left, stepRows)
	p.memory = vector.Resize(p.memory[:0], 8*n)
	p.defs, p.reps = vector.View[int32](p.memory)[:n], vector.View[int32](p.memory)[n:]
	c.defs.Read(p.defs)
	c.reps.Read(p.reps)
	c.left -= n
	return true
}
