package write

import (
	"errors"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/scan"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/inference"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Files may hold more than their table shows. Those that are replaced must have
// no column that the table hides. Those whose rows the write's own query reads
// must also have nothing that reading leaves behind, as that loss would be stored.

var _ pushdown.Rewriter = (*Writer)(nil)

// BeforeRead implements [pushdown.Rewriter].
func (w *Writer) BeforeRead(scans []pushdown.Scan) error {
	for _, each := range scans {
		if files, ok := each.(*scan.Scan); ok && !slices.Contains(w.read, files.Table()) {
			w.read = append(w.read, files.Table())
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
func (w *Writer) checkNoneMissed(read *table.Table, change tableformat.Change) error {
	of, own := read.Tracker, w.target.Set
	if of.Set == own && of.At.Path == w.target.At.Path {
		return change.Check(read.Files)
	}
	if of.Set == own || read.Store.Local() || own.Store.Local() {
		return nil
	}
	of.Expire()
	now, err := of.Current(w.ctx)
	if err != nil {
		return err
	}
	had, has := marksOf(read.Files), marksOf(now.Files)
	for _, file := range change.Removed {
		if has[markOf(file)] && !had[markOf(file)] {
			return tableformat.Conflict(file, "added")
		}
	}
	return nil
}

// checkReplaced makes sure that nothing goes unnoticed with the replaced files.
func (w *Writer) checkReplaced(change tableformat.Change) error {
	read := map[fileMark]bool{}
	for _, t := range w.read {
		if err := w.checkNoneMissed(t, change); err != nil {
			return err
		}
		maps.Copy(read, marksOf(t.Files))
	}
	if w.table == nil { // a replace of a table that cannot be read
		return nil
	}
	files := slices.DeleteFunc(slices.Clone(change.Removed), func(file storage.Entry) bool {
		return !read[markOf(file)] && w.write.Mode == pushdown.Replace
	})
	return w.checkFiles(files, w.files.Encoding(), func(file storage.Entry) bool { return read[markOf(file)] })
}

// checkFiles checks files that give way to new ones of an encoding.
func (w *staging) checkFiles(files []storage.Entry, encoding format.Encoding, isRead func(storage.Entry) bool) error {
	return parallel.Each(w.ctx, w.table.Store.Workers(), len(files), func(i int) error {
		file := files[i]
		err := w.checkFile(file, encoding, isRead(file))
		if err != nil && file.Err == nil && pushdown.CodeOf(w.table.Store.Check(w.ctx, file.Object)) == pushdown.FailedPrecondition {
			return tableformat.Conflict(file, "changed or removed")
		}
		return err
	})
}

func (w *staging) checkFile(file storage.Entry, encoding format.Encoding, isRead bool) error {
	if file.Err != nil {
		return file.Err
	}
	read, err := w.table.Store.Footer(w.ctx, w.table.Format, file.Object, nil)
	switch {
	case pushdown.CodeOf(err) == pushdown.DataLoss && !isRead: // an overwrite is how a damaged file is mended
		return nil
	case err != nil || len(read.Units()) == 0:
		return err
	}
	if hidden := firstHidden(read.Schema().Fields(), w.table.Schema().Fields()); hidden != nil {
		return refuseHidden(w.table, file, hidden)
	}
	if !isRead {
		return nil
	}
	err = w.checkRewritten(file, read.With(w.table.Layout), encoding)
	if loss, ok := errors.AsType[*format.Loss](err); ok {
		return pushdown.Errorf(pushdown.FailedPrecondition, "in file %q, %w, and a rewrite would lose that; "+
			"rewrite the table with the tool that made it, or copy what is read with CREATE TABLE … AS SELECT", file.Path, loss)
	}
	return err
}

// firstHidden returns a stored column or field that the table lacks, or nil.
func firstHidden(stored, shown []arrow.Field) pushdown.Path {
	names := pushdown.IndexNames(shown)
	for _, field := range stored {
		at := names.Find(field.Name)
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

func refuseHidden(t *table.Table, file storage.Entry, column pushdown.Path) error {
	advice := "name every column in the table's option schema, or delete the table with DROP TABLE … PURGE"
	if t.Merged != nil {
		t.Tracker.Record(file.Object)
		advice = "the table will now include it, so run the statement again, or set merge_schema = all"
	} else if t.Given.Columns == nil {
		advice = "set merge_schema = all"
	}
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"file %q has the column %q, which the table does not show and this write would delete; %s", file.Path, column.String(), advice)
}

// checkRewritten returns a [*format.Loss] if a file says more than its rows will once they are stored anew.
func (w *staging) checkRewritten(entry storage.Entry, footer format.Footer, encoding format.Encoding) error {
	if w.plan.Operation != journal.Replace {
		stored := inference.Settle(footer.Schema().Fields())
		for i, chosen := range w.table.Options.Retyped(stored) {
			if !pushdown.SameType(chosen, stored[i]) && !w.table.IsKey(chosen.Name) && !inference.HoldsUntyped(footer.Schema().Field(i).Type) {
				return &format.Loss{Column: chosen.Name, What: "the type " + pushdown.TypeName(stored[i]) + ", which the option types changes"}
			}
		}
		if err := encoding.CheckKept(footer); err != nil {
			return err
		}
	}
	file := w.table.Store.File(entry.Object, nil)
	keeps, err := w.stage.Rewrite(entry.Path)
	if err != nil {
		return file.Fault(err)
	}
	err = w.table.Store.Read(w.ctx, entry, func(content io.ReaderAt) error {
		return encoding.CheckWhole(content, entry.Size)
	})
	fields := inference.Settle(footer.Schema().Fields())
	for key, name := range w.table.Keys {
		if at := pushdown.FindName(fields, name); at >= 0 && err == nil {
			err = w.checkStoredKey(file, footer, fields[at], func(stored pushdown.Value) bool { return keeps(key, stored) })
		}
	}
	return err
}

// checkStoredKey compares a partition column that a file also stores, as those of Polars
// do, with the partition that its rows go to. New files leave such columns out.
func (w *staging) checkStoredKey(file format.File, footer format.Footer, field arrow.Field, keeps func(pushdown.Value) bool) error {
	loss, as := &format.Loss{Column: field.Name, What: "other values than the name of its folder, which is what is read"}, pushdown.TypeOf(field)
	if as.Kind == pushdown.Other {
		return loss
	}
	request := format.Request{Footer: footer, Units: format.AllUnits(footer), Columns: []format.Column{{Path: pushdown.Path{field.Name}, Field: field}}}
	reader, err := w.table.Layout.Open(w.ctx, file, request, pushdown.ReadOptions{})
	if err != nil {
		return err
	}
	var agreed *pushdown.Value
	return pushdown.EachBatch(reader, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			if stored := pushdown.ValueAt(as, batch.Column(0), row); !stored.Null && (agreed == nil || agreed.Compare(stored) != 0) {
				if !keeps(stored) {
					return loss
				}
				stored.Data = slices.Clone(stored.Data) // it outlives its batch
				agreed = new(stored)
			}
		}
		return nil
	})
}
