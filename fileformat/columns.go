package fileformat

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// sizingFiles is how many footers tell the size of a table with a declared schema.
const sizingFiles = 16

// findSchema takes the columns from a log, from the options or from the files.
func (t *table) findSchema(ctx context.Context, wanted map[string]bool, previous *table) (err error) {
	var fields []arrow.Field
	var earlier []sampled
	if previous != nil {
		earlier = previous.sample
	}
	declared := slices.DeleteFunc(slices.Clone(t.options.schema), t.inPath)
	switch {
	case t.listing.delta != nil:
		fields, t.schemaNote = t.listing.delta.Columns, fmt.Sprintf("from version %d of the Delta log", t.listing.delta.Version)
	case len(t.listing.files) == 0 && declared == nil && len(t.listing.skipped) > 0:
		return pushdown.Errorf(pushdown.FailedPrecondition, "it has no data files, only skipped ones: %s", describeSkipped(t.listing.skipped))
	case len(t.listing.files) == 0 && declared == nil:
		return pushdown.Errorf(pushdown.FailedPrecondition, "it has no data files, so its columns are not known; add one, or set the option schema")
	case t.format != formatParquet:
		fields, err = t.sniff(ctx, declared)
	case len(declared) > 0:
		fields, t.schemaNote = t.options.schema, "declared"
		if files := t.listing.files; len(files) > 0 { // a file that cannot be read fails when it is scanned
			sample := chooseSample(files, sizingFiles, nil)
			t.sample, _ = t.tracker.source.readSample(ctx, sample, sample, earlier)
		}
	default:
		fields, err = t.mergeFooters(ctx, wanted, earlier)
	}
	if err != nil {
		return err
	}
	t.schema = arrow.NewSchema(withKeys(fields, t.layout), nil)
	for _, column := range t.layout.Columns {
		t.keys = append(t.keys, t.schema.Field(indexOf(t.schema.Fields(), column.Name)).Name)
	}
	if previous == nil && t.schemaNote != "" && t.listing.delta == nil && len(declared) == 0 {
		t.log().Msg("schema " + pushdown.RedactPath(t.schemaNote))
	}
	return nil
}

func (t *table) inPath(field arrow.Field) bool {
	return slices.ContainsFunc(t.layout.Columns, func(key partitioning.Column) bool { return pushdown.SameName(key.Name, field.Name) })
}

// chooseFiles picks, of some files, those that make the schema.
func (t *table) chooseFiles(files []storage.Entry, wanted map[string]bool) []storage.Entry {
	switch t.options.mergeSchema {
	case mergeAll:
		return files
	case mergeOff:
		return files[:min(1, len(files))]
	}
	return chooseSample(files, t.tracker.source.options.SchemaFiles, wanted)
}

func (t *table) mergeFooters(ctx context.Context, wanted map[string]bool, earlier []sampled) (_ []arrow.Field, err error) {
	files := t.listing.files
	sample := t.chooseFiles(files, wanted)
	if t.sample, err = t.tracker.source.readSample(ctx, sample, files, earlier); err != nil {
		return nil, err
	}
	merged, err := mergeSample(t.sample, t.layout)
	if t.options.mergeSchema == mergeOff {
		t.schemaNote = fmt.Sprintf("from %q alone, as merge_schema is off", t.sample[0].Path)
	} else if t.merged = merged; len(sample) < len(files) {
		t.schemaNote = fmt.Sprintf("merged from a sample of %d of %d files", len(t.sample), len(files))
	}
	return settleUntyped(merged), err
}

// sniff finds the columns of text files. Declared are those not in the path.
func (t *table) sniff(ctx context.Context, declared []arrow.Field) (_ []arrow.Field, err error) {
	readable := slices.DeleteFunc(slices.Clone(t.listing.files), func(file storage.Entry) bool { return file.Err != nil })
	if len(readable) == 0 && len(t.listing.files) > 0 {
		return nil, t.listing.files[0].Err
	}
	if len(readable) == 0 {
		return t.options.schema, nil
	}
	sample := t.chooseFiles(readable, nil)
	if len(declared) == 0 {
		declared = nil
	}
	if t.text, err = t.sniffFinished(ctx, sample, declared); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if declared != nil {
		t.schemaNote = "declared"
		return t.options.schema, nil
	}
	if len(sample) < len(readable) {
		t.schemaNote = fmt.Sprintf("sniffed from a sample of %d of %d files", len(sample), len(readable))
	}
	return storedFields(t.text.Schema(), t.layout), nil
}
