package fileformat

import (
	"context"
	"iter"
	"slices"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// The metrics that only file tables have.
const (
	partitionsTotal pushdown.Metric = "partitions_total"
	partitionsRead  pushdown.Metric = "partitions_read"
	schemaFiles     pushdown.Metric = "schema_files"
)

// footerWindow is how many footers are fetched, and held, at a time.
const footerWindow = 256

// plannedFile is a file of a partition that the filters keep.
type plannedFile struct {
	*storage.Entry
	partition *partition
}

// planner lists one scan's splits.
type planner struct {
	*scan
	options pushdown.PlanOptions
	stored  []pushdown.Path // the columns that are read from files
	// reads holds the row groups to decode, and footers those that a footer answers.
	reads, footers packer
	certain        int64 // rows known to match so far
}

func (s *scan) Splits(ctx context.Context, options pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		data := splitData{Evaluated: len(s.evaluated)}
		p := planner{
			scan: s, options: options, stored: s.storedColumns(),
			reads: packer{maxFiles: splitFiles, data: data}, footers: packer{maxFiles: footerSplitFiles, data: data},
		}
		if err := p.run(ctx, yield); err != nil {
			yield(pushdown.Split{}, err)
		}
	}
}

func (p *planner) run(ctx context.Context, yield func(pushdown.Split, error) bool) error {
	p.countTotals()
	partitions, err := p.partitions(ctx, p.options.Evaluate)
	if err != nil {
		return err
	}
	window := footerWindow
	if p.limit > 0 && !p.filtersFiles() {
		window = 1 // each footer may be the last that is needed
	}
	for files := range slices.Chunk(filesOf(partitions), window) {
		if err := p.addFiles(ctx, files); err != nil {
			return p.table.failed(ctx, err)
		}
		if !p.reads.drain(yield) {
			return nil
		}
		if p.enough() {
			break
		}
	}
	p.reads.flush()
	p.footers.flush()
	_ = p.reads.drain(yield) && p.footers.drain(yield)
	return nil
}

func (p *planner) countTotals() {
	counters := p.options.Counters
	counters.Add(pushdown.FilesTotal, int64(len(p.table.listing.files)))
	counters.Add(partitionsTotal, int64(len(p.table.partitions)))
	counters.Add(schemaFiles, int64(len(p.table.sample)))
	for _, metric := range []pushdown.Metric{
		pushdown.FilesRead, pushdown.RowGroupsTotal, pushdown.RowGroupsRead, pushdown.BytesRead, partitionsRead,
	} {
		counters.Add(metric, 0)
	}
}

func filesOf(partitions []*partition) (files []plannedFile) {
	for _, partition := range partitions {
		for i := range partition.files {
			files = append(files, plannedFile{&partition.files[i], partition})
		}
	}
	return files
}

func (p *planner) enough() bool { return p.limit > 0 && p.certain >= p.limit }

func (p *planner) addFiles(ctx context.Context, files []plannedFile) error {
	footers, err := inParallel(ctx, files, func(file plannedFile) (*footer, error) { return p.footerOf(ctx, file) })
	if err != nil {
		return err
	}
	for i, file := range files {
		if footers[i] == nil {
			p.addRanges(file)
		} else if !p.enough() {
			p.addRowGroups(file, footers[i])
		}
	}
	return nil
}

// footerOf returns nil for a file that is better left unopened for now.
func (p *planner) footerOf(ctx context.Context, file plannedFile) (*footer, error) {
	if file.Err != nil {
		return nil, file.Err
	}
	if !p.options.FiltersLater {
		return p.fittingFooter(ctx, file.Object, p.options.Counters)
	}
	if known, ok := p.source.footers.get(versionOf(file.Object)); ok && p.table.checkFit(file.Path, known) == nil {
		return known, nil
	}
	return nil, nil
}

func (s *scan) fittingFooter(ctx context.Context, object storage.Object, counters *pushdown.Counters) (*footer, error) {
	read, err := s.source.footer(ctx, object, counters)
	if err != nil {
		return nil, err
	}
	return read, s.table.checkFit(object.Path, read)
}

func (s *scan) countFile(counters *pushdown.Counters, path string) {
	if counters != nil {
		counters.AddOnce(pushdown.FilesRead, path)
		counters.AddOnce(partitionsRead, s.table.layout.Partition(path))
	}
}

func (p *planner) addRanges(file plannedFile) {
	for from := int64(0); from == 0 || from < file.Size; from += splitBytes {
		next := piece{part: partOf(file.Object), stored: min(splitBytes, file.Size-from)}
		next.From, next.bytes = from, next.stored
		if from+splitBytes < file.Size {
			next.To = from + splitBytes
		}
		p.reads.add(file.partition.name, next)
	}
}

func (p *planner) addRowGroups(file plannedFile, read *footer) {
	pending, _ := p.remaining(file.partition.values)
	f := fileScan{p.scan, file.Path, read, file.partition.values, pending}
	if !p.options.FiltersLater { // later filters may yet rule the file out
		p.countFile(p.options.Counters, file.Path)
	}
	p.options.Counters.Add(pushdown.RowGroupsTotal, int64(len(read.groups)))
	for i, group := range read.groups {
		if p.enough() || !f.wants(i) {
			continue
		}
		next := piece{part: partOf(file.Object), rows: group.Rows}
		next.Groups = []int{i}
		if _, ok := f.summarize(i); ok {
			next.rows = 1
			p.footers.add(footersGroup, next)
			continue
		}
		next.stored, next.bytes = group.Bytes, columnBytes(read, i, p.stored)
		p.reads.add(file.partition.name, next)
		if p.limit > 0 && f.wantsAll(i) {
			p.certain += group.Rows
		}
	}
}

// storedColumns returns the columns that the scan reads from files.
func (s *scan) storedColumns() []pushdown.Path {
	used := pushdown.Expr{Args: slices.Clone(s.filters)}
	for _, path := range s.outputs() {
		used.Args = append(used.Args, pushdown.ColumnExpr(pushdown.Type{}, path...))
	}
	return slices.DeleteFunc(used.Columns(), func(path pushdown.Path) bool { return s.table.keyOf(path) >= 0 })
}

func columnBytes(read *footer, group int, columns []pushdown.Path) (bytes int64) {
	for _, column := range columns {
		bytes += read.ColumnBytes(group, column)
	}
	return bytes
}
