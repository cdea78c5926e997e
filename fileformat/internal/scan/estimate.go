package scan

import (
	"context"
	"math"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// estimateFiles is the most files whose footers an estimate looks at.
	estimateFiles = 128
	// What a value is taken to fill in a file whose rows were not counted, and
	// how much smaller compression makes text.
	valueBytes  = 8
	compression = 4
)

// Estimate opens no file: it uses cached footers, or else sizes.
func (s *Scan) Estimate(ctx context.Context, options pushdown.PlanOptions) (pushdown.Estimate, error) {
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
	if counted && len(s.filters)+len(s.evaluated)+len(s.keys) == 0 && s.sample == nil {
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

func (s *Scan) estimateFile(file tableformat.File, stored []pushdown.Path, tableRows float64) (rows, bytes float64) {
	f, filter := s.on(file), pushdown.Predicate(pushdown.And, file.Residual...)
	read, ok := s.table.Store.CachedFooter(s.table.Format, file.Object)
	if !ok {
		size := float64(file.Size)
		if s.sample != nil {
			size *= s.sample.Percent / 100
		}
		rows = tableRows * size / float64(max(s.table.Bytes, 1)) * predicate.Selectivity(filter, f.unopenedBounds, noSpread)
		for _, keys := range s.keys {
			rows *= keys.Share(f.unopenedBounds(keys.Column.Path), tableRows)
		}
		if !s.table.HasFooters() {
			return rows, size
		}
		return rows, size * float64(len(stored)) / float64(s.table.Schema().NumFields())
	}
	f.units = read.With(s.table.Layout)
	for i, group := range read.Units() {
		if !f.wants(i) {
			continue
		}
		spreads := func(column pushdown.Path) format.Spread { return read.Spread(i, column) }
		share := predicate.Selectivity(filter, f.boundsIn(i), spreads)
		for _, keys := range s.keys {
			bounds, spread := f.units.Bounds(i, keys.Column.Path, keys.Column.Type), spreads(keys.Column.Path)
			var values predicate.Domain
			values.Add(bounds, spread)
			share *= keys.Share(bounds, values.Size(tableRows)) * predicate.Present(spread)
		}
		rows += float64(group.Rows) * share
		if _, answered := f.summarize(i); !answered {
			bytes += float64(columnBytes(read, i, stored))
		}
	}
	return rows, bytes
}

func noSpread(pushdown.Path) format.Spread { return format.Spread{} }

// rows returns how many the whole table has, or else a guess.
func (t Table) rows() (rows float64, counted bool) {
	if analyzed := t.Analyzed.Load(); analyzed != nil {
		return float64(*analyzed), true
	}
	if len(t.Sample) > 0 {
		rows, _ = t.size()
		return rows, false
	}
	for _, file := range t.Files {
		rows += t.guessRows(file.Object)
	}
	return rows, false
}

func (t Table) guessRows(file storage.Object) float64 {
	if logged := t.Snapshot.Statistics(file.Path); logged != nil && logged.Rows >= 0 {
		return float64(logged.Rows)
	}
	rows := math.Ceil(float64(file.Size) / float64(valueBytes*max(1, t.Schema().NumFields()-len(t.Keys))))
	if format.IsCompressed(file.Path) {
		return rows * compression
	}
	return rows
}

// rowGroups guesses how many the whole table has.
func (t Table) rowGroups() float64 {
	switch {
	case t.Whole != t.Table: // a batch must take the work that its table does
		return Table{Table: t.Whole}.rowGroups()
	case !t.HasFooters():
		return 0
	case len(t.Sample) == 0:
		return float64(len(t.Files))
	}
	_, rowGroups := t.size()
	return rowGroups
}

// size guesses the whole table's rows and row groups from the schema's sample.
func (t Table) size() (rows, rowGroups float64) {
	var bytes float64
	for _, file := range t.Sample {
		rows, rowGroups, bytes = rows+float64(file.Rows), rowGroups+float64(file.Units), bytes+float64(file.Size)
	}
	return rows * (float64(t.Bytes) / bytes), rowGroups * float64(len(t.Files)) / float64(len(t.Sample))
}
