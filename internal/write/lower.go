package write

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/carrier"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/sqltree"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// DuckDB gives no tree of a statement that writes, so an edit is lowered to a query for
// its changes. The query has a row for each, in order of its address:
//
//	the address's columns, the clause's number, and each clause's values in turn

// change is one clause, with its columns found.
type change struct {
	pushdown.Action
	clause statement.Clause
	// values has SQL for each of Columns, or an error's message.
	values []string
	// checked are the columns that a row filter needs of the new row. The query
	// gives those that are not assigned after the values.
	checked []string
	// first is the query's column for its first value.
	first int
}

func (c *change) isAction() bool {
	return c.clause.Action != statement.DoNothing && c.clause.Action != statement.DoError
}

func (c *change) assigned() []string {
	names := slices.Clone(c.Defaults)
	for _, column := range c.Columns {
		names = append(names, column.Name)
	}
	return names
}

// unassigned returns the checked columns that keep their values.
func (c *change) unassigned() []string {
	assigned := c.assigned()
	return slices.DeleteFunc(slices.Clone(c.checked), func(name string) bool { return slices.Contains(assigned, name) })
}

// fit gives each column the type in which it takes the query's values.
func (c *change) fit(l *loader, given []arrow.Field) {
	for i, column := range c.Columns {
		if from, err := carrier.OfResult(pushdown.AsResult(given[c.first+i])); err == nil {
			c.Columns[i] = l.writeField(column, from)
		}
	}
}

// lowering writes the query of one edit.
type lowering struct {
	*edit
	request bind.Request
	// address counts the address's columns. Without any the query only shows what is asked.
	address int
	// describes says that the query is only for the types of its parameters.
	describes bool

	// These are a merge's.
	source, on string
	names      []sourceColumn
}

// sourceColumn is one of a merge's source, whose table is unknown if that is a join.
type sourceColumn struct{ table, name string }

func (c sourceColumn) sql() string {
	if c.table == "" {
		return pushdown.QuoteName(c.name)
	}
	return pushdown.QuoteName(c.table) + "." + pushdown.QuoteName(c.name)
}

const (
	changeName = pushdown.AddressPrefix + "change"
	foundName  = pushdown.AddressPrefix + "found"
)

func (l *lowering) isMerge() bool { return l.statement.Verb == "MERGE" || l.statement.Upsert != nil }

func (l *lowering) table() string { return bind.TargetName + " AS " + pushdown.QuoteName(l.alias()) }

func (l *lowering) own(column string) string { return sourceColumn{l.alias(), column}.sql() }

func (l *lowering) changes() (changes []*change, err error) {
	switch {
	case l.statement.Upsert != nil:
		err = l.upsertSource()
	case l.isMerge():
		err = l.mergeSource()
	default:
		_, _, err = l.scope(statement.Clause{If: l.statement.Condition})
	}
	for i := 0; i < len(l.statement.Clauses) && err == nil; i++ {
		var next *change
		next, err = l.change(l.statement.Clauses[i])
		changes = append(changes, next)
	}
	return changes, err
}

// columnsOf returns those of a query, whatever its parameters are.
func (l *lowering) columnsOf(sql string) ([]arrow.Field, error) {
	request := l.request
	request.SQL, request.Parameters = statement.WithoutParameters(l.statement.With+" "+sql), nil
	shape, err := l.service.Binder().Describe(l.ctx, request)
	return shape.Columns, err
}

func (l *lowering) mergeSource() error {
	if l.source, l.on = l.statement.Source, "ON "+enclosed(l.statement.Condition); l.statement.Using != nil {
		l.on = "USING (" + quoteAll(l.statement.Using) + ")"
	}
	parsed, err := sqltree.Parse(l.ctx, l.binder(), "SELECT * FROM "+l.source)
	if err != nil {
		return err
	}
	table := ""
	switch from := parsed.Root.(*sqltree.Select).From.(type) {
	case *sqltree.TableName:
		table = cmp.Or(from.Alias, bind.AliasOf(from.Name))
	case *sqltree.TableFunction:
		table = cmp.Or(from.Alias, from.Call.Name())
	case *sqltree.Derived:
		table = cmp.Or(from.Alias, "unnamed_subquery")
	}
	columns, err := l.columnsOf(parsed.SQL)
	for _, column := range slices.DeleteFunc(slices.Clone(columns), isAddress) {
		l.names = append(l.names, sourceColumn{table, column.Name})
	}
	return err
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = pushdown.QuoteName(name)
	}
	return strings.Join(quoted, ", ")
}

var verbs = map[statement.Action]pushdown.Verb{statement.DoUpdate: pushdown.Update, statement.DoDelete: pushdown.Delete, statement.DoInsert: pushdown.Insert}

func (l *lowering) change(clause statement.Clause) (_ *change, err error) {
	c := &change{Action: pushdown.Action{Verb: verbs[clause.Action]}, clause: clause}
	if c.clause.If, clause.Values, err = l.scope(clause); err != nil || !c.isAction() {
		c.values = clause.Values
		return c, err
	}
	names, values := clause.Columns, clause.Values
	for _, column := range l.names {
		if clause.Pairing != statement.Listed {
			values = append(values, column.sql())
		}
		if clause.Pairing == statement.ByName {
			names = append(names, column.name)
		}
	}
	if len(names) == 0 && len(values) > 0 {
		for _, column := range l.existing {
			names = append(names, column.Name)
		}
	}
	if len(names) != len(values) {
		return nil, l.invalid("%d values are given for the %d columns %s", len(values), len(names), quoteAll(names))
	}
	given := map[string]string{}
	for i, name := range names {
		column, err := l.column(l.existing, name)
		if _, isTwice := given[column.Name]; err != nil || isTwice {
			return nil, cmp.Or(err, l.invalid("column %q is given twice", column.Name))
		}
		given[column.Name] = values[i]
	}
	for _, column := range l.existing {
		if value, ok := given[column.Name]; value != "" {
			c.Columns, c.values = append(c.Columns, column), append(c.values, l.typed(value, column))
		} else if ok && c.Verb == pushdown.Update {
			c.Defaults = append(c.Defaults, column.Name)
		}
	}
	return c, nil
}

// typed tells DuckDB the type of a parameter that stands alone.
func (l *lowering) typed(value string, column arrow.Field) string {
	if l.describes && strings.TrimSpace(statement.WithoutParameters(value)) == "NULL" {
		return castOf(value, pushdown.TypeName(pushdown.AsResult(column)))
	}
	return enclosed(value)
}

func (l *lowering) query(changes []*change) (string, error) {
	var address, order, items []string
	for i := range l.address {
		address = append(address, l.own(pushdown.AddressName(i))+" AS "+pushdown.AddressName(i))
		order = append(order, strconv.Itoa(i+1))
	}
	slots := make([][]string, len(changes))
	for i, c := range changes {
		c.first, slots[i] = l.address+1+len(items), slices.Clone(c.values)
		for _, column := range c.unassigned() {
			slots[i] = append(slots[i], l.own(column))
		}
		if len(c.checked) > 0 && slices.ContainsFunc(c.Defaults, func(name string) bool { return slices.Contains(c.checked, name) }) {
			return "", pushdown.Errorf(pushdown.PermissionDenied, "table %s: a column that its row filter tests needs a value, not DEFAULT", l.target)
		}
		items = append(items, slots[i]...)
	}
	sql := l.statement.With + " "
	if l.isMerge() {
		sql += l.merge(changes, address, slots, len(items))
	} else {
		for i := range items { // or the WHERE could name one by its text
			items[i] += fmt.Sprintf(" AS %s%d", changeName, i)
		}
		sql += "SELECT " + strings.Join(slices.Concat(address, []string{"0"}, items), ", ") + " FROM " + l.table()
		if l.statement.Source != "" {
			sql += ", " + l.statement.Source
		}
		if l.statement.Condition != "" {
			sql += " WHERE " + enclosed(l.statement.Condition)
		}
	}
	if l.address > 0 {
		sql += " ORDER BY " + strings.Join(order, ", ")
	}
	return sql, nil
}

// merge joins once, and has one CASE choose each row's clause and give its values. So
// no source or condition is evaluated twice, which could give two answers.
func (l *lowering) merge(changes []*change, address []string, slots [][]string, count int) string {
	has := func(when statement.Match) bool {
		return slices.ContainsFunc(changes, func(c *change) bool { return c.clause.When == when })
	}
	isTarget, isSource, source := "true", "true", l.source
	if l.address > 0 {
		isTarget = l.own(pushdown.AddressName(0)) + " IS NOT NULL"
	}
	join := "INNER"
	if has(statement.NotMatched) {
		join = "LEFT"
	}
	if has(statement.NotMatchedBySource) {
		join, isSource = map[string]string{"INNER": "RIGHT", "LEFT": "FULL"}[join], foundName+" IS NOT NULL"
		source += " CROSS JOIN (SELECT true AS " + foundName + ") AS " + foundName + "_in"
	}
	tests := map[statement.Match]string{
		statement.Matched: isTarget + " AND " + isSource, statement.NotMatched: "NOT (" + isTarget + ")", statement.NotMatchedBySource: "NOT (" + isSource + ")",
	}
	var branches, outputs []string
	for i, c := range changes {
		fields := slices.Repeat([]string{"NULL"}, 1+count)
		if c.clause.Action != statement.DoNothing {
			fields[0] = strconv.Itoa(i)
		}
		copy(fields[c.first-l.address:], slots[i])
		for at := range fields {
			fields[at] = fmt.Sprintf("v%d := %s", at, fields[at])
		}
		branches = append(branches, fmt.Sprintf("WHEN %s AND %s THEN struct_pack(%s)", tests[c.clause.When], enclosed(cmp.Or(c.clause.If, "true")), strings.Join(fields, ", ")))
	}
	for i := range l.address {
		outputs = append(outputs, pushdown.AddressName(i))
	}
	for at := range 1 + count {
		outputs = append(outputs, fmt.Sprintf("%s.v%d", changeName, at))
	}
	chosen := append(slices.Clip(address), "CASE "+strings.Join(branches, " ")+" END AS "+changeName)
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s %s JOIN %s %s) WHERE %s.v0 IS NOT NULL",
		strings.Join(outputs, ", "), strings.Join(chosen, ", "), source, join, l.table(), l.on, changeName)
}
