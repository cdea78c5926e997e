package fileformat

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// blockPartitions is how many neighbouring partitions share one set of bounds,
// so that most of a large table is ruled out a block at a time.
const blockPartitions = 64

// keptPartitions remembers what one set of filters keeps.
type keptPartitions struct {
	mu    sync.Mutex
	known bool
	files []plannedFile

	chooseOnce sync.Once
	buckets    bucketChoice
	// successor listed the splits, if a newer snapshot had to.
	successor atomic.Pointer[scan]
}

// plannedFile is a file that may hold a matching row.
type plannedFile struct {
	*storage.Entry
	partition *partition
	pending   []pushdown.Expr
}

func boundsOfBlock(block []partition) []pushdown.Bounds {
	all := make([]pushdown.Bounds, len(block[0].values))
	for key := range all {
		bounds := pushdown.Bounds{NoNulls: true, AllNull: true, NoNaN: true}
		for _, p := range block {
			value := &p.values[key]
			if value.Null {
				bounds.NoNulls = false
				continue
			}
			if bounds.AllNull || value.Compare(*bounds.Min) < 0 {
				bounds.Min = value
			}
			if bounds.AllNull || value.Compare(*bounds.Max) > 0 {
				bounds.Max = value
			}
			bounds.AllNull = false
		}
		all[key] = bounds
	}
	return all
}

// keyBounds knows the partition columns and nothing of the others.
func (t *table) keyBounds(of func(key int) pushdown.Bounds) boundsFunc {
	return func(column pushdown.Path) pushdown.Bounds {
		if key := t.keyOf(column); key >= 0 {
			return of(key)
		}
		return pushdown.Bounds{}
	}
}

func (s *scan) buckets() bucketChoice {
	s.kept.chooseOnce.Do(func() { s.kept.buckets = s.chooseBuckets() })
	return s.kept.buckets
}

// files returns those that may hold a matching row, and opens none.
func (s *scan) files(ctx context.Context, evaluate pushdown.Evaluator) ([]plannedFile, error) {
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

func (s *scan) matchSimple() (kept []plannedFile) {
	t := s.table
	if len(s.filters) == 0 {
		kept = make([]plannedFile, 0, len(t.listing.files))
	}
	for b, block := range t.blocks {
		open, possible := fold(s.filters, t.keyBounds(func(key int) pushdown.Bounds { return block[key] }))
		for i := b * blockPartitions; possible && i < min((b+1)*blockPartitions, len(t.partitions)); i++ {
			kept = s.appendFiles(kept, &t.partitions[i], open)
		}
	}
	return kept
}

func (s *scan) appendFiles(kept []plannedFile, p *partition, filters []pushdown.Expr) []plannedFile {
	filters, possible := fold(filters, s.table.keyBounds(func(key int) pushdown.Bounds { return pushdown.BoundsOf(p.values[key]) }))
	for i := 0; possible && i < len(p.files); i++ {
		file := plannedFile{&p.files[i], p, filters}
		// Nothing is known of an entry that cannot be read, so it stays and fails.
		if f := s.on(file); file.Err != nil || f.admit() {
			file.pending = f.pending
			kept = append(kept, file)
		}
	}
	return kept
}

// evaluate asks about each partition, or each file if the filters tell them apart.
func (s *scan) evaluate(ctx context.Context, evaluate pushdown.Evaluator, files []plannedFile) ([]plannedFile, error) {
	if len(s.evaluated) == 0 || len(files) == 0 {
		return files, nil
	}
	if evaluate == nil {
		return nil, pushdown.Errorf(pushdown.Internal, "there is no evaluator for the partition filter %s", s.evaluated[0])
	}
	byFile := reads(s.table.isMetadata, s.evaluated...)
	startsRow := func(i int) bool { return byFile || i == 0 || files[i].partition != files[i-1].partition }
	rows := s.constantRows(files, byFile, startsRow)
	defer rows.Release()
	matches, err := evaluate(ctx, s.evaluated, rows)
	if err != nil {
		return nil, err
	}
	var kept []plannedFile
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

func (s *scan) constantRows(files []plannedFile, withMetadata bool, include func(i int) bool) arrow.RecordBatch {
	fields := make([]arrow.Field, len(s.table.keys))
	for key, name := range s.table.keys {
		fields[key] = s.table.layout.Columns[key].Type.Field(name)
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
		for key, value := range file.partition.values {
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
func partitionsOf(files []plannedFile) int {
	return len(slices.CompactFunc(slices.Clone(files), func(a, b plannedFile) bool { return a.partition == b.partition }))
}
