package fileformat

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/internal/output"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/parquet"
	"flightgate/pushdown"
)

// writer stages one write's files, and commits them.
type writer struct {
	source *Source
	ctx    context.Context
	write  pushdown.Write
	at     location
	// table is as it was before the write, and nil if it is new or cannot be read.
	table   *table
	fields  []arrow.Field
	forms   map[parquet.LeafPath]parquet.Form
	folders *folders
	change  journal.Change
	removal *removal // nil unless the write replaces files
	read    []*table // by the rows' query

	transaction *journal.Transaction
	output      *output.Writer
	written     map[string]bool // partitions, by [partitionKey]
}

func (w *writer) start(lent pushdown.ReadOptions) (err error) {
	options := output.Options{Schema: w.write.Schema, Forms: w.forms, Allocator: lent.Allocator, SpillDir: lent.SpillDir, Create: w.create}
	if options.Compression, options.TargetFileBytes, err = fileOptions(w.change.Table.Options); err != nil {
		return err
	}
	for _, key := range w.folders.Columns {
		if at := indexOf(w.write.Schema.Fields(), key.Name); at >= 0 {
			options.PartitionBy = append(options.PartitionBy, w.write.Schema.Field(at).Name)
		}
	}
	options.FileSchema = slices.DeleteFunc(slices.Clone(w.fields), func(field arrow.Field) bool { return w.folders.index(field.Name) >= 0 })
	if len(options.FileSchema) == 0 {
		return invalidOption("every column is a partition column; leave at least one for the files")
	}
	if w.output, err = output.New(options); err != nil {
		return err
	}
	if w.transaction, err = w.source.journalAt(w.at.path).Begin(w.ctx); err != nil {
		return err
	}
	if w.folders.caseless, err = w.ignoresCase(); err != nil || w.change.Operation != journal.Create {
		return err
	}
	return w.checkVacant()
}

// ignoresCase tries the file system on the journal's folder, which exists by now.
func (w *writer) ignoresCase() (bool, error) {
	if !w.source.mutable.Local() || len(w.folders.Columns) == 0 {
		return false, nil
	}
	_, found, err := w.source.mutable.Probe(w.ctx, path.Join(w.at.path, strings.ToUpper(journal.Folder)))
	return found, err
}

// create is given values for those partition columns that the batches have.
func (w *writer) create(given []pushdown.Value) (io.WriteCloser, error) {
	values := w.folders.nulls()
	for i, key := range w.folders.Columns {
		if indexOf(w.write.Schema.Fields(), key.Name) >= 0 {
			values[i], given = given[0], given[1:]
		}
	}
	folder, err := w.folders.of(values)
	if err != nil {
		return nil, err
	}
	w.written[partitionKey(values)] = true
	return w.transaction.Create(folder, ".parquet")
}

// Write implements [pushdown.Writer].
func (w *writer) Write(batch arrow.RecordBatch) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	w.change.Batch.Rows += batch.NumRows()
	return w.named(w.output.Write(batch))
}

// Commit implements [pushdown.Writer].
func (w *writer) Commit() error {
	if err := w.output.Finish(); err != nil {
		return w.named(err)
	}
	if w.removal != nil {
		w.removal.spared = w.sparedFolders()
		if err := w.removal.addTo(w.ctx, &w.change); err != nil {
			return w.named(err)
		}
		if err := w.checkReplaced(); err != nil {
			return w.named(err)
		}
	}
	if batch := w.write.Batch; batch != nil {
		w.change.Stream, w.change.Batch.ID = batch.Stream, batch.ID
	} else if w.change.Operation == journal.Append && len(w.written) == 0 {
		return w.ctx.Err()
	}
	return w.named(w.source.commit(w.transaction, w.change))
}

func (s *Source) commit(transaction *journal.Transaction, change journal.Change) error {
	if change.Operation == journal.Create || change.Operation == journal.Drop {
		defer s.names.expire()
	}
	return transaction.Commit(change)
}

// sparedFolders is known only once the rows are written, as they may choose the partitions.
func (w *writer) sparedFolders() map[string]bool {
	spared := map[string]bool{}
	if w.change.Operation == journal.Overwrite {
		for _, each := range w.table.partitions {
			spared[each.name] = !w.replaces(each.values)
		}
	}
	return spared
}

func (w *writer) replacesFile(path string) bool {
	values, err := w.table.layout.Values(path)
	return err != nil || w.replaces(values)
}

func (w *writer) replaces(values []pushdown.Value) bool {
	if w.write.Mode == pushdown.OverwriteWritten {
		return w.written[partitionKey(values)]
	}
	for name, wanted := range w.write.Where {
		if nullsLast(values[w.folders.index(name)], wanted) != 0 {
			return false
		}
	}
	return true
}

// Close implements [pushdown.Writer].
func (w *writer) Close() error {
	if w.transaction != nil {
		w.transaction.Cancel()
	}
	if w.output != nil {
		w.output.Abort()
	}
	if w.transaction == nil {
		return nil
	}
	return w.transaction.Close()
}

func (w *writer) named(err error) error {
	if err == nil {
		return nil
	}
	return inTable(w.at.name.Table, err)
}
