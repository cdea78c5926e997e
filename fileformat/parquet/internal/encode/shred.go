package encode

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// column holds a leaf's levels, a byte each, and its non-NULL values.
type column struct{ defs, reps, values []byte }

// buffer is the streams of a [format.Rows]: the three of each leaf's column in turn.
type buffer [][]byte

const streamsPerLeaf = 3

func (b buffer) column(l *leaf) column {
	own := b[streamsPerLeaf*l.index:]
	return column{own[0], own[1], own[2]}
}

func (b buffer) setColumn(l *leaf, c column) {
	own := b[streamsPerLeaf*l.index:]
	own[0], own[1], own[2] = c.defs, c.reps, c.values
}

// absent is the row of an entry whose value, or one around it, is NULL or empty.
const absent = -1

// entries are places in a column, each with its levels so far.
type entries struct {
	rows       []int32
	defs, reps []byte
}

func (e *entries) add(row int32, def, rep byte) {
	e.rows, e.defs, e.reps = append(e.rows, row), append(e.defs, def), append(e.reps, rep)
}

// appendRows adds some rows of a column, which is nil if they are all NULL.
func (b buffer) appendRows(n *node, from arrow.Array, rows []int32) {
	if from != nil && n.leaf != nil && from.NullN() == 0 {
		c := b.column(n.leaf)
		var defs []byte
		c.defs, defs = extend[byte](c.defs, len(rows))
		vector.Fill(defs, n.def)
		c.values = n.leaf.gather(n.leaf, c.values, from, rows)
		b.setColumn(n.leaf, c)
		return
	}
	zeros := make([]byte, len(rows))
	if from == nil {
		rows = slices.Repeat([]int32{absent}, len(rows))
	}
	b.shred(n, from, entries{rows, zeros, zeros})
}

// shred takes a nested value apart into the levels and values of its leaves.
func (b buffer) shred(n *node, from arrow.Array, outer entries) {
	e := n.define(from, outer)
	if n.leaf != nil {
		b.appendLeaf(n.leaf, from, e)
		return
	}
	switch from := from.(type) {
	case array.ListLike:
		b.shred(n.children[0], from.ListValues(), n.items(from, e))
	case *array.Struct:
		for i, child := range n.children {
			b.shred(child, from.Field(i), e)
		}
	default:
		for _, child := range n.children {
			b.shred(child, nil, e)
		}
	}
}

// define raises the level of the entries where n is not NULL.
func (n *node) define(from arrow.Array, outer entries) entries {
	e := entries{slices.Clone(outer.rows), slices.Clone(outer.defs), outer.reps}
	for i, row := range e.rows {
		switch {
		case row == absent:
		case from.IsValid(int(row)):
			e.defs[i] = n.def
		case n.required:
			fail(pushdown.InvalidArgument, "column %q has a map with a NULL key", n.name)
		default:
			e.rows[i] = absent
		}
	}
	return e
}

// items gives each item of a list an entry, and keeps one for a list with none.
func (n *node) items(from array.ListLike, lists entries) (e entries) {
	for i, row := range lists.rows {
		var start, end int64
		if row != absent {
			start, end = from.ValueOffsets(int(row))
		}
		rep := lists.reps[i]
		if start >= end {
			e.add(absent, lists.defs[i], rep)
		}
		for item := start; item < end; item++ {
			e.add(int32(item), n.def+1, rep)
			rep = n.rep
		}
	}
	return e
}

func (b buffer) appendLeaf(l *leaf, from arrow.Array, e entries) {
	c := b.column(l)
	c.defs = append(c.defs, e.defs...)
	if l.maxRep > 0 {
		c.reps = append(c.reps, e.reps...)
	}
	if rows := slices.DeleteFunc(e.rows, func(row int32) bool { return row == absent }); len(rows) > 0 {
		c.values = l.gather(l, c.values, from, rows)
	}
	b.setColumn(l, c)
}
