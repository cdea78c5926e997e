package source

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// editor changes some rows of a table: by one statement that the database computes, or
// by rows that it stages.
type editor struct {
	ctx     context.Context
	tx      *transaction
	table   *table
	intent  dialect.Intent
	options pushdown.EditOptions
	staging
}

func (t *transaction) BeginEdit(ctx context.Context, name pushdown.TableName, options pushdown.EditOptions) (pushdown.Editor, error) {
	seen, err := t.Table(ctx, name)
	if err != nil {
		return nil, err
	}
	target, err := t.view.target(ctx, name, seen)
	if err != nil {
		return nil, err
	}
	options.Allocator = cmp.Or(options.Allocator, memory.DefaultAllocator)
	e := &editor{ctx: ctx, tx: t, table: target, intent: dialect.Intent{Name: target.Name(), Verb: dialect.Edit}, options: options}
	// A batch of parameters makes an edit for each of its rows.
	if locked, ok := t.edited[target.Name()]; ok && t.isUsed.Load() {
		err = e.checkColumns(locked)
	} else {
		err = e.step(e.lock)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (e *editor) step(work func(dialect.Write) error) error {
	return e.table.blame(e.tx.step(e.ctx, e.intent, work))
}

func (e *editor) lock(tx dialect.Write) (err error) {
	if e.locked, err = tx.Lock(); err != nil {
		return err
	}
	return e.checkColumns(e.locked)
}

func (e *editor) checkColumns(locked []dialect.Column) error {
	if e.locked = locked; !slices.EqualFunc(e.table.remote.Columns, locked, sameColumn) {
		return dialect.ErrChanged
	}
	return nil
}

// noteChange follows a change, or an attempt that may have left it half done.
func (e *editor) noteChange(failure error) {
	if e.tx.noteChange(e.intent); failure != nil {
		e.tx.end(failure)
	}
	if e.tx.edited[e.table.Name()] = e.locked; len(e.table.seen) > 0 { // its new values may need other types
		e.tx.view.forget(e.table.Name())
	}
}

func (e *editor) Table() pushdown.Table { return e.table }

func (e *editor) UniqueKeys() (keys [][]string, _ error) {
	err := e.step(func(tx dialect.Write) (err error) {
		keys, err = tx.UniqueKeys()
		return err
	})
	for _, key := range keys {
		for i, name := range key {
			if at := slices.IndexFunc(e.table.columns, func(c *dialect.Column) bool { return c.Name == name }); at >= 0 {
				key[i] = e.table.columns[at].Field.Name
			}
		}
	}
	return keys, err
}

func (e *editor) columnsNamed(names []string) (columns []*dialect.Column, _ error) {
	for _, name := range names {
		if columns = append(columns, e.table.byName[name]); e.table.byName[name] == nil {
			return nil, e.table.blame(dialect.ErrChanged)
		}
	}
	return columns, nil
}

func (e *editor) Push(action pushdown.Action, values, filters []pushdown.Expr) (rows int64, taken bool, err error) {
	if err := e.checkGuard(action); err != nil {
		return 0, false, err
	}
	filtered, fits := e.table.scan().WithFilters(filters)
	if slices.ContainsFunc(fits, func(fit pushdown.Fit) bool { return fit != pushdown.Exact }) {
		return 0, false, nil
	}
	s := filtered.(*scan)
	push := dialect.Push{Verb: action.Verb, Where: cmp.Or(s.query.Where(), allRows), IsZoned: slices.ContainsFunc(slices.Concat(values, filters), isZoned)}
	if push.Defaults, err = e.columnsNamed(action.Defaults); err != nil {
		return 0, false, err
	}
	for i, field := range action.Columns {
		set := dialect.Assignment{Column: e.table.byName[field.Name], Value: s.query.Term(values[i])}
		if values[i].Op == pushdown.Literal {
			set.Value = sqlgen.Term{Type: values[i].Type, Constant: &values[i].Value}
		} else if set.Value.SQL == "" {
			return 0, false, nil
		}
		for _, path := range values[i].Columns() {
			set.Reads = append(set.Reads, e.table.byName[path[0]])
		}
		if s.use(values[i]); set.Column == nil || set.Value.Type != pushdown.TypeOf(field) {
			return 0, false, nil
		}
		push.Set = append(push.Set, set)
	}
	if !e.readsExactly(s, push.Set) {
		return 0, false, cmp.Or(e.tx.Err(), context.Cause(e.ctx))
	}
	err = e.step(func(tx dialect.Write) (err error) {
		rows, taken, err = tx.Push(push)
		return err
	})
	if taken || err != nil {
		e.noteChange(err)
	}
	return rows, taken, err
}

func isZoned(e pushdown.Expr) bool {
	return e.Type.Kind.IsZoned() || slices.ContainsFunc(e.Args, isZoned)
}

// readsExactly reports whether a statement meets only values that are as the gateway would
// read them. If not, the query that stages its rows widens a type, or says what is wrong.
func (e *editor) readsExactly(s *scan, set []dialect.Assignment) bool {
	var tests []string
	for _, column := range s.used {
		isAssigned := slices.ContainsFunc(set, func(a dialect.Assignment) bool { return a.Column == column })
		isRead := slices.ContainsFunc(set, func(a dialect.Assignment) bool { return slices.Contains(a.Reads, column) })
		if lost := e.table.loss(column).Value; lost != "" && isAssigned && isRead {
			tests = append(tests, lost)
		}
		if column.Inferred && column.Unfit != "" {
			tests = append(tests, column.Unfit)
		}
	}
	if len(tests) == 0 && !slices.ContainsFunc(s.used, func(column *dialect.Column) bool { return column.Unenforced }) {
		return true
	}
	test := "1 = 0"
	if len(tests) > 0 {
		test = anyOf(tests)
	}
	found, err := s.hasRow(e.ctx, e.options.Allocator, test)
	return err == nil && !found
}

// checkGuard refuses an action that foreign keys would carry on to other rows of the table.
func (e *editor) checkGuard(action pushdown.Action) error {
	if !e.options.Guarded || action.Verb == pushdown.Insert {
		return nil
	} else if err := e.checkTested(action); err != nil {
		return err
	}
	own := append([]pushdown.TableName{e.table.Name()}, e.table.remote.Descendants...)
	keys, err := e.table.Keys(e.ctx)
	keys = slices.DeleteFunc(keys, func(key pushdown.KeyColumn) bool {
		if key.References == nil || key.References.Table != e.table.Name() {
			return true
		} else if action.Verb == pushdown.Delete {
			return !acts(key.OnDelete)
		}
		return !acts(key.OnUpdate) || pushdown.FindName(action.Columns, key.References.Column) < 0 && !slices.Contains(action.Defaults, key.References.Column)
	})
	for followed := map[pushdown.TableName]bool{}; len(keys) > 0 && err == nil; keys = keys[1:] {
		child := keys[0].Table
		if slices.Contains(own, child) {
			return e.table.blame(pushdown.Errorf(pushdown.FailedPrecondition,
				"the action of a foreign key could go on to change rows of it that a policy hides; have a user who reads the whole table make the change"))
		} else if followed[child] {
			continue
		}
		var more []pushdown.KeyColumn
		more, err = e.tx.view.keys(e.ctx, child)
		followed[child] = true
		for _, key := range more {
			if key.References != nil && key.References.Table == child && (acts(key.OnDelete) || acts(key.OnUpdate)) {
				keys = append(keys, key)
			}
		}
	}
	return err
}

// checkTested refuses an update after which the database would compute what a policy tests.
func (e *editor) checkTested(action pushdown.Action) error {
	if action.Verb != pushdown.Update || len(e.options.Tested) == 0 {
		return nil
	}
	var found []dialect.Dependency
	err := e.step(func(tx dialect.Write) (err error) {
		found, err = tx.Dependencies()
		return err
	})
	for _, name := range e.options.Tested {
		if column := e.table.byName[name]; column != nil && slices.Contains(found, dialect.Dependency{Kind: dialect.Generated, Name: column.Name}) {
			return e.table.blame(pushdown.Errorf(pushdown.PermissionDenied,
				"its policy tests the generated column %q, whose new values cannot be checked; have a user who reads the whole table make the change", name))
		}
	}
	return err
}

// acts takes a rule that the account is not shown for an action.
func acts(rule string) bool { return rule != "RESTRICT" && rule != "NO ACTION" }
