package tableformat

import (
	"iter"
	"slices"

	"flightgate/fileformat/internal/predicate"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// blockPartitions is how many neighbouring partitions share one set of bounds,
// so that most of a large table is ruled out a block at a time.
const blockPartitions = 64

// Index finds the files that may match some filters.
type Index struct {
	// Partitions are in order of their values.
	Partitions []Partition
	// Keys are the partition columns as filters spell them.
	Keys []string

	snapshot Snapshot
	blocks   [][]pushdown.Bounds // of each key, for each block of partitions
}

// Partition is the files that have one value for each key.
type Partition struct {
	Name   string
	Values []pushdown.Value
	Files  []storage.Entry

	positions []int32 // of each file
}

// File is a file that may hold a matching row.
type File struct {
	*storage.Entry
	Partition  *Partition
	Statistics *Statistics // or nil
	// Residual is what remains of the filters once the partition's values are known.
	Residual []pushdown.Expr
	// Position is its place among the files that the index was given.
	Position int
}

// NewIndex arranges some or all of a snapshot's files, given in order of path.
func NewIndex(snapshot Snapshot, files []storage.Entry, by Partitioner, keys []string) (*Index, error) {
	x, known := &Index{Keys: keys, snapshot: snapshot}, map[string]int{}
	positions := make([]int32, len(files))
	for i := range positions {
		positions[i] = int32(i)
	}
	for start, end := 0, 0; start < len(files); start = end { // most partitions are one run of the list
		name := by.Partition(files[start].Path)
		for end = start + 1; end < len(files) && by.Partition(files[end].Path) == name; {
			end++
		}
		if at, ok := known[name]; ok {
			x.Partitions[at].Files = append(x.Partitions[at].Files, files[start:end]...)
			x.Partitions[at].positions = append(x.Partitions[at].positions, positions[start:end]...)
			continue
		}
		values, err := by.Values(files[start].Path)
		if err != nil {
			return nil, err
		}
		known[name] = len(x.Partitions)
		x.Partitions = append(x.Partitions, Partition{Name: name, Values: values, Files: files[start:end:end], positions: positions[start:end:end]})
	}
	slices.SortStableFunc(x.Partitions, func(a, b Partition) int { return slices.CompareFunc(a.Values, b.Values, predicate.NullsLast) })
	for block := range slices.Chunk(x.Partitions, blockPartitions) {
		x.blocks = append(x.blocks, boundsOfBlock(block))
	}
	return x, nil
}

func boundsOfBlock(block []Partition) []pushdown.Bounds {
	all := make([]pushdown.Bounds, len(block[0].Values))
	for key := range all {
		bounds := pushdown.Bounds{NoNulls: true, AllNull: true, NoNaN: true}
		for _, p := range block {
			value := &p.Values[key]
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

// Match yields the files that may hold a row which satisfies all of some simple
// filters, by partition. A long list should be [pushdown.Expr.Sorted].
func (x *Index) Match(filters []pushdown.Expr) iter.Seq[File] {
	return func(yield func(File) bool) {
		for b, block := range x.blocks {
			residual, possible := predicate.Fold(filters, x.keyBounds(func(key int) pushdown.Bounds { return block[key] }))
			for i := b * blockPartitions; possible && i < min((b+1)*blockPartitions, len(x.Partitions)); i++ {
				if !x.matchIn(&x.Partitions[i], residual, yield) {
					return
				}
			}
		}
	}
}

func (x *Index) matchIn(p *Partition, filters []pushdown.Expr, yield func(File) bool) (more bool) {
	residual, possible := predicate.Fold(filters, x.keyBounds(func(key int) pushdown.Bounds { return pushdown.BoundsOf(p.Values[key]) }))
	for i := 0; possible && i < len(p.Files); i++ {
		file := File{&p.Files[i], p, x.snapshot.Statistics(p.Files[i].Path), residual, int(p.positions[i])}
		if (file.Statistics == nil || predicate.MayMatch(residual, file.Statistics.Bounds)) && !yield(file) {
			return false
		}
	}
	return true
}

// keyBounds knows the partition columns and nothing of the others.
func (x *Index) keyBounds(of func(key int) pushdown.Bounds) predicate.Bounds {
	return func(column pushdown.Path) pushdown.Bounds {
		if key := slices.Index(x.Keys, column[0]); key >= 0 {
			return of(key)
		}
		return pushdown.Bounds{}
	}
}
