package fileformat

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// blockPartitions is how many neighbouring partitions share one set of bounds,
// so that most of a large table is ruled out a block at a time.
const blockPartitions = 64

// keptPartitions remembers the partitions that one set of filters keeps.
type keptPartitions struct {
	mu         sync.Mutex
	known      bool
	partitions []*partition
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

func (t *table) onlyKeys(e pushdown.Expr) bool {
	if e.Op == pushdown.Column {
		return t.keyOf(e.Path) >= 0
	}
	return !slices.ContainsFunc(e.Args, func(arg pushdown.Expr) bool { return !t.onlyKeys(arg) })
}

// keyBounds knows the partition columns and nothing of the others.
func (t *table) keyBounds(of func(key int) pushdown.Bounds) func(pushdown.Path) pushdown.Bounds {
	return func(column pushdown.Path) pushdown.Bounds {
		if key := t.keyOf(column); key >= 0 {
			return of(key)
		}
		return pushdown.Bounds{}
	}
}

func (t *table) valueBounds(values []pushdown.Value) func(pushdown.Path) pushdown.Bounds {
	return t.keyBounds(func(key int) pushdown.Bounds { return pushdown.BoundsOf(values[key]) })
}

// partitions returns those that may hold a matching row.
func (s *scan) partitions(ctx context.Context, evaluate pushdown.Evaluator) ([]*partition, error) {
	s.kept.mu.Lock()
	defer s.kept.mu.Unlock()
	if !s.kept.known {
		kept, err := s.evaluate(ctx, evaluate, s.matchSimple())
		if err != nil {
			return nil, err
		}
		s.kept.partitions, s.kept.known = kept, true
	}
	return s.kept.partitions, nil
}

func (s *scan) matchSimple() (kept []*partition) {
	t, filter := s.table, pushdown.Predicate(pushdown.And, s.filters...)
	for b, block := range t.blocks {
		bounds := t.keyBounds(func(key int) pushdown.Bounds { return block[key] })
		if !filter.MayMatch(bounds) {
			continue
		}
		whole := filter.MustMatch(bounds)
		for i := b * blockPartitions; i < min((b+1)*blockPartitions, len(t.partitions)); i++ {
			if whole || filter.MayMatch(t.valueBounds(t.partitions[i].values)) {
				kept = append(kept, &t.partitions[i])
			}
		}
	}
	return kept
}

func (s *scan) evaluate(ctx context.Context, evaluate pushdown.Evaluator, candidates []*partition) ([]*partition, error) {
	if len(s.evaluated) == 0 || len(candidates) == 0 {
		return candidates, nil
	}
	if evaluate == nil {
		return nil, pushdown.Errorf(pushdown.Internal, "there is no evaluator for the partition filter %s", s.evaluated[0])
	}
	fields := make([]arrow.Field, len(s.table.keys))
	for key, name := range s.table.keys {
		fields[key] = s.table.layout.Columns[key].Type.Field(name)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	defer builder.Release()
	for _, candidate := range candidates {
		for key, value := range candidate.values {
			value.AppendTo(builder.Field(key))
		}
	}
	rows := builder.NewRecordBatch()
	defer rows.Release()
	matches, err := evaluate(ctx, s.evaluated, rows)
	if err != nil {
		return nil, err
	}
	var kept []*partition
	for i, candidate := range candidates {
		if matches[i] {
			kept = append(kept, candidate)
		}
	}
	return kept, nil
}

// remaining folds a partition's values into the filters. What is left reads
// only stored columns; possible is false if no row can match.
func (s *scan) remaining(values []pushdown.Value) (filters []pushdown.Expr, possible bool) {
	bounds, all := s.table.valueBounds(values), pushdown.Predicate(pushdown.And, s.filters...)
	if !all.MayMatch(bounds) {
		return nil, false
	}
	return undecided(s.filters, bounds), true
}

// undecided drops the terms that the bounds settle. In an AND that is itself
// unsettled those are true, and in such an OR they are false.
func undecided(terms []pushdown.Expr, bounds func(pushdown.Path) pushdown.Bounds) (open []pushdown.Expr) {
	for _, term := range terms {
		if term.MustMatch(bounds) || !term.MayMatch(bounds) {
			continue
		}
		if term.Op == pushdown.And || term.Op == pushdown.Or {
			if term.Args = undecided(term.Args, bounds); len(term.Args) == 1 {
				term = term.Args[0]
			}
		}
		open = append(open, term)
	}
	return open
}

// fileScan is a scan of one file whose footer is at hand.
type fileScan struct {
	*scan
	path    string
	footer  *footer
	values  []pushdown.Value
	pending []pushdown.Expr // the filters that the partition leaves open
}

// statistics returns one row group's bounds for the columns of a filter.
func (f fileScan) statistics(group int, filter pushdown.Expr) func(pushdown.Path) pushdown.Bounds {
	return func(column pushdown.Path) pushdown.Bounds {
		as, _ := typeIn(filter, column)
		return f.footer.Bounds(group, column, as)
	}
}

func typeIn(e pushdown.Expr, column pushdown.Path) (pushdown.Type, bool) {
	for _, arg := range e.Args {
		if as, ok := typeIn(arg, column); ok {
			return as, true
		}
	}
	return e.Type, e.Op == pushdown.Column && slices.Equal(e.Path, column)
}

// wants reports whether a row group is in the sample and may hold a match.
func (f fileScan) wants(group int) bool {
	if f.footer.groups[group].Rows == 0 {
		return false
	}
	if f.sample != nil && float64(hashOf(f.path, f.sample.Seed, group)>>11)/(1<<53)*100 >= f.sample.Percent {
		return false
	}
	return !slices.ContainsFunc(f.pending, func(e pushdown.Expr) bool { return !e.MayMatch(f.statistics(group, e)) })
}

// wantsAll reports whether every row of a row group matches.
func (f fileScan) wantsAll(group int) bool {
	return !slices.ContainsFunc(f.pending, func(e pushdown.Expr) bool { return !e.MustMatch(f.statistics(group, e)) })
}

// hashOf is uniform, and the same in every process.
func hashOf(path string, seed int64, index int) uint64 {
	text := binary.AppendVarint(binary.AppendVarint(make([]byte, 0, 128), seed), int64(index))
	sum := sha256.Sum256(append(text, path...))
	return binary.LittleEndian.Uint64(sum[:])
}
