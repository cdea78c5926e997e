package write

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/policy"
	"flightgate/internal/query/result"
	"flightgate/internal/query/sqltree"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// edit is an UPDATE, DELETE, MERGE or upsert on one table.
type edit struct {
	*loader
	statement statement.Edit
	// entry is the table as the statement's user reads it. If they may not, denial says so.
	entry  catalog.Entry
	denial error
	// keys are the table's unique ones, for an upsert.
	keys [][]string
	// isPushed says that the source did all of the last run.
	isPushed bool
	// joined is set while rows of parameters run as one.
	joined *batch
}

func (t *Transaction) edit(ctx context.Context, request bind.Request, parsed statement.Edit, parameters array.RecordReader) (rows int64, err error) {
	next := step{verb: parsed.Verb}
	if next.target, err = t.target(request, parsed.Name); err != nil {
		return 0, err
	}
	next.work = func(s *query.Service, source pushdown.Transaction) error {
		ctx, options, leave := s.Runner().Budget(ctx)
		defer leave()
		e, err := newEdit(ctx, s, request, parsed)
		if err != nil {
			return err
		}
		e.options = options
		err = e.runAll(source, counted(ctx, parameters))
		rows = e.rows
		return err
	}
	err = t.run(ctx, next)
	return rows, err
}

func newEdit(ctx context.Context, s *query.Service, request bind.Request, parsed statement.Edit) (_ *edit, err error) {
	write := Statement{Table: parsed.Name, Mode: pushdown.Append}
	if parsed.Upsert != nil {
		write.Columns, write.ByName = parsed.Upsert.Rows.Columns, parsed.Upsert.Rows.ByName
	}
	e := &edit{statement: parsed}
	if e.loader, err = newLoader(ctx, s, forWriting(request), write); err != nil {
		return nil, err
	}
	if statement.HasNameWith(parsed.SQL, pushdown.AddressPrefix) || slices.ContainsFunc(e.existing, isAddress) {
		return nil, e.invalid("names that start with %s are the gateway's own", pushdown.Public(pushdown.AddressPrefix))
	}
	// The clauses go into a query, where what is no part of this statement might parse.
	if err := e.binder().SyntaxError(ctx, parsed.SQL); err != nil {
		return nil, err
	} else if err := e.refuseCommonTable(); err != nil {
		return nil, err
	}
	e.entry, err = e.loader.entry()
	if pushdown.CodeOf(err) == pushdown.PermissionDenied && e.deletesAll() && e.target.MayRemoveRows(ctx) == nil {
		e.denial, err = err, nil // as for an overwrite, a writer need not be a reader
	}
	return e, err
}

// refuseCommonTable does as DuckDB does. SQL Server would change only the rows of
// a WITH of the target's name, and here the statement would change the whole table.
func (e *edit) refuseCommonTable() error {
	s := e.statement
	if s.With == "" || s.Upsert != nil || len(s.Name) > 1 {
		return nil
	}
	parsed, err := sqltree.Parse(e.ctx, e.binder(), s.With+" SELECT 1")
	if err == nil && slices.ContainsFunc(parsed.Root.Clauses().With, func(common *sqltree.CommonTable) bool {
		return pushdown.SameName(common.Name, s.Name[0])
	}) {
		return e.invalid("the WITH has its name, and only a table can be changed; give the WITH another")
	}
	return err
}

func (e *edit) deletesAll() bool {
	return e.isPlain() && e.statement.Condition == "" && e.statement.Clauses[0].Action == statement.DoDelete
}

// isPlain reports whether the statement joins its table to nothing.
func (e *edit) isPlain() bool { return e.statement.Source == "" && e.statement.Upsert == nil }

func (e *edit) alias() string {
	return cmp.Or(e.statement.Alias, e.statement.Name[len(e.statement.Name)-1])
}

func (e *edit) runOnce(source pushdown.Transaction) error {
	editor, err := source.BeginEdit(e.ctx, e.target.Name, pushdown.EditOptions{
		ReadOptions: e.options, Evaluate: e.evaluator(), Guarded: e.entry.Restriction != nil, Tested: policy.TestedColumns(e.entry.Table),
	})
	if err != nil {
		return e.conceal(err)
	}
	defer func() { _ = editor.Close() }() // what it cannot undo, its transaction does
	e.seen, e.existing = editor.Table(), editor.Table().Schema().Fields()
	if e.isPushed, err = e.push(editor); e.isPushed || err != nil {
		return err
	} else if e.denial != nil {
		return e.denial
	}
	return e.stage(editor)
}

// over returns the request for one of the gateway's queries, with a table as its target.
func (e *edit) over(table pushdown.Table) (bind.Request, error) {
	request := e.request
	entry, err := e.service.Catalog().Holding(e.ctx, e.entry, table)
	request.Target = &entry
	return request, err
}

// push has the source do all of a statement that is one scan of its table.
func (e *edit) push(editor pushdown.Editor) (isDone bool, err error) {
	if !e.isPlain() || e.entry.Restriction != nil {
		return false, nil
	}
	action, values, filters := pushdown.Action{Verb: pushdown.Delete}, []pushdown.Expr(nil), []pushdown.Expr(nil)
	if !e.deletesAll() || e.request.HasParameters() {
		if action, values, filters, err = e.translate(editor.Table()); errors.Is(err, errNotOneScan) {
			return false, nil
		} else if err != nil {
			return false, engine.WithoutSQL(err)
		}
	}
	rows, isDone, err := editor.Push(action, values, filters)
	if err == nil && isDone {
		e.rows, err = e.rows+rows, editor.Commit()
	}
	if err != nil {
		return false, halfDone{err}
	}
	return isDone, nil
}

func (e *edit) translate(table pushdown.Table) (action pushdown.Action, values, filters []pushdown.Expr, _ error) {
	request, err := e.over(table)
	if err != nil {
		return action, nil, nil, err
	}
	request.Settings.Trees = plan.Never // as only one scan will do
	changes, p, err := e.plan(request, nil)
	if err != nil {
		return action, nil, nil, err
	}
	outputs, filters, err := onTarget(p)
	if err != nil {
		return action, nil, nil, err
	}
	change := changes[0]
	change.fit(e.loader, p.Query.Columns)
	for i, column := range change.Columns {
		value, ok := e.assigned(outputs[change.first+i], column)
		if !ok {
			return action, nil, nil, errNotOneScan
		}
		values = append(values, value)
	}
	return change.Action, values, filters, nil
}

var errNotOneScan = errors.New("the query is more than a scan of its target")

// onTarget returns the columns and filters of a query that does nothing else with its target.
func onTarget(p *planner.Plan) (outputs, filters []pushdown.Expr, _ error) {
	if !p.OneStage || len(p.Query.Tables) != 1 || p.Scans[0].Composed != nil {
		return nil, nil, errNotOneScan
	}
	work := p.Scans[0].Work
	if work.Sample != nil || work.Aggregate != nil || work.Limit != nil {
		return nil, nil, errNotOneScan
	}
	return p.Outputs, work.Filters, nil
}

// assigned returns a value in its column's type, as [loader.fit] would give it.
func (l *loader) assigned(value pushdown.Expr, column arrow.Field) (_ pushdown.Expr, ok bool) {
	to := pushdown.TypeOf(column)
	switch {
	case !hasValues(column) || value.Type.Kind == pushdown.Other:
		return value, false
	case value.Op == pushdown.Literal:
		given := result.Repeat(l.options.Allocator, value.Value, 1)
		defer given.Release()
		cast, err := l.fit(value.Type.Field(""), given, column)
		if err != nil { // which matters only if a row matches
			return value, false
		}
		defer cast.Release()
		return pushdown.LiteralExpr(pushdown.ValueAt(to, cast, 0)), true
	case value.Type == to:
		return value, true
	}
	cast := pushdown.Expr{Op: pushdown.Cast, Type: to, Args: []pushdown.Expr{value}}
	if to.Kind.IsZoned() || value.Type.Kind.IsZoned() {
		cast.Zone = l.timeZone()
	}
	return cast, !l.isExact(column)
}

// stage finds the changes with a query, and gives them to the editor by their rows' addresses.
func (e *edit) stage(editor pushdown.Editor) error {
	addressed, err := editor.Addressed()
	if err == nil && e.statement.Upsert != nil {
		e.keys, err = editor.UniqueKeys()
	}
	if err != nil {
		return e.conceal(err)
	}
	request, err := e.over(addressed)
	if err != nil {
		return err
	}
	sink := &changeSink{edit: e, editor: editor, guarded: request.Target.Table, address: addressed.Schema().Fields()[len(e.existing):]}
	request.Target.Table, request.Settings.FeedsEditor = hideAddress(sink.guarded, len(sink.address)), true
	if isTaken, err := e.copy(editor, request, len(sink.address)); err != nil {
		return halfDone{err}
	} else if isTaken {
		return nil
	}
	changes, p, err := e.plan(request, sink.guarded)
	// Any other table that it reads may have the target's rows.
	if e.joined != nil && (err != nil || len(p.Query.Tables) != 2 || !e.joined.keepsTies(changes)) {
		return errUnbatched
	} else if err != nil {
		return engine.WithoutSQL(err)
	}
	var actions []pushdown.Action
	for _, change := range changes {
		if change.fit(e.loader, p.Query.Columns); change.isAction() {
			actions = append(actions, change.Action)
		}
	}
	if err = editor.Start(actions); err == nil {
		err = beforeRead(editor, p)
	}
	if sink.changes = changes; err != nil {
		return e.conceal(err)
	}
	if err = engine.WithoutSQL(e.service.Run(e.ctx, p, sink)); err == nil {
		err = e.conceal(editor.Commit())
	}
	if err != nil {
		return halfDone{err}
	}
	return nil
}

// plan lowers the statement. With a table that has them, the query gives the rows' addresses.
func (e *edit) plan(request bind.Request, addressed pushdown.Table) ([]*change, *planner.Plan, error) {
	lowered := lowering{edit: e, request: request}
	if addressed != nil {
		lowered.address = addressed.Schema().NumFields() - len(e.existing)
	}
	changes, err := lowered.changes()
	for i := 0; i < len(changes) && err == nil; i++ {
		if changes[i].isAction() {
			changes[i].checked, err = policy.CheckedColumns(addressed, changes[i].Verb, changes[i].assigned())
		}
	}
	if err == nil {
		request.SQL, err = lowered.query(changes)
	}
	if err != nil {
		return nil, nil, err
	}
	p, err := e.prepare(request)
	return changes, p, err
}

// parameters checks the statement without running it. A parameter that stands alone as
// a value has its column's type, which JDBC needs.
func (e *edit) parameters() (*arrow.Schema, error) {
	if e.deletesAll() {
		return arrow.NewSchema(nil, nil), nil
	}
	request := e.request
	request.Target = &e.entry
	lowered := lowering{edit: e, request: request, describes: true}
	changes, err := lowered.changes()
	if err == nil {
		request.SQL, err = lowered.query(changes)
	}
	if err != nil {
		return nil, engine.WithoutSQL(err)
	}
	description, err := e.service.Describe(e.ctx, request)
	return description.Parameters, engine.WithoutSQL(err)
}

// conceal keeps only the code of a source's error, which may quote a whole row or a file's name.
func (e *edit) conceal(err error) error {
	switch code := pushdown.CodeOf(err); {
	case err == nil, e.entry.Restriction == nil, code == pushdown.Canceled, code == pushdown.DeadlineExceeded, code == pushdown.ResourceExhausted:
		return err
	case code == pushdown.Aborted:
		return pushdown.Errorf(code, "table %s was changed meanwhile; run the statement again", e.target)
	}
	return pushdown.Errorf(pushdown.CodeOf(err), "table %s did not take the change, as when it breaks a constraint; "+
		"the cause may quote rows that a policy hides, so only a user who reads the whole table is shown it", e.target)
}

func isAddress(column arrow.Field) bool {
	return statement.HasNameWith(pushdown.QuoteName(column.Name), pushdown.AddressPrefix)
}

// addressedTable keeps an address out of every star.
type addressedTable struct {
	pushdown.Table
	schema *arrow.Schema
	hidden []arrow.Field
}

func hideAddress(table pushdown.Table, columns int) addressedTable {
	fields := table.Schema().Fields()
	own := len(fields) - columns
	hidden := fields[own:]
	if more, ok := table.(pushdown.HiddenColumns); ok {
		hidden = append(hidden, more.Hidden()...)
	}
	return addressedTable{table, arrow.NewSchema(fields[:own], nil), hidden}
}

func (t addressedTable) Schema() *arrow.Schema { return t.schema }
func (t addressedTable) Hidden() []arrow.Field { return t.hidden }
