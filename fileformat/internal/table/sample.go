package table

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"unique"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
)

// Sampled is what a table keeps of a footer that went into its schema, so that
// a later listing opens only the files that are new.
type Sampled struct {
	storage.Object
	Schema      *arrow.Schema
	Rows, Units int64

	shape         unique.Handle[string]
	typedByValues bool
	finest        []arrow.Field // see [format.Timed]
	err           error
	settled       bool // when it was read
}

// Shapes returns the first file of each schema in the sample.
func (c *Columns) Shapes() (firsts []Sampled) {
	seen := map[unique.Handle[string]]bool{}
	for _, file := range c.Sample {
		if !seen[file.shape] {
			seen[file.shape], firsts = true, append(firsts, file)
		}
	}
	return firsts
}

// chooseSample picks the files whose footers make the schema: all of them, or
// an even spread, the newest tenth, and any that a scan found to be different.
// The spread goes by a hash of the path, so that it barely moves as files come
// and go.
func chooseSample(files []storage.Entry, most int, wanted map[string]bool) []storage.Entry {
	if len(files) <= most {
		return files
	}
	chosen, newest := make([]bool, len(files)), max(1, most/10)
	chooseLeast(chosen, newest, func(a, b int) int { return cmp.Or(files[b].Modified.Compare(files[a].Modified), b-a) })
	hashes := make([]uint64, len(files))
	for i, file := range files {
		hashes[i] = HashPath(file.Path, 0, 0)
	}
	chooseLeast(chosen, most-newest, func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) })
	var sample []storage.Entry
	for i, file := range files {
		if chosen[i] || wanted[file.Path] {
			sample = append(sample, file)
		}
	}
	return sample
}

// chooseLeast chooses so many more positions, without sorting them all.
func chooseLeast(chosen []bool, count int, compare func(a, b int) int) {
	var least []int
	bar := -1 // the greatest of them when they were last sorted
	trim := func() {
		slices.SortFunc(least, compare)
		least = least[:min(count, len(least))]
	}
	for i := len(chosen) - 1; i >= 0 && count > 0; i-- { // as later names are often newer
		if chosen[i] || bar >= 0 && compare(i, bar) >= 0 {
			continue
		}
		if least = append(least, i); len(least) == 2*count {
			trim()
			bar = least[count-1]
		}
	}
	trim()
	for _, i := range least {
		chosen[i] = true
	}
}

// readSample returns the readable files of the sample. If there is none it
// tries the others, since one good file is enough for a schema.
func (t *Table) readSample(ctx context.Context, sample, all []storage.Entry, earlier []Sampled) ([]Sampled, error) {
	known := make(map[storage.Key]Sampled, len(earlier))
	for _, file := range earlier {
		known[file.Key()] = file
	}
	read := func(file storage.Entry) (Sampled, error) {
		if found, ok := known[file.Key()]; ok && found.settled {
			return found, nil
		}
		return t.sampleFile(ctx, file), nil
	}
	results, err := parallel.Map(ctx, t.Store.Workers(), sample, read)
	if err != nil {
		return nil, err
	}
	firstErr := results[0].err
	results = slices.DeleteFunc(results, func(file Sampled) bool { return file.err != nil })
	for i := 0; len(results) == 0 && len(sample) < len(all) && i < len(all) && ctx.Err() == nil; i++ {
		if file := t.sampleFile(ctx, all[i]); file.err == nil {
			results = append(results, file)
		}
	}
	if len(results) == 0 {
		return nil, firstErr
	}
	firsts := map[unique.Handle[string]]*Sampled{}
	for i, file := range results {
		first := cmp.Or(firsts[file.shape], &results[i])
		firsts[file.shape], results[i].Schema, results[i].finest = first, first.Schema, first.finest
	}
	return results, nil
}

func (t *Table) sampleFile(ctx context.Context, file storage.Entry) Sampled {
	if file.Err != nil {
		return Sampled{err: file.Err}
	}
	settled := file.Settled()
	read, err := t.Store.Footer(ctx, t.Format, file.Object, nil)
	if err != nil {
		return Sampled{err: err}
	}
	var finest []arrow.Field
	if timed, ok := read.Footer.(format.Timed); ok {
		finest = timed.Finest()
	}
	return Sampled{
		Object: file.Object, Schema: read.Schema(), Rows: read.Rows(), Units: int64(len(read.Units())), shape: read.Shape,
		typedByValues: read.TypedByValues(), finest: finest, settled: settled,
	}
}

// HashPath is uniform, and the same in every process.
func HashPath(path string, seed int64, index int) uint64 {
	text := binary.AppendVarint(binary.AppendVarint(make([]byte, 0, 128), seed), int64(index))
	sum := sha256.Sum256(append(text, path...))
	return binary.LittleEndian.Uint64(sum[:])
}
