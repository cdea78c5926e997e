package write

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/fileformat/internal/fanout"
	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// maxFileBytes keeps a file within what S3 copies in one request.
const maxFileBytes = 4 << 30

// Target is a table that is written.
type Target struct {
	Set *table.Set
	At  table.Location
	// Exists is false for a table that the write creates.
	Exists bool
	// Seen, if set, is the table from before the rows' query was planned.
	Seen *table.Table
	// Allow may refuse to remove some of a manifest's files.
	Allow func(own *tableformat.Manifest, removed []storage.Entry) error
}

// Writer stages one write's files, and commits them.
type Writer struct {
	target Target
	ctx    context.Context
	write  pushdown.Write
	plan   tableformat.Write
	// table is as it was before the write, and nil if it is new or cannot be read.
	table *table.Table
	read  []*table.Table // by the rows' query

	committer   tableformat.Committer
	transaction tableformat.Transaction
	files       *fanout.Writer
	extension   string
	rows        int64
	written     map[string]bool // partitions, by [partitioning.Key]
}

// Begin starts a write. Unlike the writer's, its errors do not name the table.
func Begin(ctx context.Context, target Target, write pushdown.Write, options pushdown.ReadOptions) (_ *Writer, err error) {
	w := &Writer{target: target, ctx: ctx, write: write, plan: tableformat.Write{Mode: write.Mode}, written: map[string]bool{}}
	var like format.Target
	if write.Mode == pushdown.Create || write.Mode == pushdown.Replace {
		err = w.define()
	} else if err = w.extend(); err == nil {
		like, err = w.likeOtherTools()
	}
	if err == nil {
		err = w.start(like, options.SpillDir)
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Refuse is the error for a table that cannot be written. what follows "it is".
func Refuse(what string) error {
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"it is %s, and only plain folders of %s files are written; copy it with CREATE TABLE … AS SELECT", what, formats.Default.Title)
}

// CommitterOf refuses a table that cannot be changed. With a nil snapshot, it is for a new one.
func CommitterOf(set *table.Set, snapshot tableformat.Snapshot) (tableformat.Committer, error) {
	if snapshot == nil {
		return set.Loader.(tableformat.Committer), nil
	}
	manifest, loader := snapshot.Manifest(), set.Loader
	if manifest.Log != nil {
		loader = manifest.Log.Loader
	}
	committer, ok := loader.(tableformat.Committer)
	if !ok {
		return nil, Refuse(manifest.Log.Title)
	}
	if _, ok := manifest.Format.Driver.(format.Encoder); !ok {
		return nil, Refuse("a " + manifest.Format.Name + " table")
	}
	for _, file := range manifest.Files {
		if _, bucketed := partitioning.BucketOfFile(file.Name); bucketed && strings.Contains(file.Name, ".c000.") {
			return nil, Refuse("bucketed, as " + file.Name + " shows")
		}
	}
	return committer, nil
}

// define plans a write that makes the table anew.
func (w *Writer) define() (err error) {
	w.plan.Columns, w.plan.Properties = w.write.Schema.Fields(), w.write.Options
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
	if _, err := partitioning.Folder(partitioning.Names(w.plan.Keys), w.nulls(), ""); err != nil { // which tries the columns' types
		return err
	}
	switch {
	case !w.target.Exists:
	case w.target.Seen != nil:
		w.table, w.plan.Base = w.target.Seen, w.target.Seen.Snapshot
	default:
		if w.plan.Base, err = w.target.Set.List(w.ctx, w.target.At, nil); err != nil {
			return err
		}
	}
	w.committer, err = CommitterOf(w.target.Set, w.plan.Base)
	return err
}

// extend plans a write that keeps the table's columns. An overwrite goes by the version that its
// statement saw: the rows may have been read from that, and later files are not its to delete.
func (w *Writer) extend() (err error) {
	if w.table = w.target.Seen; w.table != nil {
		w.plan.Seen = w.table.Snapshot
	}
	if w.table == nil || w.write.Mode == pushdown.Append {
		tracker := w.target.Set.Tracker(w.target.At)
		if w.write.Mode != pushdown.Append {
			tracker.Expire()
		}
		if w.table, err = tracker.Current(w.ctx); err != nil {
			return err
		}
	}
	t := w.table
	w.plan.Base, w.plan.Partitions, w.plan.Columns, w.plan.Properties = t.Snapshot, t.Partitions, t.Schema().Fields(), t.Properties
	for i, key := range t.Given.Keys {
		w.plan.Keys = append(w.plan.Keys, partitioning.Column{Name: t.Keys[i], Type: key.Type})
	}
	w.committer, err = CommitterOf(w.target.Set, t.Snapshot)
	return cmp.Or(err, w.checkColumns(t))
}

// checkColumns also widens those of the plan that take finer values than they are read in.
func (w *Writer) checkColumns(t *table.Table) error {
	for _, column := range t.Schema().Fields() {
		if err := pushdown.WhyUnreadable(column); err != nil {
			return err
		}
	}
	for _, field := range w.write.Schema.Fields() {
		at := pushdown.FindName(w.plan.Columns, field.Name)
		if at >= 0 && !pushdown.SameType(w.plan.Columns[at], field) {
			w.plan.Columns[at] = t.WriteField(w.plan.Columns[at], field)
		}
		if at < 0 || !pushdown.SameType(w.plan.Columns[at], field) {
			return invalid("it has no column %q of type %s", field.Name, pushdown.TypeName(field))
		}
	}
	for _, name := range slices.AppendSeq(slices.Clone(w.write.PartitionBy), maps.Keys(w.write.Where)) {
		if !t.IsKey(name) {
			return invalid("%q is not one of its partition columns (%s)", name, strings.Join(t.Keys, ", "))
		}
	}
	return nil
}

// likeOtherTools describes the files of a table that the gateway did not make, so that
// new files mean the same as those to every reader.
func (w *Writer) likeOtherTools() (like format.Target, _ error) {
	t := w.table
	if t.Created {
		return like, nil
	}
	like.Options, like.Merged = t.Options.FileOptions, t.Merged
	for _, file := range t.Shapes() {
		read, err := t.Store.Footer(w.ctx, t.Format, file.Object, nil)
		if err == nil {
			like.Like = append(like.Like, read.Footer)
		} else if pushdown.CodeOf(err) != pushdown.FailedPrecondition { // or else it has just been replaced
			return like, err
		}
	}
	return like, nil
}

func (w *Writer) start(target format.Target, spillDir string) (err error) {
	of := formats.Default
	if len(w.plan.Partitions) > 0 {
		of = w.table.Format
	}
	options := fanout.Options{Schema: w.write.Schema, Encoder: of.Driver.(format.Encoder), Target: target, SpillDir: spillDir, Create: w.create}
	if options.Target.Compression, options.TargetFileBytes, err = fileOptions(w.plan.Properties); err != nil {
		return err
	}
	for _, key := range w.plan.Keys {
		if at := pushdown.FindName(w.write.Schema.Fields(), key.Name); at >= 0 {
			options.PartitionBy = append(options.PartitionBy, w.write.Schema.Field(at).Name)
		}
	}
	options.Target.Fields = slices.DeleteFunc(slices.Clone(w.plan.Columns), func(field arrow.Field) bool { return w.keyOf(field.Name) >= 0 })
	if len(options.Target.Fields) == 0 {
		return invalid("every column is a partition column; leave at least one for the files")
	}
	if w.files, err = fanout.New(options); err != nil {
		return err
	}
	w.extension = of.Extensions[0]
	w.transaction, err = w.committer.Begin(w.ctx, w.target.Set.Describe(w.target.At), w.plan)
	return err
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
				return "", 0, invalid("option %s = %.64q: must be a size such as 128MiB, up to 4GiB", name, value)
			}
		case name != "format" || !strings.EqualFold(value, formats.Default.Name):
			return "", 0, invalid("a new table cannot have the option %.64s = %.64q; "+
				"it takes compression, target_file_size and format = %s", name, value, pushdown.Public(formats.Default.Name))
		}
	}
	return compression, fileBytes, nil
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}

func (w *Writer) keyOf(name string) int {
	return slices.IndexFunc(w.plan.Keys, func(key partitioning.Column) bool { return pushdown.SameName(key.Name, name) })
}

func (w *Writer) nulls() (values []pushdown.Value) {
	for _, key := range w.plan.Keys {
		values = append(values, pushdown.NullValue(key.Type))
	}
	return values
}

// create is given values for those partition columns that the batches have.
func (w *Writer) create(given []pushdown.Value) (io.WriteCloser, error) {
	values := w.nulls()
	for i, key := range w.plan.Keys {
		if pushdown.FindName(w.write.Schema.Fields(), key.Name) >= 0 {
			values[i], given = given[0], given[1:]
		}
	}
	w.written[partitioning.Key(values)] = true
	return w.transaction.Create(values, w.extension)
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
	case w.write.Mode != pushdown.Append && w.plan.Base != nil:
		if w.write.Mode != pushdown.Replace {
			change.Replaces = w.replaces
		}
		base := w.plan.Base.Manifest()
		change.Removed = change.Among(base.Files)
		if err := w.target.Allow(base, change.Removed); err != nil {
			return err
		}
		if err := w.checkReplaced(change); err != nil {
			return err
		}
	}
	return w.transaction.Commit(change)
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
	w.transaction.Cancel()
	w.files.Abort()
	return w.transaction.Close()
}
