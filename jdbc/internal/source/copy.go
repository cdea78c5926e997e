package source

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

var (
	_ pushdown.Copier = (*writer)(nil)
	_ pushdown.Copier = (*editor)(nil)
)

// CanCopy is for an append alone. An overwrite has deleted its rows by the time that it adds any.
func (w *writer) CanCopy() bool {
	_, ok := w.source.dialect.(dialect.Copier)
	return ok && w.intent.Verb == dialect.Append && w.write.Batch == nil
}

func (w *writer) Copy(selections []pushdown.Selection, rows *int64) (bool, error) {
	query := w.table.copying(selections[0], 0, w.write.Schema.Fields(), pushdown.ReadOptions{Allocator: w.loss.allocator})
	if query != nil {
		w.change.Query, w.change.Copied = query, rows
	}
	return query != nil, nil
}

func (e *editor) CanCopy() bool {
	_, ok := e.table.source.dialect.(dialect.Copier)
	return ok && !e.options.Guarded
}

// Copy stages the rows by a statement for each action, and then goes on as for any others.
func (e *editor) Copy(selections []pushdown.Selection, rows *int64) (bool, error) {
	var actions []pushdown.Action
	var queries []*dialect.Statement
	var scans []pushdown.Scan
	for _, selection := range selections {
		query := e.table.copying(selection, len(selection.Values)-len(selection.Columns), selection.Columns, e.options.ReadOptions)
		// Several statements must agree on the rows.
		if query == nil || len(selections) > 1 && selection.Scan.(*scan).mayVary() {
			return false, nil
		}
		actions, queries, scans = append(actions, selection.Action), append(queries, query), append(scans, selection.Scan)
	}
	if err := e.Start(actions); err != nil {
		return false, err
	}
	for i, a := range e.actions {
		a.rows.Query, a.rows.Copied = queries[i], &a.Rows
	}
	e.copied = rows
	return true, e.BeforeRead(scans)
}

// checkOnce refuses copied changes of which two have one address.
func (e *editor) checkOnce(tx dialect.Write, changes []dialect.Staged) error {
	names := dialect.Join(e.address, ", ", func(part dialect.Address) string { return part.Name })
	var arms []string
	for _, change := range changes {
		if *e.copied += change.Rows; change.Verb != pushdown.Insert {
			arms = append(arms, "SELECT "+names+" FROM "+change.From)
		}
	}
	if len(arms) == 0 {
		return nil
	}
	twice, err := tx.Texts("SELECT 1 FROM (" + strings.Join(arms, " UNION ALL ") + ") AS changed GROUP BY " + names + " HAVING count(*) > 1 LIMIT 1")
	if len(twice) > 0 {
		return pushdown.ErrChangedTwice
	}
	return err
}

// copying returns the SELECT of an address and of values for some of the table's columns. It is nil
// unless the database would store just what the gateway would have read and written.
func (t *table) copying(selection pushdown.Selection, address int, columns []arrow.Field, options pushdown.ReadOptions) *dialect.Statement {
	s, ok := selection.Scan.(*scan)
	if !ok || s.table.source != t.source || s.partial || s.sampled || len(s.neverNull) > 0 || s.addsFloats() {
		return nil
	}
	used := *s
	items := make([]string, len(selection.Values))
	for i, value := range selection.Values {
		term := s.query.Term(value)
		if value.Op == pushdown.Literal {
			term = sqlgen.Term{Type: value.Type, Constant: &value.Value}
		} else if s.aggregate == nil {
			used.use(value)
		}
		if items[i] = term.SQL; i >= address && (term.SQL != "" || term.Constant != nil) {
			if column := columns[i-address]; term.Type == pushdown.TypeOf(column) {
				items[i] = t.source.dialect.(dialect.Copier).Stored(t.byName[column.Name], term)
			} else {
				items[i] = ""
			}
		}
	}
	for _, read := range used.reading() {
		// A view may write, which only a read is kept from. A read would also widen a type that a value outgrows.
		if read.table.remote.IsView || slices.ContainsFunc(read.used, func(column *dialect.Column) bool { return column.Inferred }) {
			return nil
		}
	}
	if slices.Contains(items, "") {
		return nil
	}
	statement := used.statement(dialect.Part{}, options)
	statement.SQL = s.query.Selecting(items)
	return &statement
}

// addsFloats marks a sum that a database may give otherwise than it stores a float.
func (s *scan) addsFloats() bool {
	var measures []pushdown.Measure
	if s.aggregate != nil {
		measures = slices.Clone(s.aggregate.Measures)
	}
	for _, r := range s.tree() {
		for _, total := range r.Totals {
			measures = append(measures, total.Measure)
		}
		for _, call := range r.Windows {
			measures = append(measures, call.Measure)
		}
	}
	return slices.ContainsFunc(measures, func(m pushdown.Measure) bool { return m.Func == pushdown.Sum && m.Type.Kind.IsFloat() })
}

// mayVary reports whether the rows can depend on the order of ties.
func (s *scan) mayVary() bool {
	return s.query.Limit() != nil || slices.ContainsFunc(s.tree(), func(r pushdown.Relation) bool { return r.Step == pushdown.Top || r.Step == pushdown.Window })
}

func (s *scan) tree() pushdown.Tree {
	if s.table.composed == nil {
		return nil
	}
	return s.table.composed.tree
}
