package fileformat

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"

	"flightgate/fileformat/internal/output"
	"flightgate/fileformat/journal"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// maxFileBytes keeps a file within what S3 copies in one request.
const maxFileBytes = 4 << 30

var (
	_ pushdown.Writable    = (*Source)(nil)
	_ pushdown.Partitioned = (*table)(nil)

	errExists = pushdown.Errorf(pushdown.AlreadyExists, "it already exists; use CREATE OR REPLACE, or drop it first")
)

// BeginWrite implements [pushdown.Writable].
func (s *Source) BeginWrite(ctx context.Context, write pushdown.Write, options pushdown.ReadOptions) (pushdown.Writer, error) {
	defines := write.Mode == pushdown.Create || write.Mode == pushdown.Replace
	w := &writer{source: s, ctx: ctx, write: write, written: map[string]bool{}}
	var exists bool
	var err error
	switch w.at, exists, err = s.locate(ctx, write.Table, defines); {
	case exists && write.Mode == pushdown.Create:
		err = errExists
	case err != nil:
	case defines:
		err = w.define(exists)
	default:
		err = w.extend()
	}
	if err == nil {
		err = w.start(options)
	}
	if err != nil {
		return nil, inTable(write.Table.Table, errors.Join(err, w.Close()))
	}
	return w, nil
}

// PartitionColumns implements [pushdown.Partitioned].
func (t *table) PartitionColumns() []string { return t.keys }

// seen returns the snapshot from before the rows' query was planned, if any.
func (w *writer) seen() *table {
	if seen, ok := w.write.Seen.(*table); ok && seen.tracker.source == w.source && seen.tracker.at.path == w.at.path {
		return seen
	}
	return nil
}

// define prepares a write that makes the table anew.
func (w *writer) define(exists bool) (err error) {
	w.fields = w.write.Schema.Fields()
	for i := range w.fields {
		w.fields[i] = output.Stored(w.fields[i])
		w.fields[i].Nullable = true
	}
	keys, err := fieldsNamed(w.fields, w.write.PartitionBy)
	if err != nil {
		return err
	}
	if len(keys) > maxDepth {
		return invalidOption("a table may have at most %d partition columns", maxDepth)
	}
	w.folders = newFolders(partitioning.Layout{Columns: columnsOf(keys)}, nil)
	if w.at.options != nil {
		w.folders.NullMarker = w.at.options.nullMarker
	}
	if _, err := w.folders.of(w.folders.nulls()); err != nil { // which tries the columns' types
		return err
	}
	if w.change.Table, err = newRecord(w.fields, w.folders.names()); err != nil {
		return err
	}
	w.change.Table.Created, w.change.Table.Options = true, w.write.Options
	if !exists {
		w.change.Operation = journal.Create
		return nil
	}
	w.change.Operation, w.removal = journal.Replace, &removal{source: w.source, at: w.at}
	if w.table = w.seen(); w.table != nil {
		w.removal.seen, err = w.table.listing, checkListing(w.table.listing)
	} else {
		w.removal.seen, err = w.source.listToChange(w.ctx, w.at)
	}
	if err != nil {
		return err
	}
	return w.removal.checkOwn(w.ctx, "replace its rows with INSERT OVERWRITE, or first delete its files with DROP TABLE … PURGE")
}

// checkVacant makes sure that a new table's folder holds nothing of anyone's, but for
// the skipped files that a dropped table of its name left there.
func (w *writer) checkVacant() error {
	known, err := newTracker(w.source, w.at, w.at.options).takeViews(w.ctx, nil)
	if err != nil {
		return err
	}
	w.change.Base = known[w.at.path]
	held, err := w.source.listFolder(w.ctx, w.at.path, known, nil)
	occupied := func(name string) error {
		return pushdown.Errorf(pushdown.AlreadyExists, "its folder already holds %q; choose another name", name)
	}
	switch {
	case err != nil && pushdown.CodeOf(err) != pushdown.NotFound:
		return err
	case w.change.Base.Table() != nil:
		return errExists
	case len(held.files) > 0:
		return occupied(held.files[0].Path)
	case len(held.skipped) > 0 && !w.change.Base.Absent():
		return occupied(held.skipped[0].Path)
	}
	return nil
}

// extend prepares a write that keeps the table's columns.
func (w *writer) extend() error {
	t, err := w.snapshot()
	if err != nil {
		return err
	}
	if err := cmp.Or(checkListing(t.listing), w.checkColumns(t)); err != nil {
		return err
	}
	w.table, w.fields, w.folders = t, t.schema.Fields(), newFolders(t.layout, t.partitions)
	w.change.Operation, w.change.Base = journal.Append, cmp.Or(w.seen(), t).listing.views[w.at.path]
	if w.write.Mode != pushdown.Append {
		w.change.Operation, w.removal = journal.Overwrite, &removal{source: w.source, at: w.at, seen: t.listing, covers: w.replacesFile}
	}
	if w.forms, err = t.storedForms(w.ctx); err != nil {
		return err
	}
	if t.listing.record != nil {
		w.change.Table = t.listing.record.Table
	}
	if w.change.Table == nil || !w.change.Table.Created {
		w.change.Table, err = newRecord(w.fields, t.keys)
	}
	return err
}

// snapshot is, for an overwrite, the one that its statement saw: the rows may have
// been read from that, and files that came later are not its to delete.
func (w *writer) snapshot() (*table, error) {
	tracked := w.source.trackerOf(w.at)
	if w.write.Mode != pushdown.Append {
		if seen := w.seen(); seen != nil {
			return seen, nil
		}
		tracked.snapshots.expire()
	}
	return tracked.current(w.ctx)
}

func (w *writer) checkColumns(t *table) error {
	for _, field := range w.write.Schema.Fields() {
		if at := indexOf(t.schema.Fields(), field.Name); at < 0 || pushdown.TypeName(t.schema.Field(at)) != pushdown.TypeName(field) {
			return invalidOption("it has no column %q of type %s", field.Name, pushdown.TypeName(field))
		}
	}
	for _, name := range slices.AppendSeq(slices.Clone(w.write.PartitionBy), maps.Keys(w.write.Where)) {
		if !t.inPath(arrow.Field{Name: name}) {
			return invalidOption("%q is not one of its partition columns (%s)", name, strings.Join(t.keys, ", "))
		}
	}
	return nil
}

// fileOptions reads the options of CREATE TABLE.
func fileOptions(given map[string]string) (compression string, fileBytes int64, err error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch value := given[name]; {
		case name == "compression":
			compression = value
		case name == "target_file_size":
			size, err := humanize.ParseBytes(value)
			if fileBytes = int64(size); err != nil || size == 0 || size > maxFileBytes {
				return "", 0, invalidOption("option %s = %.64q: must be a size such as 128MiB, up to 4GiB", name, value)
			}
		case name != "format" || !strings.EqualFold(value, formatParquet):
			return "", 0, invalidOption("a new table cannot have the option %.64s = %.64q; "+
				"it takes compression, target_file_size and format = parquet", name, value)
		}
	}
	return compression, fileBytes, nil
}
