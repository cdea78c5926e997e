package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/inference"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const (
	// sizingFiles is how many footers tell the size of a table with a declared schema.
	sizingFiles = 16
	// So many files, and so many rows of each, show the types that depend on values.
	measuredFiles, measuredRows = 32, 1 << 16
	// bindTries bounds how often files that start to change are left out of a sample.
	bindTries = 3
)

// Columns is a table's schema, and how it was found.
type Columns struct {
	// Given is what the table format said.
	Given  *tableformat.Schema
	Layout format.Layout
	// Sample has the files whose footers were read for it.
	Sample []Sampled
	// Merged is the schema with its open types unsettled, or nil if it is fixed.
	Merged  []arrow.Field
	untyped map[string]bool // among those
	// Origin is for EXPLAIN, and is empty if every file went into the schema.
	Origin string

	schema *arrow.Schema
	// inferred says that the files gave the columns, so findings can widen them.
	inferred bool
	grown    sync.Map // by a file's shape, the columns that it needs, or nil if it fits
}

// Schema has the partition columns too.
func (c *Columns) Schema() *arrow.Schema { return c.schema }

// IsUntyped implements [pushdown.Untyped].
func (c *Columns) IsUntyped(column string) bool {
	return c.untyped[column]
}

// WriteField implements [pushdown.Inferred]. A column that its files store in nanoseconds
// takes them, though it is read in microseconds while its values allow.
func (t *Table) WriteField(column, given arrow.Field) arrow.Field {
	if t.Merged == nil || t.IsKey(column.Name) || t.Options.Retypes(column) {
		return column
	}
	finest := column
	for _, file := range t.Shapes() {
		if at := pushdown.FindName(file.finest, column.Name); at >= 0 {
			if wider, clash := inference.MergeFields([]arrow.Field{finest}, file.finest[at:at+1]); clash == nil {
				finest = wider[0]
			}
		}
	}
	hasNanos := pushdown.HoldsKind(given, pushdown.TimestampNS) || pushdown.HoldsKind(given, pushdown.TimestampTZNS)
	// INT96 has no zone, and holds years such as 9999 that text may give and nanoseconds do not reach.
	if hasNanos || pushdown.HoldsKind(given, pushdown.Varchar) && pushdown.HoldsKind(finest, pushdown.TimestampTZNS) {
		return finest
	}
	return column
}

// IsKey reports whether a name, in any case, is that of a partition column.
func (c *Columns) IsKey(name string) bool {
	return slices.ContainsFunc(c.Given.Keys, func(key partitioning.Column) bool { return pushdown.SameName(key.Name, name) })
}

// findColumns takes them from the snapshot, or else from the files.
func (t *Table) findColumns(ctx context.Context, previous *Table) (err error) {
	var earlier []Sampled
	if previous != nil {
		earlier = previous.Sample
	}
	fields := t.Given.Columns
	stored := slices.DeleteFunc(slices.Clone(fields), func(field arrow.Field) bool { return t.IsKey(field.Name) })
	isGiven := len(stored) > 0 || t.Log != nil
	t.inferred = !isGiven
	switch {
	case isGiven:
		t.Origin = t.Given.Origin
	case len(t.Files) == 0 && len(t.Skipped) > 0:
		return pushdown.Errorf(pushdown.FailedPrecondition, "it has no data files, only skipped ones: %s", tableformat.DescribeSkipped(t.Skipped))
	case len(t.Files) == 0:
		return pushdown.Errorf(pushdown.FailedPrecondition, "it has no data files, so its columns are not known; add one, or set the option schema")
	default:
		stored = nil
	}
	if err := t.bind(ctx, t.Options.Retyped(stored)); err != nil {
		return err
	}
	switch {
	case !isGiven && t.HasFooters():
		if fields, err = t.mergeFooters(ctx, earlier); err != nil {
			return err
		}
	case !isGiven:
		fields = t.withKeyTypes(t.Layout.Schema().Fields())
	case t.HasFooters() && t.Log == nil && len(t.Files) > 0:
		sample := chooseSample(t.Files, sizingFiles, nil)
		t.Sample, _ = t.readSample(ctx, sample, sample, earlier) // a file that cannot be read fails when it is scanned
	}
	fields = t.finish(fields)
	for _, chosen := range t.Options.Types {
		if pushdown.FindName(fields, chosen.Name) < 0 {
			return pushdown.Errorf(pushdown.InvalidArgument, "the option types names the column %q, but its columns are %s", chosen.Name, pushdown.QuoteNames(fields))
		}
	}
	if t.Options.TypesInOrder != nil {
		return t.nameTypes(ctx, previous, fields)
	}
	t.schema = arrow.NewSchema(fields, nil)
	if previous == nil && t.Origin != "" && !isGiven {
		t.Tracker.log().Msg("schema " + pushdown.RedactPath(t.Origin))
	}
	return nil
}

// nameTypes finds the columns again, with the types that were given by position.
func (t *Table) nameTypes(ctx context.Context, previous *Table, fields []arrow.Field) error {
	named := *t.Options
	named.Types, named.TypesInOrder = slices.Clone(named.TypesInOrder), nil
	if len(named.Types) > len(fields) {
		return pushdown.Errorf(pushdown.InvalidArgument, "the option types lists %d types, but its columns are %s", len(named.Types), pushdown.QuoteNames(fields))
	}
	for i := range named.Types {
		if named.Types[i].Name = fields[i].Name; t.IsKey(fields[i].Name) {
			return pushdown.Errorf(pushdown.InvalidArgument, "the option types must give the partition column %q its type by name", fields[i].Name)
		}
	}
	t.Options = &named
	return t.findColumns(ctx, previous)
}

// finish returns the table's columns, given those of its files.
func (t *Table) finish(stored []arrow.Field) []arrow.Field {
	fields := t.inOrder(t.withAdded(t.withKeys(t.Options.Retyped(inference.Settle(stored)))))
	for i, field := range fields {
		if _, nested := field.Type.(arrow.NestedType); nested && pushdown.HoldsKind(field, pushdown.Variant) {
			field = pushdown.MapScalars(field, func(scalar arrow.Field) arrow.Field {
				if pushdown.TypeOf(scalar).Kind == pushdown.Variant {
					return pushdown.Type{Kind: pushdown.JSON}.Field(scalar.Name)
				}
				return scalar
			})
			fields[i] = pushdown.Unreadable(field, "only a whole column can be a VARIANT; to read those in it as JSON, give it the type "+
				pushdown.TypeName(field)+" with the option types")
		}
	}
	return fields
}

// withKeyTypes returns a file's columns, where any partition column has the partitions' type.
func (c *Columns) withKeyTypes(fields []arrow.Field) []arrow.Field {
	fields = slices.Clone(fields)
	for _, key := range c.Given.Keys {
		if at := pushdown.FindName(fields, key.Name); at >= 0 {
			fields[at] = key.Type.Field(fields[at].Name)
		}
	}
	return fields
}

// withKeys appends the partition columns that the files lack.
func (c *Columns) withKeys(fields []arrow.Field) []arrow.Field {
	for _, key := range c.Given.Keys {
		if pushdown.FindName(fields, key.Name) < 0 {
			fields = append(slices.Clip(fields), key.Type.Field(key.Name))
		}
	}
	return fields
}

// withAdded puts the columns that were added last, where they stay once files have them too.
func (t *Table) withAdded(fields []arrow.Field) []arrow.Field {
	for _, added := range t.Options.Retyped(t.Given.Added) {
		if at := pushdown.FindName(fields, added.Name); at >= 0 {
			added, fields = fields[at], slices.Delete(slices.Clone(fields), at, at+1)
		}
		fields = append(slices.Clip(fields), added)
	}
	return fields
}

// inOrder keeps writes from moving columns, which statements may go on to fill by position.
func (t *Table) inOrder(fields []arrow.Field) []arrow.Field {
	ordered, names := make([]arrow.Field, 0, len(fields)), pushdown.IndexNames(fields)
	for _, known := range t.Given.Order {
		if at := names.Find(known.Name); at >= 0 {
			ordered = append(ordered, fields[at])
		}
	}
	if len(ordered) != len(fields) {
		return fields
	}
	return ordered
}

// chooseFiles picks, of some files, those that make the schema.
func (t *Table) chooseFiles(files []storage.Entry, wanted map[string]bool) []storage.Entry {
	switch t.Options.MergeSchema {
	case tableformat.MergeAll:
		return files
	case tableformat.MergeOff:
		return files[:min(1, len(files))]
	}
	return chooseSample(files, t.Tracker.Set.SchemaFiles, wanted)
}

func (t *Table) mergeFooters(ctx context.Context, earlier []Sampled) (_ []arrow.Field, err error) {
	wanted := map[string]bool{}
	for _, finding := range t.Findings {
		wanted[finding.Path] = true
	}
	sample := t.chooseFiles(t.Files, wanted)
	if t.Sample, err = t.readSample(ctx, sample, t.Files, earlier); err != nil {
		return nil, err
	}
	var shapes []format.FileFields
	for _, file := range t.Shapes() {
		shapes = append(shapes, t.comparable(file.Path, file.Schema.Fields()))
	}
	shapes = append(shapes, t.measureSample(ctx)...)
	merged := t.withKeys(format.Merge(shapes))
	if t.Options.MergeSchema == tableformat.MergeOff {
		t.Origin = fmt.Sprintf("from %q alone, as merge_schema is off", t.Sample[0].Path)
		return merged, ctx.Err()
	}
	names := pushdown.IndexNames(merged)
	for _, finding := range t.Findings {
		for _, column := range finding.Columns {
			// A finding's types are settled, so they can clash with files that came later.
			if at := names.Find(column.Name); at >= 0 && pushdown.WhyUnreadable(merged[at]) == nil && !t.Options.Retypes(column) {
				if wider, clash := inference.MergeFields(merged[at:at+1], []arrow.Field{column}); clash == nil {
					merged[at] = wider[0]
				}
			}
		}
	}
	t.untyped = map[string]bool{}
	for _, field := range merged {
		if inference.HoldsUntyped(field.Type) {
			t.untyped[field.Name] = true
		}
	}
	if t.Merged = merged; len(sample) < len(t.Files) {
		t.Origin = fmt.Sprintf("merged from a sample of %d of %d files", len(t.Sample), len(t.Files))
	}
	return merged, ctx.Err()
}

// comparable leaves out of a merge the types that the table will not take from its files.
func (t *Table) comparable(path string, stored []arrow.Field) format.FileFields {
	return format.FileFields{File: path, Fields: t.Options.Retyped(t.withKeyTypes(stored))}
}

// measureSample reads the first rows of a few files whose values decide their types.
func (t *Table) measureSample(ctx context.Context) []format.FileFields {
	var files []storage.Entry
	for _, file := range t.Sample {
		if file.typedByValues {
			files = append(files, storage.Entry{Object: file.Object})
		}
	}
	measured, _ := parallel.Map(ctx, t.Store.Workers(), chooseSample(files, measuredFiles, nil), func(file storage.Entry) (format.FileFields, error) {
		fields, _ := t.Store.Measure(ctx, t.Format, file.Object, measuredRows) // a file that cannot be read fails when it is scanned
		return t.comparable(file.Path, fields), nil
	})
	return measured
}

// bind finds the layout, for which a format without footers needs a sample of the files.
//
// Half-written files must not decide it. To know them takes a look at each, so a table
// that no stream reads does that only after a failure. Queries of the files that are
// left out then get that failure.
func (t *Table) bind(ctx context.Context, declared []arrow.Field) (err error) {
	var readable []storage.Entry
	if !t.HasFooters() {
		readable = slices.DeleteFunc(slices.Clone(t.Files), func(file storage.Entry) bool { return file.Err != nil })
		if len(readable) == 0 && len(t.Files) > 0 {
			return t.Files[0].Err
		}
	}
	sample := t.chooseFiles(readable, nil)
	if declared == nil && len(sample) < len(readable) {
		t.Origin = fmt.Sprintf("sniffed from a sample of %d of %d files", len(sample), len(readable))
	}
	if _, streamed := t.Tracker.Set.streamed.Load(t.Tracker.At.key()); streamed {
		sample = t.withoutUnfinished(ctx, sample, nil, declared != nil)
	}
	described := format.Table{Options: t.Options.FileOptions, Declared: declared, Types: t.Options.Types, IgnoreNew: t.Options.MergeSchema == tableformat.MergeOff}
	for _, finding := range t.Findings {
		described.Findings = append(described.Findings, finding.Note)
	}
	for range bindTries {
		described.Sample = make([]format.File, len(sample))
		for i, file := range sample {
			described.Sample[i] = t.Store.File(file.Object, nil)
		}
		if t.Layout, err = t.Format.Driver.Bind(ctx, described); err == nil {
			return nil
		}
		if sample = t.withoutUnfinished(ctx, sample, err, declared != nil); len(sample) == len(described.Sample) {
			break
		}
	}
	return cmp.Or(ctx.Err(), err)
}

// withoutUnfinished leaves the sample whole if the columns need a file and no
// other would remain.
func (t *Table) withoutUnfinished(ctx context.Context, sample []storage.Entry, cause error, declared bool) []storage.Entry {
	unfinished, err := parallel.Map(ctx, t.Store.Workers(), sample, func(file storage.Entry) (bool, error) {
		found, _ := t.Store.IsUnfinished(ctx, t.Format, file.Object) // reading the file reports it
		return found || cause != nil && t.Store.Local() && t.Store.HasMoved(ctx, file.Object), nil
	})
	if err != nil || !slices.Contains(unfinished, true) || !declared && !slices.Contains(unfinished, false) {
		return sample
	}
	if t.Unfinished == nil {
		t.Unfinished = map[string]error{}
	}
	var rest []storage.Entry
	for i, file := range sample {
		if unfinished[i] {
			t.Unfinished[file.Path] = cause
		} else {
			rest = append(rest, file)
		}
	}
	return rest
}
