package write

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/carrier"
	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/result"
	"flightgate/internal/query/sqltree"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// Rows of parameters act one after another, which in files is a rewrite for each. But most
// statements tie a parameter to a column, as in WHERE id = ?, and then rows that differ
// in it cannot see each other's changes. Each run of such rows becomes one edit, with
// the parameters as a table.

// batch is an edit that reads its parameters from that table.
type batch struct {
	statement statement.Edit
	ties      []tie
}

// tie says that a row of parameters changes only rows that have its value in a column.
type tie struct {
	column   string
	position int
	// source is the column of a merge's source that has the parameter.
	source sourceColumn
}

var errUnbatched = errors.New("the rows of parameters may depend on each other")

// runAll runs the statement once, or once for each row of parameters.
func (e *edit) runAll(source pushdown.Transaction, parameters array.RecordReader) (err error) {
	if parameters == nil {
		return e.runOnce(source)
	}
	var joined *batch
	for isFirst := true; err == nil && parameters.Next(); {
		for rows, at := parameters.RecordBatch(), int64(0); err == nil && at < rows.NumRows(); isFirst = false {
			next := rows.NewSlice(at, at+joined.independent(rows, at))
			if next.NumRows() > 1 {
				err = e.runJoined(source, joined, next)
			} else {
				e.request.Parameters = next
				err = e.runOnce(source)
			}
			if errors.Is(err, errUnbatched) {
				joined, err = nil, nil
			} else if at += next.NumRows(); isFirst && err == nil && !e.isPushed {
				joined = e.batchOf(rows.Schema())
			}
			next.Release()
		}
	}
	if err = cmp.Or(err, parameters.Err()); err != nil && e.rows > 0 {
		return halfDone{err}
	}
	return err
}

// independent counts the rows, from one on, that differ in their tied parameters.
func (b *batch) independent(rows arrow.RecordBatch, from int64) int64 {
	if b == nil {
		return 1
	}
	seen := map[string]bool{}
	for row := from; row < rows.NumRows(); row++ {
		var key []byte
		for _, tied := range b.ties {
			value := pushdown.ValueAt(pushdown.Type{}, rows.Column(tied.position), int(row))
			key = fmt.Appendf(key, "%d %d %q,", value.Low, value.High, value.Data)
		}
		if seen[string(key)] {
			return row - from
		}
		seen[string(key)] = true
	}
	return rows.NumRows() - from
}

func parameterColumn(position int) string {
	return pushdown.AddressPrefix + "parameter_" + strconv.Itoa(position)
}

func (e *edit) runJoined(source pushdown.Transaction, joined *batch, rows arrow.RecordBatch) (err error) {
	fields := rows.Schema().Fields()
	for i := range fields {
		if fields[i], err = carrier.OfResult(fields[i]); err != nil {
			return errUnbatched
		}
		fields[i].Name = parameterColumn(i)
	}
	held, err := result.Build(arrow.NewSchema(fields, nil), rows.NumRows(), func(i int, to arrow.Field) (arrow.Array, error) {
		return e.cast(rows.Schema().Field(i), rows.Column(i), to, true)
	})
	if err != nil {
		return errUnbatched
	}
	defer held.Release()
	single := e.statement
	defer func() { e.statement, e.joined, e.request.ParameterRows = single, nil, nil }()
	e.statement, e.joined, e.request.Parameters = joined.statement, joined, nil
	e.request.ParameterRows = &plan.Held{Columns: held.Schema(), Rows: engine.Batches{held}}
	return e.runOnce(source)
}

// keepsTies reports whether every row that the changes leave has its parameters' values.
func (b *batch) keepsTies(changes []*change) bool {
	bare := strings.NewReplacer("(", "", ")", "", `"`, "", "\n", "")
	for _, tied := range b.ties {
		for _, c := range changes {
			if at := pushdown.FindName(c.Columns, tied.column); at >= 0 {
				value := bare.Replace(c.values[at])
				if !pushdown.SameName(value, tied.source.name) && !pushdown.SameName(value, bare.Replace(tied.source.sql())) {
					return false
				}
			} else if c.isAction() && c.Verb == pushdown.Insert || slices.Contains(c.Defaults, tied.column) {
				return false
			}
		}
	}
	return true
}

// batchOf returns nil unless the statement ties a parameter to a column.
func (e *edit) batchOf(parameters *arrow.Schema) *batch {
	b, s := &batch{}, e.statement
	if s.With != "" || slices.ContainsFunc(s.Clauses, func(c statement.Clause) bool { return c.When == statement.NotMatchedBySource }) {
		return nil
	}
	s = s.WithParameters(func(name string) string {
		number, _ := strconv.Atoi(name) // a named one then fails to bind
		return parameterColumn(number - 1)
	})
	var pairs [][2]sqltree.Node // a column of the table, and what it equals
	var names []sourceColumn
	var cells []sqltree.Node
	switch {
	case s.Upsert != nil:
		s.Upsert.Rows.SQL, names, cells = e.fromParameters("(" + s.Upsert.Rows.SQL + ") AS " + excluded)
		pairs = e.keyCells(names, cells)
	case s.Verb == "MERGE":
		var sql string
		if sql, names, cells = e.fromParameters(s.Source); names != nil {
			s.Source, pairs = enclosed(sql)+" AS "+pushdown.QuoteName(names[0].table), e.equalities(s)
		}
	case s.Source == "":
		s.Source, pairs = bind.ParametersName, e.equalities(s)
	}
	for _, pair := range pairs {
		if tied, ok := e.tieOf(pair, names, cells, parameters); ok {
			b.ties = append(b.ties, tied)
		}
	}
	if b.statement = s; b.ties == nil {
		return nil
	}
	return b
}

// fromParameters takes a subquery that is one row of expressions, and returns a query with that
// row for each row of parameters. The parameters follow, for the rest of the statement.
func (e *edit) fromParameters(table string) (sql string, names []sourceColumn, cells []sqltree.Node) {
	parsed, err := sqltree.Parse(e.ctx, e.binder(), "FROM "+table)
	if err != nil {
		return "", nil, nil
	}
	from, _ := parsed.Root.(*sqltree.Select).From.(*sqltree.Derived)
	if from == nil || from.Alias == "" || from.Sample != nil {
		return "", nil, nil
	}
	query, _ := from.Query.(*sqltree.Select)
	if query == nil || query.Where != nil || len(query.Modifiers)+len(query.With) > 0 || query.Having != nil || query.Qualify != nil || query.Sample != nil {
		return "", nil, nil
	}
	if list, ok := query.From.(*sqltree.Values); ok && len(list.Rows) == 1 {
		cells = list.Rows[0]
	} else if sqltree.Is[*sqltree.NoTable](query.From) {
		cells = query.Items
	}
	for i, cell := range cells {
		info := cell.(sqltree.Expression).Info()
		if info.Alias = cmp.Or(info.Alias, fmt.Sprint("col", i)); i < len(from.Columns) {
			info.Alias = from.Columns[i]
		}
		if _, err := (&lowering{edit: e}).qualify(cell, statement.Matched); err != nil {
			return "", nil, nil
		}
		names = append(names, sourceColumn{from.Alias, info.Alias})
	}
	if sql, err = sqltree.Print(e.ctx, e.binder(), &sqltree.Select{From: &sqltree.NoTable{}, Grouping: sqltree.ExplicitGrouping, Items: cells}); err != nil {
		return "", nil, nil
	}
	return sql + ", * FROM " + bind.ParametersName, names, cells
}

// keyCells pairs the columns of an upsert's one key with those of its row.
func (e *edit) keyCells(names []sourceColumn, cells []sqltree.Node) (pairs [][2]sqltree.Node) {
	given := make([]arrow.Field, len(names))
	for i, column := range names {
		given[i].Name = column.name
	}
	columns, err := e.destinations(given)
	if err != nil {
		return nil
	}
	keys, _ := (&lowering{edit: e}).conflictKeys(columns)
	for i, column := range columns {
		if names[i].name = column.Name; len(keys) == 1 && slices.Contains(keys[0], column.Name) && i < len(cells) {
			pairs = append(pairs, [2]sqltree.Node{&sqltree.Column{Names: []string{column.Name}}, &sqltree.Column{Names: []string{excluded, column.Name}}})
		}
	}
	return pairs
}

// equalities returns the two sides of each that a statement's condition needs, both ways round.
func (e *edit) equalities(s statement.Edit) (pairs [][2]sqltree.Node) {
	for _, name := range s.Using {
		column := &sqltree.Column{Names: []string{name}}
		pairs = append(pairs, [2]sqltree.Node{column, column})
	}
	condition, err := sqltree.ParseExpression(e.ctx, e.binder(), enclosed(cmp.Or(s.Condition, "true")))
	if err != nil {
		return nil
	}
	for _, conjunct := range sqltree.Conjuncts(condition) {
		if equal, ok := conjunct.(*sqltree.Comparison); ok && equal.Op() == pushdown.Equal {
			pairs = append(pairs, [2]sqltree.Node{equal.Left, equal.Right}, [2]sqltree.Node{equal.Right, equal.Left})
		}
	}
	return pairs
}

func (e *edit) tieOf(pair [2]sqltree.Node, names []sourceColumn, cells []sqltree.Node, parameters *arrow.Schema) (tied tie, ok bool) {
	nameIn := func(n sqltree.Node, table string) string {
		if column, ok := n.(*sqltree.Column); ok && (len(column.Names) == 1 || len(column.Names) == 2 && pushdown.SameName(column.Names[0], table)) {
			return column.Names[len(column.Names)-1]
		}
		return ""
	}
	column, err := e.column(e.existing, nameIn(pair[0], e.alias()))
	if err != nil {
		return tied, false
	}
	value, as := pair[1], pushdown.TypeOf(column)
	for i, each := range names {
		if pushdown.SameName(each.name, nameIn(pair[1], each.table)) {
			value, tied.source = cells[i], each
		}
	}
	// Two values of the parameter must stay two in the column.
	keepsApart := func(t pushdown.Type) bool {
		return t == as && as.Kind.IsOrdered() && !as.Kind.IsFloat() || t.Kind.IsInteger() && as.Kind.IsInteger()
	}
	if cast, isCast := value.(*sqltree.Cast); isCast {
		if to, ok := cast.To.Scalar(); ok && keepsApart(to) {
			value = cast.Value
		}
	}
	for i, given := range parameters.Fields() {
		if nameIn(value, "") == parameterColumn(i) && keepsApart(pushdown.TypeOf(given)) {
			return tie{column.Name, i, tied.source}, true
		}
	}
	return tied, false
}
