package parquet

import (
	"bytes"
	"cmp"
	"slices"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// planFilter gives each column that e tests a source, unless the file lacks it.
func (r *reader) planFilter(e pushdown.Expr) {
	if e.Op == pushdown.And || e.Op == pushdown.Or {
		for _, arg := range e.Args {
			r.planFilter(arg)
		}
		return
	}
	column := e.Args[0]
	if stored := r.find(column.Path); stored != nil && r.filterSources[stored.Leaf] == nil {
		r.filterSources[stored.Leaf] = r.addSource(r.mustConvert(column.Path.String(), stored, column.Type.Field("")))
		r.filterSources[stored.Leaf].keepNarrow()
	}
}

// sourceAt returns the source of a filtered column, or nil if the file lacks it.
func (r *reader) sourceAt(path pushdown.Path) *source {
	if stored := r.find(path); stored != nil {
		return r.filterSources[stored.Leaf]
	}
	return nil
}

func (r *reader) sourceOf(test pushdown.Expr) *source { return r.sourceAt(test.Args[0].Path) }

// simplify drops the parts of e that bounds decide, and merges nested ANDs and
// ORs. An AND with no arguments is true, and such an OR is false.
func simplify(e pushdown.Expr, bounds func(pushdown.Path) pushdown.Bounds) pushdown.Expr {
	if e.Op != pushdown.And && e.Op != pushdown.Or {
		known := bounds(e.Args[0].Path)
		within := func(pushdown.Path) pushdown.Bounds { return known }
		switch {
		case !e.MayMatch(within):
			return pushdown.Predicate(pushdown.Or)
		case e.MustMatch(within):
			return pushdown.Predicate(pushdown.And)
		}
		return e
	}
	simpler := pushdown.Predicate(e.Op)
	for _, arg := range e.Args {
		switch arg = simplify(arg, bounds); {
		case arg.Op == e.Op:
			simpler.Args = append(simpler.Args, arg.Args...)
		case len(arg.Args) == 0:
			return arg
		default:
			simpler.Args = append(simpler.Args, arg)
		}
	}
	if len(simpler.Args) == 1 {
		return simpler.Args[0]
	}
	return simpler
}

func isFalse(e pushdown.Expr) bool { return e.Op == pushdown.Or && len(e.Args) == 0 }

// filter is a simplified expression, ready to run. It either combines children,
// or tests the one column of source.
type filter struct {
	isOr     bool
	children []*filter
	sieve    *sieve // in place of children or a test
	// An AND runs first the children that drop the most rows for the bytes that they decode.
	bytes, tested, dropped int64

	source  *source
	test    test
	ifNull  byte
	answers []byte // for each entry of the chunk's dictionary
}

func (r *reader) compile(e pushdown.Expr) *filter {
	if columns := e.Columns(); len(columns) == 1 {
		s := r.sourceAt(columns[0])
		s.filtered = true
		ifNull := simplify(e, func(pushdown.Path) pushdown.Bounds { return pushdown.Bounds{AllNull: true} })
		size := r.group.chunks[s.From.Index].Meta.UncompressedSize
		return &filter{source: s, test: compileTest(e), ifNull: vector.Bit(!isFalse(ifNull)), bytes: size}
	}
	f := &filter{isOr: e.Op == pushdown.Or}
	for _, part := range groupByColumn(e) {
		child := r.compile(part)
		f.children, f.bytes = append(f.children, child), f.bytes+child.bytes
	}
	return f
}

// groupByColumn joins the arguments of e that test the same single column, so
// that a range costs one pass.
func groupByColumn(e pushdown.Expr) (parts []pushdown.Expr) {
	places := map[string]int{}
	for _, arg := range e.Args {
		columns := arg.Columns()
		if len(columns) != 1 {
			parts = append(parts, arg)
		} else if same, ok := places[columns[0].Key()]; ok {
			parts[same].Args = append(parts[same].Args, arg)
		} else {
			places[columns[0].Key()], parts = len(parts), append(parts, pushdown.Predicate(e.Op, arg))
		}
	}
	for _, at := range places {
		if len(parts[at].Args) == 1 {
			parts[at] = parts[at].Args[0]
		}
	}
	return parts
}

// run sets mask to 1 for the rows of the window that match, and 0 for the rest.
func (f *filter) run(mask []byte, window selection) {
	if f.sieve != nil {
		f.sieve.run(mask, window)
		return
	}
	if f.source == nil {
		if !f.isOr {
			slices.SortStableFunc(f.children, func(a, b *filter) int { return cmp.Compare(a.price(), b.price()) })
		}
		combine(mask, f.isOr, len(f.children), func(i int, mask []byte) {
			child := f.children[i]
			child.run(mask, window)
			child.tested, child.dropped = child.tested+int64(len(mask)), child.dropped+int64(len(mask)-vector.Count(mask))
		})
		return
	}
	values := f.source.decodeWindow(window)
	if d := values.Dictionary; d == nil {
		f.test(mask, values)
	} else {
		if entries := d.Entries(); f.answers == nil {
			f.answers = vector.Borrow(d.Size)
			f.test(f.answers, entries)
		}
		vector.Gather(mask, f.answers, vector.View[int32](values.Data))
	}
	vector.SetNulls(mask, values.Valid, f.ifNull)
}

func (f *filter) price() float64 {
	return float64(f.bytes) * float64(f.tested+2) / float64(f.dropped+1)
}

func (f *filter) release() {
	vector.Drop(&f.answers)
	for _, child := range f.children {
		child.release()
	}
}

// combine joins n masks with AND or OR, and stops once the outcome is settled.
func combine(mask []byte, isOr bool, n int, run func(i int, mask []byte)) {
	run(0, mask)
	other := vector.Borrow(len(mask))
	defer vector.GiveBack(other)
	for i := 1; i < n && bytes.IndexByte(mask, vector.Bit(!isOr)) >= 0; i++ {
		if run(i, other); isOr {
			vector.Or(mask, other)
		} else {
			vector.And(mask, other)
		}
	}
}

func (s *source) decodeWindow(window selection) *vector.Vector {
	if s.window.N == 0 {
		s.cursor.read(&s.window, window)
	}
	return &s.window.Vector
}
