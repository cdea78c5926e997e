package follow

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/internal/scan"
	"flightgate/fileformat/internal/table"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// sampleRows is how many rows stand for a file, out of its first headRows at least.
	// So many find a rewrite that keeps a tenth of one file's rows, 24 times in 25.
	sampleRows, headRows = 64, 1 << 16
	// sampleReaders bounds the files that one stream decodes at once.
	sampleReaders = 4
	// One listing samples files that nobody reads for about sampleBudget bytes, where
	// each counts for at least leastSampleCost.
	sampleBudget, leastSampleCost = 64 << 20, 256 << 10
)

// sampledFile is what a reading of a file's rows found.
type sampledFile struct {
	fingerprint
	path     string
	modified time.Time
	// whole says that all rows were looked at. found are those among other files' samples.
	whole bool
	found []uint64
	// narrowed samples the rows without the columns that a rewrite may have added.
	narrowed sample
	// columns are those that hold any value, in order of name.
	columns []string
}

// sample is the least hashes of a file's rows in order, and so a random choice of them.
type sample []uint64

func (s *sample) add(hash uint64) {
	if hash == 0 || len(*s) == sampleRows && hash >= (*s)[sampleRows-1] {
		return
	}
	if at, found := slices.BinarySearch(*s, hash); !found {
		*s = slices.Insert((*s)[:min(len(*s), sampleRows-1)], at, hash)
	}
}

// affordable returns the newest files, up to one listing's budget.
func affordable(files []storage.Entry) []storage.Entry {
	slices.SortFunc(files, func(a, b storage.Entry) int { return b.Modified.Compare(a.Modified) })
	var cost int64
	for i, file := range files {
		if cost += max(file.Size, leastSampleCost); cost >= sampleBudget {
			return files[:i+1]
		}
	}
	return files
}

// sampleHeads returns the fingerprints of those files that can be read now. The others
// are tried again, and their faults are for a batch to report.
func (s *stream) sampleHeads(ctx context.Context, files []storage.Entry) (next change) {
	read, _ := s.sample(ctx, files, false)
	for _, file := range read {
		if file != nil {
			next.fingerprints = append(next.fingerprints, file.fingerprint)
			next.schemas = append(next.schemas, file.columns)
		}
	}
	return next
}

// sample gives nil for a file that is no longer the listed version.
func (s *stream) sample(ctx context.Context, files []storage.Entry, whole bool) ([]*sampledFile, error) {
	if len(files) == 0 {
		return nil, nil
	}
	version, err := s.tableFor(ctx, files)
	if err != nil {
		return nil, err
	}
	return parallel.Map(ctx, sampleReaders, files, func(file storage.Entry) (*sampledFile, error) {
		if known, ok := s.sampled.Get(file.Key()); ok && (known.whole || !whole) {
			return known, nil
		}
		read := &sampledFile{fingerprint: fingerprint{Key: keyOf(file.Path), Changed: file.Changed, Sampled: true}, path: file.Path, modified: file.Modified, whole: whole}
		switch err := s.readRows(ctx, version, file, read); {
		case err == nil:
		case ctx.Err() != nil, pushdown.CodeOf(err) == pushdown.Unavailable:
			return nil, err
		case s.store.HasMoved(ctx, file.Object):
			return nil, nil //nolint:nilnil // the next listing has it as it is
		default: // damage, which its batch reports
			read.Rows = -1
		}
		s.sampled.Put(file.Key(), read, int64(8*(len(read.found)+2*sampleRows)))
		return read, nil
	})
}

var errEnough = errors.New("the head has been read")

func (s *stream) readRows(ctx context.Context, version *table.Table, file storage.Entry, read *sampledFile) error {
	only, err := version.Only([]storage.Entry{file})
	if err != nil {
		return err
	}
	found := map[uint64]bool{}
	search := func(hash uint64, own *sample) {
		if _, known := s.owners[hash]; known && !found[hash] {
			found[hash], read.found = true, append(read.found, hash)
		}
		own.add(hash)
	}
	err = pushdown.ReadScan(ctx, scan.Table{Table: only}.Scan(), pushdown.ReadOptions{}, func(batch arrow.RecordBatch) error {
		if !read.whole && read.Rows >= headRows {
			return errEnough
		}
		columns := hashColumns(batch)
		for _, hash := range hashRows(int(batch.NumRows()), columns, nil) {
			search(hash, &read.Sample)
		}
		read.Sum += sumRows(int(batch.NumRows()), columns)
		for _, omitted := range omissions(columns, s.schemas) {
			for _, hash := range hashRows(int(batch.NumRows()), columns, omitted) {
				search(hash, &read.narrowed)
			}
		}
		for _, column := range columns {
			if at, known := slices.BinarySearch(read.columns, column.name); !known {
				read.columns = slices.Insert(read.columns, at, column.name)
			}
		}
		read.Rows += batch.NumRows()
		return nil
	})
	if errors.Is(err, errEnough) {
		read.Rows, err = -1, nil
	}
	return err
}
