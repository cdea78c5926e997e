package fileformat

import (
	"cmp"
	"context"
	"slices"
	"unique"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// sampled is what a table keeps of a footer that went into its schema, so that
// a later listing opens only the files that are new.
type sampled struct {
	storage.Object
	shape           unique.Handle[string]
	schema          *arrow.Schema
	rows, rowGroups int64
	err             error
	settled         bool // when it was read
}

// chooseSample picks the files whose footers make the schema: all of them, or
// an even spread, the newest tenth, and any that a scan found to be different.
// The spread goes by a hash of the path, so that it barely moves as files come
// and go.
func chooseSample(files []storage.Entry, most int, wanted map[string]bool) []storage.Entry {
	if len(files) <= most {
		return files
	}
	order, hashes := make([]int, len(files)), make([]uint64, len(files))
	for i, file := range files {
		order[i], hashes[i] = i, hashOf(file.Path, 0, 0)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(files[b].Modified.Compare(files[a].Modified), b-a) })
	slices.SortFunc(order[max(1, most/10):], func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) })
	chosen := make([]bool, len(files))
	for _, i := range order[:most] {
		chosen[i] = true
	}
	var sample []storage.Entry
	for i, file := range files {
		if chosen[i] || wanted[file.Path] {
			sample = append(sample, file)
		}
	}
	return sample
}

// readSample returns the readable files of the sample. If there is none it
// tries the others, since one good file is enough for a schema.
func (s *Source) readSample(ctx context.Context, sample, all []storage.Entry, earlier []sampled) ([]sampled, error) {
	known := make(map[fileVersion]sampled, len(earlier))
	for _, file := range earlier {
		known[versionOf(file.Object)] = file
	}
	read := func(file storage.Entry) (sampled, error) {
		if found, ok := known[versionOf(file.Object)]; ok && found.settled {
			return found, nil
		}
		return s.sampleFile(ctx, file), nil
	}
	results, err := inParallel(ctx, sample, read)
	if err != nil {
		return nil, err
	}
	firstErr := results[0].err
	results = slices.DeleteFunc(results, func(file sampled) bool { return file.err != nil })
	for i := 0; len(results) == 0 && len(sample) < len(all) && i < len(all) && ctx.Err() == nil; i++ {
		if file := s.sampleFile(ctx, all[i]); file.err == nil {
			results = append(results, file)
		}
	}
	if len(results) == 0 {
		return nil, firstErr
	}
	schemas := map[unique.Handle[string]]*arrow.Schema{}
	for i, file := range results {
		schemas[file.shape] = cmp.Or(schemas[file.shape], file.schema)
		results[i].schema = schemas[file.shape]
	}
	return results, nil
}

func (s *Source) sampleFile(ctx context.Context, file storage.Entry) sampled {
	if file.Err != nil {
		return sampled{err: file.Err}
	}
	settled := file.Settled()
	read, err := s.footer(ctx, file.Object, nil)
	if err != nil {
		return sampled{err: err}
	}
	result := sampled{Object: file.Object, shape: read.shape, schema: read.schema, settled: settled}
	for _, group := range read.groups {
		result.rows += group.Rows
		result.rowGroups++
	}
	return result
}

// storedFields returns a file's columns, where any that the path also holds
// has the path's type.
func storedFields(schema *arrow.Schema, layout partitioning.Layout) []arrow.Field {
	fields := slices.Clone(schema.Fields())
	for _, column := range layout.Columns {
		if at := indexOf(fields, column.Name); at >= 0 {
			fields[at] = column.Type.Field(fields[at].Name)
		}
	}
	return fields
}

// withKeys appends the partition columns that the files lack.
func withKeys(fields []arrow.Field, layout partitioning.Layout) []arrow.Field {
	for _, column := range layout.Columns {
		if indexOf(fields, column.Name) < 0 {
			fields = append(slices.Clip(fields), column.Type.Field(column.Name))
		}
	}
	return fields
}

// mergeSample returns the table's columns, the partitions' last.
func mergeSample(sample []sampled, layout partitioning.Layout) ([]arrow.Field, error) {
	var fields []arrow.Field
	seen := map[unique.Handle[string]]bool{}
	for i, file := range sample {
		if seen[file.shape] {
			continue
		}
		seen[file.shape] = true
		var failed *clash
		if fields, failed = mergeFields(fields, storedFields(file.schema, layout)); failed != nil {
			return nil, blame(sample[:i], file, failed, layout)
		}
	}
	return withKeys(fields, layout), nil
}

// blame finds the earlier file that a file conflicts with.
func blame(earlier []sampled, file sampled, failed *clash, layout partitioning.Layout) error {
	other := earlier[0]
	for _, candidate := range earlier {
		_, direct := mergeFields(storedFields(candidate.schema, layout), storedFields(file.schema, layout))
		if direct != nil {
			other, failed = candidate, direct
			break
		}
	}
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"column %q is %s in %q but %s in %q, and no type holds both; rewrite or remove one of the files, "+
			"or leave the column out of a declared schema",
		failed.column.String(), failed.left, other.Path, failed.right, file.Path)
}

// checkFit fails if a file has a column that the table's schema cannot carry.
func (t *table) checkFit(path string, read *footer) error {
	if _, ok := t.fitting.Load(read.shape); ok {
		return nil
	}
	check := t.checkMerges
	if t.merged == nil {
		check = t.checkConverts
	}
	err := check(path, read)
	if err == nil {
		t.fitting.Store(read.shape, nil)
	}
	return err
}

// checkConverts is for a fixed schema, which ignores a file's other columns.
func (t *table) checkConverts(path string, read *footer) error {
	stored := slices.DeleteFunc(t.schema.Fields(), func(field arrow.Field) bool { return slices.Contains(t.keys, field.Name) })
	if err := checkReadable(read, stored); err != nil {
		return pushdown.Errorf(pushdown.FailedPrecondition, "file %q does not fit the table's schema (%s): %w", path, t.schemaNote, err)
	}
	return nil
}

// checkMerges adds to the sample a file that only needs the schema to grow.
func (t *table) checkMerges(path string, read *footer) error {
	merged, failed := mergeFields(t.merged, storedFields(read.schema, t.layout))
	if failed != nil {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"column %q is %s in %q but %s in the table; rewrite or remove the file",
			failed.column.String(), failed.right, path, failed.left)
	}
	for i, field := range settleUntyped(merged) {
		if i >= t.schema.NumFields() || !arrow.TypeEqual(field.Type, t.schema.Field(i).Type) {
			t.tracker.addToSample(path)
			return pushdown.Errorf(pushdown.FailedPrecondition,
				"column %q of %q does not fit the table's schema, which was taken from other files; "+
					"the schema will now include it, so run the query again, or set merge_schema = all", field.Name, path)
		}
	}
	return nil
}
