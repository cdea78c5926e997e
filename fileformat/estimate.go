package fileformat

import (
	"context"
	"math"
	"path"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// estimateFiles is the most files whose footers an estimate looks at.
	estimateFiles = 128
	// The shares of rows that filters are taken to keep when bounds say nothing.
	equalShare = 0.1
	rangeShare = 0.3
	// What a value is taken to fill in a file whose rows were not counted, and
	// how much smaller compression makes text.
	valueBytes  = 8
	compression = 4
)

// Estimate opens no file: it uses cached footers, or else sizes.
func (s *scan) Estimate(ctx context.Context, options pushdown.PlanOptions) (pushdown.Estimate, error) {
	files, err := s.files(ctx, options.Evaluate)
	if err != nil {
		return pushdown.Estimate{}, err
	}
	tableRows, counted := s.table.rows()
	stored := s.storedColumns()
	var rows, bytes, seen, total float64
	for i, file := range files {
		if total += float64(file.Size); i%(len(files)/estimateFiles+1) == 0 {
			fileRows, fileBytes := s.estimateFile(file, stored, tableRows)
			rows, bytes, seen = rows+fileRows, bytes+fileBytes, seen+float64(file.Size)
		}
	}
	scale := total / max(seen, 1)
	estimate := pushdown.Estimate{
		Rows: int64(math.Ceil(rows * scale)), Bytes: int64(bytes * scale), TableRows: int64(math.Round(tableRows)), Counted: counted,
	}
	if counted && len(s.filters)+len(s.evaluated) == 0 && s.sample == nil {
		estimate.Rows = estimate.TableRows
	}
	if s.aggregate != nil {
		estimate.Rows = min(estimate.Rows, int64(len(files)))
	}
	if s.limit > 0 && estimate.Rows > s.limit {
		estimate.Rows, estimate.Bytes = s.limit, int64(bytes*scale*float64(s.limit)/float64(estimate.Rows))
	}
	return estimate, nil
}

func (s *scan) estimateFile(file plannedFile, stored []pushdown.Path, tableRows float64) (rows, bytes float64) {
	f, filter := s.on(file), pushdown.Predicate(pushdown.And, file.pending...)
	read, ok := s.source.footers.get(versionOf(file.Object))
	if !ok || s.table.isText() {
		size := float64(file.Size)
		if s.sample != nil {
			size *= s.sample.Percent / 100
		}
		rows = tableRows * size / float64(max(s.table.bytes, 1)) * selectivity(filter, f.unopenedBounds)
		if s.table.isText() {
			return rows, size
		}
		return rows, size * float64(len(stored)) / float64(s.table.schema.NumFields())
	}
	f.footer = s.table.view(read)
	for i, group := range read.groups {
		if !f.wants(i) {
			continue
		}
		rows += float64(group.Rows) * selectivity(filter, f.boundsIn(i))
		if _, answered := f.summarize(i); !answered {
			bytes += float64(columnBytes(read, i, stored))
		}
	}
	return rows, bytes
}

// rows returns how many the whole table has, or else a guess.
func (t *table) rows() (rows float64, counted bool) {
	if analyzed := t.analyzed.Load(); analyzed != nil {
		return float64(*analyzed), true
	}
	if t.logged == nil && !t.isText() && len(t.sample) > 0 {
		rows, _ = t.size()
		return rows, false
	}
	for _, file := range t.listing.files {
		rows += t.guessRows(file.Object)
	}
	return rows, false
}

func (t *table) guessRows(file storage.Object) float64 {
	if logged := t.logged[file.Path]; logged != nil && logged.rows >= 0 {
		return float64(logged.rows)
	}
	rows := math.Ceil(float64(file.Size) / float64(valueBytes*max(1, t.schema.NumFields()-len(t.keys))))
	if ending := path.Ext(file.Path); ending == ".gz" || ending == ".zst" {
		return rows * compression
	}
	return rows
}

// rowGroups guesses how many the whole table has.
func (t *table) rowGroups() float64 {
	switch {
	case t.whole != nil: // a batch must take the work that its table does
		return t.whole.rowGroups()
	case t.isText():
		return 0
	case len(t.sample) == 0:
		return float64(len(t.listing.files))
	}
	_, rowGroups := t.size()
	return rowGroups
}

// selectivity guesses the share of rows that a simple filter keeps, taking
// values to be spread evenly and columns to be independent.
func selectivity(e pushdown.Expr, bounds func(pushdown.Path) pushdown.Bounds) float64 {
	switch {
	case e.MustMatch(bounds):
		return 1
	case !e.MayMatch(bounds):
		return 0
	case e.Op == pushdown.And:
		return conjunction(e.Args, bounds)
	case e.Op == pushdown.Or:
		none := 1.0
		for _, arg := range e.Args {
			none *= 1 - selectivity(arg, bounds)
		}
		return 1 - none
	}
	return comparison(e, bounds(e.Args[0].Path))
}

func conjunction(terms []pushdown.Expr, bounds func(pushdown.Path) pushdown.Bounds) float64 {
	share := 1.0
	ranges := map[string]float64{} // the two ends of a range are not independent
	for _, term := range terms {
		own := selectivity(term, bounds)
		switch term.Op {
		case pushdown.Less, pushdown.LessEqual, pushdown.Greater, pushdown.GreaterEqual:
			column := term.Args[0].Path.String()
			if other, ok := ranges[column]; ok && other+own > 1 {
				own = (other + own - 1) / other
			} else {
				ranges[column] = own
			}
		}
		share *= own
	}
	return share
}

func comparison(e pushdown.Expr, bounds pushdown.Bounds) float64 {
	low, high := position(bounds.Min), position(bounds.Max)
	width, one := high-low, equalShare
	known := width > 0 && !math.IsInf(width, 0)
	if kind := e.Args[0].Type.Kind; known && (kind.IsInteger() || kind == pushdown.Date) {
		one = 1 / (width + 1)
	}
	listed := min(1, one*float64(len(e.Args)-1))
	switch e.Op {
	case pushdown.Equal, pushdown.In:
		return listed
	case pushdown.NotEqual, pushdown.NotIn:
		return max(equalShare, 1-listed)
	case pushdown.IsNull, pushdown.Prefix:
		return equalShare
	case pushdown.IsNotNull:
		return 1 - equalShare
	}
	share := (position(&e.Args[1].Value) - low) / width
	if !known || math.IsNaN(share) {
		return rangeShare
	}
	if e.Op == pushdown.Greater || e.Op == pushdown.GreaterEqual {
		share = 1 - share
	}
	return min(1, max(share, 0.001))
}

// position places a value on a line, or is NaN.
func position(v *pushdown.Value) float64 {
	switch {
	case v == nil || v.Type.Kind.IsBytes():
		return math.NaN()
	case v.Type.Kind.IsFloat():
		return v.Float()
	}
	return v.Wide().ToFloat64(0)
}
