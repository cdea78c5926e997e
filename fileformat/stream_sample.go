package fileformat

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// sampleRows is how many rows stand for a file, out of its first headRows at least.
	sampleRows, headRows = 8, 1 << 16
	// sampleReaders bounds the files that one stream decodes at once.
	sampleReaders = 4
	// One listing samples files that nobody reads for about sampleBudget bytes, where
	// each counts for at least leastSampleCost.
	sampleBudget, leastSampleCost = 64 << 20, 256 << 10
)

// sampledFile is what a reading of a file's rows found.
type sampledFile struct {
	trace
	path     string
	modified time.Time
	// whole says that all rows were looked at. found are those among other files' samples.
	whole bool
	found []uint64
}

// add keeps the least hashes, which are spread over the rows at random.
func (f *sampledFile) add(hash uint64) {
	if last := f.Sample[sampleRows-1]; hash == 0 || last != 0 && hash >= last {
		return
	}
	for i, kept := range f.Sample {
		if kept == hash {
			return
		} else if kept == 0 || hash < kept {
			f.Sample[i], hash = hash, kept
		}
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

// sampleHeads returns the traces of those files that can be read now. The others
// are tried again, and their faults are for a batch to report.
func (s *stream) sampleHeads(ctx context.Context, files []storage.Entry) (traces []trace) {
	read, _ := s.sample(ctx, files, false)
	for _, file := range read {
		if file != nil {
			traces = append(traces, file.trace)
		}
	}
	return traces
}

// sample gives nil for a file that is no longer the listed version.
func (s *stream) sample(ctx context.Context, files []storage.Entry, whole bool) ([]*sampledFile, error) {
	if len(files) == 0 {
		return nil, nil
	}
	snapshot, err := s.snapshotFor(ctx, files)
	if err != nil {
		return nil, err
	}
	readers := make(chan struct{}, sampleReaders)
	return inParallel(ctx, files, func(file storage.Entry) (*sampledFile, error) {
		if known, ok := s.sampled.get(versionOf(file.Object)); ok && (known.whole || !whole) {
			return known, nil
		}
		readers <- struct{}{}
		defer func() { <-readers }()
		read := &sampledFile{trace: trace{Key: keyOf(file.Path), Changed: file.Changed, Sampled: true}, path: file.Path, modified: file.Modified, whole: whole}
		switch err := s.readRows(ctx, snapshot, file, read); {
		case err == nil:
		case ctx.Err() != nil, pushdown.CodeOf(err) == pushdown.Unavailable:
			return nil, err
		case s.source.hasMoved(ctx, file.Object):
			return nil, nil //nolint:nilnil // the next listing has it as it is
		default: // damage, which its batch reports
			read.Rows = -1
		}
		s.sampled.put(versionOf(file.Object), read, int64(8*len(read.found)))
		return read, nil
	})
}

var errEnough = errors.New("the head has been read")

func (s *stream) readRows(ctx context.Context, snapshot *table, file storage.Entry, read *sampledFile) error {
	only, err := snapshot.only([]storage.Entry{file})
	if err != nil {
		return err
	}
	found := map[uint64]bool{}
	err = eachBatch(ctx, only.Scan(), func(batch arrow.RecordBatch) error {
		if !read.whole && read.Rows >= headRows {
			return errEnough
		}
		for _, hash := range hashRows(batch) {
			if _, known := s.owners[hash]; known && !found[hash] {
				found[hash], read.found = true, append(read.found, hash)
			}
			read.add(hash)
			read.Sum += scramble(hash) // or values could change rows unnoticed
		}
		read.Rows += batch.NumRows()
		return nil
	})
	if errors.Is(err, errEnough) {
		read.Rows, err = -1, nil
	}
	return err
}

func eachBatch(ctx context.Context, scan pushdown.Scan, use func(arrow.RecordBatch) error) error {
	for split, err := range scan.Splits(ctx, pushdown.PlanOptions{}) {
		if err != nil {
			return err
		}
		reader, err := scan.Open(ctx, split, pushdown.ReadOptions{Allocator: memory.DefaultAllocator})
		if err != nil {
			return err
		}
		for err == nil {
			var batch arrow.RecordBatch
			if batch, err = reader.Next(); err == nil {
				err = use(batch)
				batch.Release()
			}
		}
		if _ = reader.Close(); !errors.Is(err, io.EOF) { // it has only read
			return err
		}
	}
	return nil
}
