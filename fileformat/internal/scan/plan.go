package scan

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

// The metrics that only file tables have.
const (
	partitionsTotal pushdown.Metric = "partitions_total"
	partitionsRead  pushdown.Metric = "partitions_read"
	schemaFiles     pushdown.Metric = "schema_files"
	filesSkipped    pushdown.Metric = "files_skipped"
)

// footerWindow is how many footers are fetched, and held, at a time.
const footerWindow = 256

// planner lists one scan's splits.
type planner struct {
	*Scan
	options   pushdown.PlanOptions
	stored    []pushdown.Path // the columns that are read from files
	reads     packer
	counted   *tableformat.Partition // the last in the metrics
	answers   [][]pushdown.Value     // partial rows that footers gave
	certain   int64                  // rows known to match so far
	consulted int64                  // the bytes of the footers that only the index needed
	index     *table.Statistics      // nil unless statistics can spare the scan any reading
}

// Splits implements [pushdown.Scan].
func (s *Scan) Splits(ctx context.Context, options pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		s, err := s.checked(ctx, options.Evaluate)
		if err == nil {
			err = s.table.Join(ctx, options.Snapshot)
		}
		if err != nil {
			yield(pushdown.Split{}, err)
			return
		}
		p := planner{Scan: s, options: options, stored: s.storedColumns()}
		p.reads.data.Evaluated, p.reads.withTimes = len(s.evaluated), s.usesModified()
		if err := p.run(ctx, yield); err != nil {
			yield(pushdown.Split{}, err)
		}
	}
}

func (p *planner) run(ctx context.Context, yield func(pushdown.Split, error) bool) error {
	p.countTotals()
	files, err := p.files(ctx, p.options.Evaluate)
	if err != nil {
		return err
	}
	p.index = p.openIndex()
	if threads := int64(p.options.Threads); threads > 1 {
		for _, file := range files {
			p.reads.share += file.Size
		}
		p.reads.share /= threads * splitsPerThread
	}
	add, window := p.addFiles, footerWindow
	switch {
	case len(p.order) > 0 && !p.options.FiltersLater:
		add, window = p.addFirst, max(1, len(files))
	case p.limit > 0 && !p.filtersFiles():
		window = 1 // each footer may be the last that is needed
	}
	for files := range slices.Chunk(files, window) {
		if err := add(ctx, files); err != nil {
			return p.table.Failed(ctx, err)
		}
		if len(p.order) == 0 && !p.reads.drain(yield) {
			return nil
		}
		if p.enough() {
			break
		}
	}
	if p.reads.flush(); len(p.order) > 0 {
		p.reads.ready = p.asOne(p.reads.ready)
	}
	p.reads.addAnswers(p.answers, p.answersAreFinal())
	p.reads.drain(yield)
	return nil
}

// answersAreFinal reports whether footers gave all of the aggregate, with each
// group once. Equal neighbours are merged, so keys in order are distinct.
func (p *planner) answersAreFinal() bool {
	if len(p.answers) == 0 || len(p.answers) > splitAnswers || p.reads.last.Entry != nil {
		return false
	}
	keys := len(p.aggregate.Keys)
	return slices.IsSortedFunc(p.answers, func(a, b []pushdown.Value) int { return slices.CompareFunc(a[:keys], b[:keys], predicate.NullsLast) })
}

func (p *planner) countTotals() {
	counters := p.options.Counters
	counters.Add(pushdown.FilesTotal, int64(len(p.table.Files)))
	counters.Add(partitionsTotal, int64(len(p.table.Partitions)))
	counters.Add(schemaFiles, int64(len(p.table.Sample)))
	if skipped := len(p.table.Skipped); skipped > 0 {
		counters.Add(filesSkipped, int64(skipped))
	}
	metrics := []pushdown.Metric{pushdown.FilesRead, pushdown.BytesRead, partitionsRead}
	if p.table.HasFooters() {
		metrics = append(metrics, pushdown.RowGroupsTotal, pushdown.RowGroupsRead)
	}
	for _, metric := range metrics {
		counters.Add(metric, 0)
	}
}

func (p *planner) enough() bool { return p.limit > 0 && p.certain >= p.limit }

func (p *planner) addFiles(ctx context.Context, files []tableformat.File) error {
	settled, answers, others := p.askIndex(files)
	footers, err := p.footersOf(ctx, others)
	for i := 0; err == nil && i < len(files) && !p.enough(); i++ {
		file := files[i]
		if settled != nil && settled[i].units >= 0 {
			p.countFile(file, settled[i].units)
			for _, row := range answers[settled[i].from:settled[i].to] {
				p.answers = appendPartial(p.answers, row, p.aggregate)
			}
			continue
		}
		switch {
		case !p.table.HasFooters():
			p.reads.add(piece{file: file, stored: file.Size, bytes: file.Size, rows: int64(p.table.guessRows(file.Object))})
		case footers[0].Footer == nil:
			p.addRanges(file)
		default:
			p.addRowGroups(file, footers[0].Footer)
		}
		footers = footers[1:]
	}
	return err
}

// footersOf gives none for a file that has none, or is better left unopened.
func (p *planner) footersOf(ctx context.Context, files []tableformat.File) ([]filestore.Footer, error) {
	if len(files) == 0 {
		return nil, ctx.Err()
	}
	footers := make([]filestore.Footer, len(files))
	var missing []int
	for i, file := range files {
		if err := cmp.Or(file.Err, p.table.Unfinished[file.Path]); err != nil {
			return nil, err
		}
		var cached bool
		if footers[i], cached = p.table.CachedFooter(file.Object); !cached && !p.options.FiltersLater && p.table.HasFooters() {
			missing = append(missing, i)
		}
	}
	err := parallel.Each(ctx, p.table.Store.Workers(), len(missing), func(n int) (err error) {
		footers[missing[n]], err = p.footerOf(ctx, files[missing[n]].Object, p.options.Counters)
		return err
	})
	p.index.Keep(files, footers)
	return footers, err
}

func (p *planner) addRanges(file tableformat.File) {
	for from := int64(0); from == 0 || from < file.Size; from += splitBytes {
		next := piece{file: file, from: from, stored: min(splitBytes, file.Size-from)}
		next.bytes = next.stored
		if from+splitBytes < file.Size {
			next.to = from + splitBytes
		}
		p.reads.add(next)
	}
}

// open counts a file whose statistics serve the plan.
func (p *planner) open(file tableformat.File, units format.Statistics) fileScan {
	f := p.on(file)
	f.units = units
	p.countFile(file, len(units.Units()))
	return f
}

func (p *planner) countFile(file tableformat.File, units int) {
	if p.options.Counters == nil {
		return
	}
	if !p.options.FiltersLater { // later filters may yet rule the file out
		p.on(file).count(p.options.Counters, file.Partition != p.counted)
		p.counted = file.Partition
	}
	p.options.Counters.Add(pushdown.RowGroupsTotal, int64(units))
}

func (p *planner) pieceOf(file tableformat.File, read format.Footer, group int) piece {
	return piece{
		file: file, groups: []int{group},
		rows: read.Units()[group].Rows, stored: read.Units()[group].Bytes, bytes: columnBytes(read, group, p.stored),
	}
}

func (p *planner) addRowGroups(file tableformat.File, read format.Footer) {
	f, isRead := p.open(file, read), false
	for i, group := range read.Units() {
		if p.enough() || !f.wants(i) {
			continue
		}
		if row, ok := f.summarize(i); ok {
			p.answers = appendPartial(p.answers, row, p.aggregate)
			continue
		}
		p.reads.add(p.pieceOf(file, read, i))
		if isRead = true; p.limit > 0 && f.wantsAll(i) {
			p.certain += group.Rows
		}
	}
	if !isRead {
		p.release(file, read)
	}
}

// used returns the columns that the scan gives or filters by.
func (s *Scan) used() []pushdown.Path {
	used := pushdown.Expr{Args: slices.Clone(s.filters)}
	for _, path := range s.outputs() {
		used.Args = append(used.Args, pushdown.ColumnExpr(pushdown.Type{}, path...))
	}
	return used.Columns()
}

// storedColumns returns the columns that the scan reads from files.
func (s *Scan) storedColumns() []pushdown.Path {
	return slices.DeleteFunc(s.used(), func(path pushdown.Path) bool { return !s.table.isStored(path) })
}

func (s *Scan) usesModified() bool {
	is := func(path pushdown.Path) bool {
		return s.table.isMetadata(path) && (len(path) == 1 || path[1] == modifiedName)
	}
	return predicate.Reads(is, s.filters...) || slices.ContainsFunc(s.outputs(), is)
}

func columnBytes(read format.Footer, group int, columns []pushdown.Path) (bytes int64) {
	for _, column := range columns {
		bytes += read.ColumnBytes(group, column)
	}
	return bytes
}
