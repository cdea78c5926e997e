package parquet

// pendingLevels are levels of a repeated column, decoded but not yet consumed.
type pendingLevels struct {
	memory     []byte
	defs, reps []int32
}

// readDefined consumes the values under a run of definition levels, and
// appends the picked entries to dst.
func (c *cursor) readDefined(dst *column, defs, picks []int32) {
	from, scratch := c.values.from, borrow(9*len(defs))
	defer giveBack(scratch)
	ranks, valid := view[int32](scratch[:4*len(defs)]), scratch[8*len(defs):]
	present := rankValues(ranks, valid, defs, from.maxDef)
	var valuePicks []int32
	if picks != nil {
		valuePicks = view[int32](scratch[4*len(defs) : 8*len(defs)])
		n := 0
		for i, pick := range picks {
			valuePicks[n] = ranks[pick]
			n += int(valid[pick])
			valid[i], defs[i] = valid[pick], defs[pick]
		}
		valuePicks, valid, defs = valuePicks[:n], valid[:len(picks)], defs[:len(picks)]
	}
	if dst.keepLevels {
		cast(dst.defs.extend(len(defs)), defs)
	}
	if from.slotDef > 0 { // an empty list has an entry but no item
		n := 0
		for i, def := range defs {
			valid[n] = valid[i]
			n += int(bit(def >= from.slotDef))
		}
		valid = valid[:n]
	}
	first := dst.n
	c.values.read(&dst.vector, present, valuePicks)
	dst.spread(first, valid)
}

// rankValues marks the entries that have a value, and numbers those values.
func rankValues(ranks []int32, valid []byte, defs []int32, maxDef int32) (present int) {
	ranks, valid = ranks[:len(defs)], valid[:len(defs)]
	for i, def := range defs {
		if def > maxDef {
			damaged("a definition level is %d, above the column's %d", def, maxDef)
		}
		flag := bit(def == maxDef)
		ranks[i], valid[i] = int32(present), flag
		present += int(flag)
	}
	return present
}

// readRepeated walks every entry up to the end of the selection. Pages cannot
// be passed over, since some writers begin them in the middle of a row.
func (c *cursor) readRepeated(dst *column, rows selection) {
	scratch := borrow(4 * stepRows)
	defer giveBack(scratch)
	end, picks, keep := rows.first+int64(rows.span), rows.picks, false
	for c.fillPending() {
		reps, kept, n := c.pending.reps, view[int32](scratch)[:0], 0
		for ; n < len(reps) && (reps[n] != 0 || c.row < end); n++ {
			if reps[n] == 0 {
				keep = c.row >= rows.first && rows.picks == nil
				if len(picks) > 0 && c.row == rows.first+int64(picks[0]) {
					keep, picks = true, picks[1:]
				}
				c.row++
			} else if c.row == 0 || reps[n] > c.values.from.maxRep {
				damaged("a repetition level is invalid")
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
		damaged("the pages do not hold the %d rows that the footer counts", c.group.rows)
	}
}

// consumePending takes n entries, whose kept repetition levels have been moved
// to the front.
func (c *cursor) consumePending(dst *column, n int, kept []int32) {
	p := &c.pending
	cast(dst.reps.extend(len(kept)), p.reps[:len(kept)])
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
		if c.entries == c.pages.chunk.Meta.Values {
			return false
		}
		if c.nextDataHeader(); c.pages.values() > 0 {
			c.loadPage()
		}
	}
	n := min(c.left, stepRows)
	p.memory = resize(p.memory[:0], 8*n)
	p.defs, p.reps = view[int32](p.memory)[:n], view[int32](p.memory)[n:]
	c.defs.read(p.defs)
	c.reps.read(p.reps)
	c.left -= n
	return true
}
