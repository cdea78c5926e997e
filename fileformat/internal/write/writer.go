package write

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/fileformat/hive"
	"flightgate/fileformat/internal/fanout"
	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// maxFileBytes keeps a file within what S3 copies in one request.
const maxFileBytes = 4 << 30

// Target is a table that is written.
type Target struct {
	Set   *table.Set
	At    table.Location
	Draft *hive.Draft
	// Table is the draft's version, and nil if it is new or cannot be read.
	Table *table.Table
	Allow hive.Allow
}

// Writer stages one write's files, and adds them to a draft.
type Writer struct {
	staging
	write pushdown.Write
	read  []*table.Table // by the rows' query

	files   *fanout.Writer
	rows    int64
	written map[string]bool // partitions, by [partitioning.Key]
}

// Begin starts a write. Unlike the writer's, its errors do not name the table.
func Begin(ctx context.Context, target Target, write pushdown.Write) (_ *Writer, err error) {
	w := &Writer{staging: staging{target: target, table: target.Table, ctx: ctx}, write: write, written: map[string]bool{}}
	switch write.Mode {
	case pushdown.Create, pushdown.Replace:
		err = w.define()
	case pushdown.Append:
		err = cmp.Or(w.extend(journal.Append), w.checkNamed())
	case pushdown.Overwrite, pushdown.OverwriteWritten:
		err = cmp.Or(w.extend(journal.Overwrite), w.checkNamed())
	}
	if err == nil {
		err = w.chooseOptions()
	}
	if err == nil {
		err = w.start()
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (w *Writer) start() error {
	options, columns, err := w.optionsFor(w.write.Schema, func(values []pushdown.Value) { w.written[partitioning.Key(values)] = true })
	if err == nil {
		w.files, err = fanout.New(options)
	}
	if w.plan.Columns = columns; err == nil {
		w.stage, err = w.target.Draft.Stage(w.ctx, w.plan)
	}
	return err
}

// Refuse is the error for a table that cannot be written. what follows "it is".
func Refuse(what string) error {
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"it is %s, and only plain folders of %s files are written; copy it with CREATE TABLE … AS SELECT", what, formats.Default.Title)
}

// CheckChangeable refuses a table for what its files are.
func CheckChangeable(manifest *tableformat.Manifest) error {
	if manifest.Log != nil {
		return Refuse(manifest.Log.Title)
	}
	if _, ok := manifest.Format.Driver.(format.Encoder); !ok {
		return Refuse("a " + manifest.Format.Name + " table")
	}
	if manifest.Bucketed != "" {
		return Refuse("bucketed, as " + manifest.Bucketed + " shows")
	}
	return nil
}

// define plans a write that makes the table anew.
func (w *Writer) define() (err error) {
	w.plan = hive.Write{Operation: journal.Replace, Columns: w.write.Schema.Fields(), Properties: w.write.Options}
	for i, column := range w.plan.Columns {
		w.plan.Columns[i] = formats.Default.Driver.(format.Encoder).Stored(column)
		w.plan.Columns[i].Nullable = true
	}
	if w.plan.Keys, err = tableformat.KeysNamed(w.plan.Columns, w.write.PartitionBy); err != nil {
		return err
	}
	if len(w.plan.Keys) > listing.MaxDepth {
		return invalid("a table may have at most %d partition columns", listing.MaxDepth)
	}
	_, err = partitioning.Folder(partitioning.Names(w.plan.Keys), w.nulls(), "") // which tries the columns' types
	return err
}

// checkNamed checks the partition columns that the statement named.
func (w *Writer) checkNamed() error {
	for _, name := range slices.AppendSeq(slices.Clone(w.write.PartitionBy), maps.Keys(w.write.Where)) {
		if !w.table.IsKey(name) {
			return invalid("%q is not one of its partition columns (%s)", name, strings.Join(w.table.Keys, ", "))
		}
	}
	return nil
}

// Write implements [pushdown.Writer].
func (w *Writer) Write(batch arrow.RecordBatch) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	w.rows += batch.NumRows()
	return table.Fault(w.target.At.Name.Table, w.files.Write(batch))
}

// Commit implements [pushdown.Writer].
func (w *Writer) Commit() error { return table.Fault(w.target.At.Name.Table, w.commit()) }

func (w *Writer) commit() error {
	if err := w.files.Finish(); err != nil {
		return err
	}
	change := tableformat.Change{Batch: w.write.Batch, Rows: w.rows}
	switch {
	case w.write.Mode == pushdown.Append && len(w.written) == 0 && change.Batch == nil:
		return w.ctx.Err()
	case w.write.Mode != pushdown.Append && !w.target.Draft.Absent():
		if w.write.Mode != pushdown.Replace {
			change.Replaces = w.replaces
		}
		base, err := w.target.Draft.Snapshot(w.ctx)
		if err != nil {
			return err
		}
		change.Removed = change.Among(base.Manifest().Files)
		if err := w.target.Allow(w.ctx, base.Manifest(), change.Removed); err != nil {
			return err
		}
		if err := w.checkReplaced(change); err != nil {
			return err
		}
	}
	return w.stage.Commit(change)
}

// replaces is known only once the rows are written, as they may choose the partitions.
func (w *Writer) replaces(path string) bool {
	values, err := w.table.Given.Partitioner.Values(path)
	if err != nil || w.write.Mode == pushdown.OverwriteWritten {
		return err != nil || w.written[partitioning.Key(values)]
	}
	for name, wanted := range w.write.Where {
		if predicate.NullsLast(values[w.keyOf(name)], wanted) != 0 {
			return false
		}
	}
	return true
}

// Close implements [pushdown.Writer].
func (w *Writer) Close() error {
	w.stage.Cancel()
	w.files.Abort()
	return nil
}
