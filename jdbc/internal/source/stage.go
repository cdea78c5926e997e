package source

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/spill"
	"flightgate/pushdown"
)

var _ pushdown.Rewriter = (*editor)(nil)

// staging gathers an edit's rows until its query, which has the connection, is over.
type staging struct {
	locked    []dialect.Column
	address   []dialect.Address
	addressed *table
	actions   []*action
	// read names the columns of the table that the query reads.
	read map[string]bool
	// copied, if the database stages the rows itself, is where they are counted.
	copied *int64
}

type action struct {
	dialect.Staged
	rows  dialect.Change
	queue *spill.Queue
}

func (e *editor) Addressed() (pushdown.Table, error) {
	e.intent.Rewrites = true
	if err := e.step(func(tx dialect.Write) (err error) {
		if e.tx.span == dialect.OneStatement { // which now needs a snapshot
			err = e.lock(tx)
		}
		if err == nil {
			e.address, err = tx.Address()
		}
		return err
	}); err != nil {
		return nil, err
	}
	t := *e.table
	t.columns = slices.Clone(t.columns)
	_, canCopy := t.source.dialect.(dialect.Copier)
	for i := range e.address {
		column := &e.address[i].Column
		if t.columns = append(t.columns, column); canCopy {
			column.Term = t.source.dialect.Computed("("+column.Select+")", pushdown.TypeOf(column.Field))
		}
	}
	t.index()
	e.addressed = &t
	return e.addressed, nil
}

func (e *editor) Start(actions []pushdown.Action) (err error) {
	for _, given := range actions {
		a := &action{Staged: dialect.Staged{Verb: given.Verb}, queue: spill.New(e.ctx, e.options.Allocator)}
		var fields []arrow.Field
		for i := 0; i < len(e.address) && given.Verb != pushdown.Insert; i++ {
			fields = append(fields, e.address[i].Field)
		}
		a.rows = dialect.Change{Schema: arrow.NewSchema(append(fields, given.Columns...), nil), Batches: replay(e.ctx, a.queue)}
		if err := cmp.Or(e.table.blame(e.addressed.fill(&a.rows)), e.checkGuard(given)); err != nil {
			return err
		}
		for _, field := range given.Columns {
			a.Columns = append(a.Columns, e.table.byName[field.Name])
		}
		if a.Defaults, err = e.columnsNamed(given.Defaults); err != nil {
			return err
		}
		e.actions = append(e.actions, a)
	}
	return nil
}

// BeforeRead notes which of the table's values may come back to it.
func (e *editor) BeforeRead(planned []pushdown.Scan) error {
	e.read = map[string]bool{}
	for _, s := range scansOf(planned) {
		if !s.table.mayShow(e.ctx, e.table) {
			continue
		}
		read := s.reads()
		if s.table.remote.IsView { // which may give any column under another name
			read = e.table.columns
		}
		for _, column := range read {
			e.read[column.Field.Name] = true
		}
	}
	return nil
}

func (e *editor) Write(batches []arrow.RecordBatch) error {
	for i, batch := range batches {
		if batch == nil {
			continue
		}
		if e.actions[i].Rows += batch.NumRows(); batch.NumCols() > 0 {
			if err := gather(e.actions[i].queue, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *editor) Commit() error {
	// Deletes go first and inserts last, so that a key which one row gives up is free for another.
	var actions []*action
	for _, verb := range []pushdown.Verb{pushdown.Delete, pushdown.Update, pushdown.Insert} {
		actions = append(actions, slices.DeleteFunc(slices.Clone(e.actions), func(a *action) bool { return a.Verb != verb || a.Rows == 0 && e.copied == nil })...)
	}
	if len(actions) == 0 {
		return e.tx.Err()
	}
	err := e.step(func(tx dialect.Write) error { return e.apply(tx, actions) })
	e.noteChange(err)
	return err
}

func (e *editor) apply(tx dialect.Write, actions []*action) (err error) {
	var changes []dialect.Staged
	var defaultRows int64
	for i, a := range actions {
		if a.rows.Schema.NumFields() == 0 {
			defaultRows += a.Rows
			continue
		}
		name := fmt.Sprintf("flightgate_staging_%.12x", sha256.Sum256(fmt.Append(nil, i, a.rows.Definition(pushdown.QuoteName))))
		if a.From, err = tx.Stage(name, a.rows); err == nil && a.Rows == 0 {
			continue // as its statement would still meet triggers, rules and privileges
		} else if err == nil && a.Verb == pushdown.Update {
			err = e.checkLoss(tx, a.Staged)
		}
		if changes = append(changes, a.Staged); err != nil {
			return err
		}
	}
	if e.copied != nil {
		if err := e.checkOnce(tx, changes); err != nil {
			return err
		}
	}
	var counts []int64
	if len(changes) > 0 {
		counts, err = tx.Apply(e.address, changes)
	}
	for i := 0; i < len(counts) && err == nil; i++ {
		if changes[i].Verb != pushdown.Insert && counts[i] != changes[i].Rows {
			err = explainCount(tx, counts[i], changes[i].Rows)
		}
	}
	for ; defaultRows > 0 && err == nil; defaultRows-- {
		err = tx.InsertDefaults()
	}
	return err
}

// checkLoss refuses to update a value that the query read as another, as it may be what is stored.
func (e *editor) checkLoss(tx dialect.Write, change dialect.Staged) error {
	names := dialect.Join(e.address, ", ", func(part dialect.Address) string { return part.Name })
	for _, column := range change.Columns {
		lost := e.table.loss(column).Value
		if lost == "" || !e.read[column.Field.Name] {
			continue
		}
		rows, err := tx.Texts(fmt.Sprintf("SELECT 1 FROM (SELECT %s FROM %s) AS %s, %s WHERE %s AND (%s) LIMIT 1",
			names, change.From, dialect.StagedAlias, e.table.remote.From, dialect.Match(e.address), lost))
		if err != nil || len(rows) > 0 {
			return cmp.Or(err, pushdown.Errorf(pushdown.FailedPrecondition,
				"column %q holds a value that looks like another when it is read as %s, and that could be stored in its place; "+
					"set the column without reading it, or change the rows in the database itself", column.Field.Name, pushdown.TypeName(column.Field)))
		}
	}
	return nil
}

// explainCount fails unless the table has something that may skip a row, or remove it first.
func explainCount(tx dialect.Write, changed, staged int64) error {
	dependencies, err := tx.Dependencies()
	has := func(kinds ...dialect.DependencyKind) bool {
		return slices.ContainsFunc(dependencies, func(d dialect.Dependency) bool { return slices.Contains(kinds, d.Kind) })
	}
	switch {
	case err != nil:
		return err
	case changed < staged && has(dialect.RowFilter): // which must not pass for a trigger's doing
		return pushdown.Errorf(pushdown.PermissionDenied, "row security lets the gateway's account change only %d of the %d rows", changed, staged)
	case has(dialect.Rule), changed < staged && has(dialect.Trigger, dialect.Cascade, dialect.SelfCascade):
		return nil
	}
	return pushdown.Errorf(pushdown.Aborted, "%d of its rows were to change, but their addresses led to %d; run the statement again", staged, changed)
}

func (e *editor) Close() error {
	for _, a := range e.actions {
		a.queue.Close()
	}
	return nil
}
