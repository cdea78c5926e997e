package scan

import (
	"context"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

// keptFiles remembers what one set of filters keeps.
type keptFiles struct {
	mu    sync.Mutex
	known bool
	files []tableformat.File

	chooseOnce sync.Once
	buckets    bucketChoice
	// successor listed the splits, if a newer version of the table had to.
	successor atomic.Pointer[Scan]
}

func (s *Scan) buckets() bucketChoice {
	s.kept.chooseOnce.Do(func() { s.kept.buckets = s.chooseBuckets() })
	return s.kept.buckets
}

// files returns those that may hold a matching row, and opens none.
func (s *Scan) files(ctx context.Context, evaluate pushdown.Evaluator) ([]tableformat.File, error) {
	s.kept.mu.Lock()
	defer s.kept.mu.Unlock()
	if !s.kept.known {
		kept, err := s.evaluate(ctx, evaluate, s.matchSimple())
		if err != nil {
			return nil, err
		}
		s.kept.files, s.kept.known = kept, true
	}
	return s.kept.files, nil
}

func (s *Scan) matchSimple() (kept []tableformat.File) {
	if !predicate.Reads(s.table.isConstant, s.filters...) && s.table.Log == nil { // so that all are likely to stay
		kept = make([]tableformat.File, 0, len(s.table.Files))
	}
	for file := range s.table.Match(s.filters) {
		// Nothing is known of an entry that cannot be read, so it stays and fails.
		if f := s.on(file); file.Err != nil || f.admit() {
			file.Residual = f.residual
			kept = append(kept, file)
		}
	}
	return kept
}

// evaluate asks about each partition, or each file if the filters tell them apart.
func (s *Scan) evaluate(ctx context.Context, evaluate pushdown.Evaluator, files []tableformat.File) ([]tableformat.File, error) {
	if len(s.evaluated) == 0 || len(files) == 0 {
		return files, nil
	}
	if evaluate == nil {
		return nil, pushdown.Errorf(pushdown.Internal, "there is no evaluator for the partition filter %s", s.evaluated[0])
	}
	byFile := predicate.Reads(s.table.isMetadata, s.evaluated...)
	startsRow := func(i int) bool { return byFile || i == 0 || files[i].Partition != files[i-1].Partition }
	rows := s.constantRows(files, byFile, startsRow)
	defer rows.Release()
	matches, err := evaluate(ctx, s.evaluated, rows)
	if err != nil {
		return nil, err
	}
	var kept []tableformat.File
	row := -1
	for i, file := range files {
		if startsRow(i) {
			row++
		}
		if matches[row] || byFile && file.Err != nil {
			kept = append(kept, file)
		}
	}
	return kept, nil
}

func (s *Scan) constantRows(files []tableformat.File, withMetadata bool, include func(i int) bool) arrow.RecordBatch {
	fields := make([]arrow.Field, len(s.table.Keys))
	for key, name := range s.table.Keys {
		fields[key] = s.table.Given.Keys[key].Type.Field(name)
	}
	if withMetadata {
		fields = append(fields, fileFieldsType)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	defer builder.Release()
	for i, file := range files {
		if !include(i) {
			continue
		}
		for key, value := range file.Partition.Values {
			value.AppendTo(builder.Field(key))
		}
		if withMetadata {
			metadata := builder.Field(len(fields) - 1).(*array.StructBuilder)
			metadata.Append(true)
			for f, field := range fileFields {
				field.value(file.Object).AppendTo(metadata.FieldBuilder(f))
			}
		}
	}
	return builder.NewRecordBatch()
}

// partitionsOf counts the partitions that files lie in.
func partitionsOf(files []tableformat.File) int {
	return len(slices.CompactFunc(slices.Clone(files), func(a, b tableformat.File) bool { return a.Partition == b.Partition }))
}

// checked returns the scan, moved to a newer version if a folder that it needs has changed.
func (s *Scan) checked(ctx context.Context, evaluate pushdown.Evaluator) (*Scan, error) {
	if !s.table.Unchecked() {
		return s, nil
	}
	files, err := s.files(ctx, evaluate)
	if err != nil {
		return nil, err
	}
	// Filters on a file's name or bucket also drop files of the partitions that they keep.
	byPartition := s.buckets().wanted == nil && s.filtersOn(s.table.isMetadata) == ""
	now, err := s.table.Recheck(ctx, func() (folders []string, only bool) {
		for _, file := range files {
			folders = append(folders, path.Dir(file.Path))
		}
		return slices.Compact(folders), byPartition
	})
	if err != nil || now == s.table.Table {
		return s, err
	}
	next := *s
	next.table, next.kept = Table{now, s.table.addressed}, &keptFiles{}
	s.kept.successor.Store(&next)
	return &next, nil
}
