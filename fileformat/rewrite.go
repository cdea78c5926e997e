package fileformat

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// Files may hold more than their table shows. Those that are replaced must have
// no column that the table hides. Those whose rows the write's own query reads
// must also have nothing that reading leaves behind, as that loss would be stored.

var _ pushdown.Rewriter = (*writer)(nil)

// BeforeRead implements [pushdown.Rewriter].
func (w *writer) BeforeRead(scans []pushdown.Scan) error {
	for _, each := range scans {
		if files, ok := each.(*scan); ok && !slices.Contains(w.read, files.table) {
			w.read = append(w.read, files.table)
		}
	}
	return nil
}

// fileMark knows a file under any table, path or source that leads to it.
type fileMark struct{ name, version string }

func markOf(file storage.Entry) fileMark { return fileMark{path.Base(file.Path), file.Version} }

func marksOf(files []storage.Entry) map[fileMark]bool {
	marks := make(map[fileMark]bool, len(files))
	for _, file := range files {
		marks[markOf(file)] = true
	}
	return marks
}

// checkNoneMissed refuses to delete a file that the rows' query would have read,
// had its listing been new. Only that of another source on the same bucket can be old.
func (w *writer) checkNoneMissed(read *table) error {
	of := read.tracker
	if of.source == w.source && of.at.path == w.at.path {
		return checkSame(w.change.Removed, w.removal.among(read.listing.files))
	}
	if of.source == w.source || of.snapshots.local || w.source.mutable.Local() {
		return nil
	}
	of.snapshots.expire()
	now, err := of.current(w.ctx)
	if err != nil {
		return err
	}
	had, has := marksOf(read.listing.files), marksOf(now.listing.files)
	for _, file := range w.change.Removed {
		if has[markOf(file)] && !had[markOf(file)] {
			return changedMeanwhile(file, "added")
		}
	}
	return nil
}

// checkReplaced makes sure that nothing goes unnoticed with the replaced files.
func (w *writer) checkReplaced() error {
	read := map[fileMark]bool{}
	for _, t := range w.read {
		if err := w.checkNoneMissed(t); err != nil {
			return err
		}
		maps.Copy(read, marksOf(t.listing.files))
	}
	if w.table == nil { // a replace of a table that cannot be read
		return nil
	}
	_, err := inParallel(w.ctx, w.change.Removed, func(file storage.Entry) (none struct{}, err error) {
		if read[markOf(file)] || w.write.Mode != pushdown.Replace {
			err = w.checkFile(file, read[markOf(file)])
		}
		if err != nil && file.Err == nil && pushdown.CodeOf(w.source.store.Check(w.ctx, file.Object)) == pushdown.FailedPrecondition {
			err = changedMeanwhile(file, "changed or removed")
		}
		return none, err
	})
	return err
}

func (w *writer) checkFile(file storage.Entry, isRead bool) error {
	if file.Err != nil {
		return file.Err
	}
	read, err := w.source.footer(w.ctx, file.Object, nil)
	switch {
	case pushdown.CodeOf(err) == pushdown.DataLoss && !isRead: // an overwrite is how a damaged file is mended
		return nil
	case err != nil || len(read.groups) == 0:
		return err
	}
	if hidden := firstHidden(read.schema.Fields(), w.table.schema.Fields()); hidden != nil {
		return w.table.refuseHidden(file, hidden)
	}
	if !isRead {
		return nil
	}
	err = w.checkRewritten(file, w.table.view(read))
	if loss, ok := errors.AsType[*parquet.Loss](err); ok {
		return pushdown.Errorf(pushdown.FailedPrecondition, "in file %q, %w, and a rewrite would lose that; "+
			"rewrite the table with the tool that made it, or copy what is read with CREATE TABLE … AS SELECT", file.Path, loss)
	} else if err != nil {
		return inFile(file.Path, err)
	}
	return nil
}

// firstHidden returns a stored column or field that the table lacks, or nil.
func firstHidden(stored, shown []arrow.Field) pushdown.Path {
	for _, field := range stored {
		at := indexOf(shown, field.Name)
		if at < 0 && field.Type.ID() != arrow.NULL {
			return pushdown.Path{field.Name}
		} else if at < 0 {
			continue
		}
		if hidden := hiddenWithin(field.Type, shown[at].Type); hidden != nil {
			return slices.Insert(hidden, 0, field.Name)
		}
	}
	return nil
}

func hiddenWithin(stored, shown arrow.DataType) pushdown.Path {
	if stored.ID() != shown.ID() {
		return nil
	}
	switch stored := stored.(type) {
	case *arrow.StructType:
		return firstHidden(stored.Fields(), shown.(*arrow.StructType).Fields())
	case arrow.ListLikeType: // a map is a list of entries
		return hiddenWithin(stored.Elem(), shown.(arrow.ListLikeType).Elem())
	}
	return nil
}

func (t *table) refuseHidden(file storage.Entry, column pushdown.Path) error {
	advice := "name every column in the table's option schema, or delete the table with DROP TABLE … PURGE"
	if t.merged != nil {
		t.tracker.addToSample(file.Path)
		t.tracker.snapshots.expire()
		advice = "the table will now include it, so run the statement again, or set merge_schema = all"
	} else if t.options.schema == nil {
		advice = "set merge_schema = all"
	}
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"file %q has the column %q, which the table does not show and this write would delete; %s", file.Path, column.String(), advice)
}

func (w *writer) checkRewritten(file storage.Entry, read *footer) error {
	for leaf, form := range read.Forms() {
		inPath := w.table.inPath(arrow.Field{Name: leaf.Column()})
		if form.IsInstant() && !inPath && w.write.Mode != pushdown.Replace && !w.output.StoresInstants(leaf) {
			return &parquet.Loss{Column: leaf.Column(), What: "instants, which the table shows without a zone"}
		}
	}
	successor, err := w.successorOf(file)
	if err != nil {
		return err
	}
	opened, err := w.source.open(w.ctx, file.Object, nil)
	if err != nil {
		return err
	}
	defer opened.close()
	opened.expectFooter(file.Size)
	if err := read.CheckWhole(w.ctx, opened.reader(), file.Size); err != nil {
		return err
	}
	return w.table.checkStoredKeys(w.ctx, successor, opened, read)
}

// successorOf returns the path that a file's rows would have if it kept its name.
// It refuses a move out of plain folders, whose names no column holds.
func (w *writer) successorOf(file storage.Entry) (string, error) {
	values, err := w.table.layout.Values(file.Path)
	if err != nil || w.write.Mode == pushdown.Replace { // which has only the gateway's own files
		return file.Path, err
	}
	folder := path.Join(w.at.path, w.folders.spelt[partitionKey(values)])
	plain := func(folder string) []string {
		return slices.DeleteFunc(strings.Split(folder, "/"), func(name string) bool { return name == storage.Root || partitioning.IsPartition(name) })
	}
	if !slices.Equal(plain(path.Dir(file.Path)), plain(folder)) {
		return "", pushdown.Errorf(pushdown.FailedPrecondition, "a rewrite would move its rows to %q, and lose what its folder's name says of them; "+
			"rename such folders to key=value, or copy the rows and their _metadata.file_path with CREATE TABLE … AS SELECT", folder)
	}
	return path.Join(folder, file.Name), nil
}

// checkStoredKeys compares the partition columns that a file also stores, as Polars'
// do, with the folders that its rows go to. New files leave those columns out.
func (t *table) checkStoredKeys(ctx context.Context, successor string, opened *openFile, read *footer) (err error) {
	fields := read.Schema().Fields()
	for i := 0; err == nil && i < len(t.layout.Columns); i++ {
		at := indexOf(fields, t.layout.Columns[i].Name)
		if at < 0 {
			continue
		}
		loss := &parquet.Loss{Column: fields[at].Name, What: "other values than the name of its folder, which is what is read"}
		if pushdown.TypeOf(fields[at]).Kind == pushdown.Other {
			return loss
		}
		var agreed *pushdown.Value
		err = read.EachValue(ctx, opened.reader(), fields[at], func(stored pushdown.Value) error {
			if !stored.Null && (agreed == nil || agreed.Compare(stored) != 0) {
				if !t.layout.Spells(successor, i, stored) {
					return loss
				}
				stored.Data = slices.Clone(stored.Data) // it outlives its batch
				agreed = new(stored)
			}
			return nil
		})
	}
	return err
}

// storedForms returns how another tool's files store what the gateway would store
// otherwise, so that new files mean the same as those to every reader.
func (t *table) storedForms(ctx context.Context) (map[parquet.LeafPath]parquet.Form, error) {
	forms := map[parquet.LeafPath]parquet.Form{}
	if t.listing.isCreated() {
		return forms, nil
	}
	for _, field := range t.merged {
		noteUntyped(forms, []string{field.Name}, field.Type)
	}
	rebased := t.options.int96Rebase == "legacy" || t.options.int96Rebase == "exception" // as new files would be, too
	for i, file := range t.sample {
		if slices.IndexFunc(t.sample, func(other sampled) bool { return other.shape == file.shape }) < i {
			continue
		}
		read, err := t.tracker.source.footer(ctx, file.Object, nil)
		if pushdown.CodeOf(err) == pushdown.FailedPrecondition { // it has just been replaced
			continue
		} else if err != nil {
			return nil, err
		}
		for leaf, form := range read.Forms() {
			if forms[leaf] == parquet.Usual && (form != parquet.Int96 || !rebased) {
				forms[leaf] = form
			}
		}
	}
	return forms, nil
}
