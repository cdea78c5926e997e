package source

import (
	"fmt"
	"slices"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const allRows = "1 = 1"

func (w *writer) Commit() error {
	err := w.stopWatching()
	if err == nil && !w.intent.Rewrites {
		err = w.begin()
	}
	if err == nil {
		err = w.tx.change(w.ctx, w.intent, w.apply)
	}
	if err == nil && w.intent.Verb&(dialect.Create|dialect.Replace|dialect.Drop) != 0 {
		w.tx.findings.replace(w.intent.Name, nil)
	}
	if err == nil && w.source.within == nil {
		err = w.tx.Commit(w.ctx)
	}
	return w.blame(w.end(err))
}

func (w *writer) Close() error {
	_ = w.stopWatching() // whose error matters only to a commit
	_ = w.end(nil)
	w.queue.Close()
	return nil
}

// begin locks the table, in a transaction of the write's own unless it has one.
func (w *writer) begin() (err error) {
	if w.tx == nil {
		if w.tx, err = w.source.begin(w.ctx, dialect.OneWrite, w.intent); err != nil {
			return err
		}
	}
	if w.write.Batch != nil {
		err = w.tx.change(w.ctx, w.intent, func(tx dialect.Write) error { return recordBatch(tx, *w.write.Batch, w.rows) })
	}
	if err != nil || w.intent.Verb == dialect.Create {
		return err
	}
	return w.tx.step(w.ctx, w.intent, w.lock)
}

// lock decides whether the write may go ahead, from the table as it now is and
// will stay.
func (w *writer) lock(tx dialect.Write) (err error) {
	if w.locked, err = tx.Lock(); err != nil {
		return err
	}
	if w.intent.Verb == dialect.Append { // which harms no column but those that it writes
		for _, was := range w.table.remote.Columns {
			if w.write.Schema.HasField(was.Field.Name) && !slices.ContainsFunc(w.locked, func(now dialect.Column) bool { return sameColumn(was, now) }) {
				return dialect.ErrChanged
			}
		}
		return nil
	}
	if (w.intent.Verb&overwrites != 0 || w.intent.Rewrites) && !slices.EqualFunc(w.table.remote.Columns, w.locked, sameColumn) {
		return dialect.ErrChanged
	}
	dependencies, err := tx.Dependencies()
	if err != nil {
		return err
	}
	return checkDependencies(w.intent.Verb, slices.DeleteFunc(dependencies, func(d dialect.Dependency) bool {
		// A loader that may not read is free to leave columns to their defaults, and new rows are what a trigger is for.
		return d.Kind == dialect.Unreadable && (!w.intent.Rewrites || w.write.Schema.HasField(d.Name)) ||
			d.Kind == dialect.InsertTrigger && !w.intent.Rewrites
	}))
}

func sameColumn(a, b dialect.Column) bool {
	return a.Field.Name == b.Field.Name && a.RemoteType == b.RemoteType && pushdown.SameType(a.Field, b.Field)
}

func (w *writer) apply(tx dialect.Write) error {
	deleted, relock := []string{allRows}, func() error { return w.lock(tx) }
	switch w.intent.Verb {
	case dialect.Create:
		return tx.Create(w.change, relock)
	case dialect.Append:
		return tx.Insert(w.change)
	case dialect.OverwritePart:
		deleted, w.loss.deciding = w.partitions.conditions(), append(w.loss.deciding, w.partitions.names...)
	}
	for _, condition := range deleted {
		if err := tx.Claim(condition); err != nil {
			return err
		}
	}
	if w.intent.Verb == dialect.Drop {
		return tx.Drop()
	}
	if err := w.loss.checkDeleted(tx, deleted); err != nil {
		return err
	}
	if w.intent.Verb == dialect.Replace {
		w.keepColumns()
		return tx.Create(w.change, relock)
	}
	for _, condition := range deleted {
		if _, err := tx.Texts("DELETE FROM " + w.table.remote.From + " WHERE " + condition); err != nil {
			return err
		}
	}
	if err := tx.Insert(w.change); err != nil || w.partitions == nil {
		return err
	}
	return w.partitions.checkStored(tx, deleted, w.rows)
}

// keepColumns has a table that is replaced from itself declare and fill its columns as an
// overwrite would, unless the query gives one another name or type.
func (w *writer) keepColumns() {
	if !w.intent.Rewrites {
		return
	}
	w.change.Columns, w.change.Exact = map[string]*dialect.Column{}, true
	for _, field := range w.write.Schema.Fields() {
		if old := w.table.byName[field.Name]; old != nil && pushdown.SameType(pushdown.AsResult(old.Field), pushdown.AsResult(field)) {
			w.change.Columns[field.Name], w.change.Types[field.Name] = old, old.RemoteType
		}
	}
}

// stopWatching says why the transaction was ended, if it was.
func (w *writer) stopWatching() error {
	unwatch := w.unwatch
	if w.unwatch = nil; unwatch == nil {
		return nil
	}
	return unwatch()
}

// end closes the transaction, if it is the write's own.
func (w *writer) end(err error) error {
	if w.tx != nil && w.source.within == nil {
		_ = w.tx.Close() // which never fails
	}
	return err
}

func (w *writer) blame(err error) error {
	code := pushdown.CodeOf(err)
	if w.write.Mode == pushdown.Replace && (code == pushdown.AlreadyExists && w.table == nil || code == pushdown.NotFound && w.table != nil) {
		err = pushdown.Errorf(pushdown.Aborted, "%w; if another connection created or dropped it meanwhile, run the write again", err)
	}
	if w.intent.Verb == dialect.Replace && len(w.change.Columns) > 0 && (code == pushdown.OutOfRange || code == pushdown.InvalidArgument) {
		err = fmt.Errorf("%w; a table that is replaced from itself keeps its columns' types, so give the column another name or alter it in the database", err)
	}
	return blame(w.intent.Name, err)
}
