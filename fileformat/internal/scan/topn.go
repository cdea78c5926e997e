package scan

import (
	"cmp"
	"slices"

	"flightgate/fileformat/internal/predicate"
	"flightgate/pushdown"
)

// The stretches of one sort key's order.
const (
	nullFirst = iota
	beforeValues
	atValue
	afterValues
	nullLast
)

// place is a point in the order of one sort key.
type place struct {
	stretch int
	value   *pushdown.Value // atValue
}

// rank is a place for each sort key.
type rank []place

// run says that so many matching rows sort no later than rank.
type run struct {
	rank rank
	rows int64
}

// topN finds what sorts after the first rows of an order. Ties with the last
// of them stay, so the keys may be just the first few of the query's.
type topN struct {
	keys []pushdown.SortKey
	rows int64
	// runs are the earliest seen, in order, and only as many as it takes to have enough rows.
	runs   []run
	proven int64
}

// span returns the earliest and latest that rows within bounds can sort.
func span(key pushdown.SortKey, bounds pushdown.Bounds) (first, last place) {
	low, high := bounds.Min, bounds.Max
	if key.Expr.Type.Kind.IsFloat() && !bounds.NoNaN {
		high = nil
	}
	if key.Descending {
		low, high = high, low
	}
	first, last = place{stretch: beforeValues}, place{stretch: afterValues}
	if low != nil {
		first = place{atValue, new(*low)} // the index uses its bounds again
	}
	if high != nil {
		last = place{atValue, new(*high)}
	}
	null := place{stretch: nullLast}
	if key.NullsFirst {
		null.stretch = nullFirst
	}
	switch {
	case bounds.AllNull:
		return null, null
	case bounds.NoNulls:
		return first, last
	case key.NullsFirst:
		return null, last
	}
	return first, null
}

func (t *topN) span(bounds predicate.Bounds) (first, last rank) {
	first, last = make(rank, len(t.keys)), make(rank, len(t.keys))
	for i, key := range t.keys {
		first[i], last[i] = span(key, bounds(key.Expr.Path))
	}
	return first, last
}

func (t *topN) compare(a, b rank) int {
	for i, key := range t.keys {
		order := cmp.Compare(a[i].stretch, b[i].stretch)
		if order == 0 && a[i].stretch == atValue {
			if order = a[i].value.Compare(*b[i].value); key.Descending {
				order = -order
			}
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// excludes reports whether enough rows are known to sort before a rank.
func (t *topN) excludes(first rank) bool {
	return t.proven >= t.rows && t.compare(first, t.runs[len(t.runs)-1].rank) > 0
}

func (t *topN) add(last rank, rows int64) {
	if rows <= 0 || t.excludes(last) {
		return
	}
	at, _ := slices.BinarySearchFunc(t.runs, last, func(w run, r rank) int { return cmp.Or(t.compare(w.rank, r), -1) })
	t.runs, t.proven = slices.Insert(t.runs, at, run{last, rows}), t.proven+rows
	for n := len(t.runs) - 1; t.proven-t.runs[n].rows >= t.rows; n-- {
		t.runs, t.proven = t.runs[:n], t.proven-t.runs[n].rows
	}
}

// observe learns what it can from a row group, and returns the earliest that
// its rows can sort.
func (t *topN) observe(f fileScan, group int) rank {
	bounds := f.boundsIn(group)
	first, last := t.span(bounds)
	if !f.wantsAll(group) {
		return first
	}
	rows, key := f.units.Units()[group].Rows, t.keys[0]
	leading := func(known pushdown.Bounds, n int64) {
		own := slices.Clone(last)
		_, own[0] = span(key, known)
		t.add(own, n)
		rows -= n
	}
	if f.table.isStored(key.Expr.Path) {
		// Exact statistics also place one row at the group's best value, and
		// tell the values from the NULLs.
		summary := f.units.Exact(group, key.Expr.Path, key.Expr.Type)
		if summary.HasMinMax && !summary.Min.Null {
			best := summary.Min
			if key.Descending {
				best = summary.Max
			}
			leading(pushdown.BoundsOf(best), 1)
			summary.NonNull--
		}
		if summary.HasNonNull {
			values := bounds(key.Expr.Path)
			values.NoNulls = true
			leading(values, max(0, summary.NonNull))
			leading(pushdown.Bounds{AllNull: true}, rows)
		}
	}
	t.add(last, rows)
	return first
}
