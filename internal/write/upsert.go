package write

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/query/policy"
	"flightgate/internal/query/sqltree"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// excluded is what ON CONFLICT calls the row that was to be inserted.
const excluded = "excluded"

// upsertSource makes an INSERT's rows the source of a merge on the table's key. As in
// DuckDB, only the first of several rows with one key counts.
func (l *lowering) upsertSource() error {
	rows, columns, err := l.upsertRows()
	if err != nil {
		return err
	}
	keys, err := l.conflictKeys(columns)
	if err == nil {
		err = policy.CheckKey(l.entry.Table, slices.Concat(keys...))
	}
	if err != nil {
		return err
	}
	casts := make([]string, len(columns))
	for i, column := range columns {
		l.names, casts[i] = append(l.names, sourceColumn{excluded, column.Name}), pushdown.QuoteName(column.Name)
		// A column that stores more than it is read as takes its values as they come.
		if !l.isUntyped(column) && pushdown.SameType(l.writeField(column, pushdown.Type{Kind: pushdown.Double}.Field(column.Name)), column) {
			casts[i] = castOf(casts[i], typeToCompare(column)) + " AS " + casts[i]
		}
	}
	if table := l.request.ParameterRows; table != nil {
		casts = append(casts, pushdown.QuoteNames(table.Schema().Fields()))
	}
	sql := fmt.Sprintf("SELECT %s, row_number() OVER () AS %s FROM %s AS given(%s)", strings.Join(casts, ", "), foundName, enclosed(rows), pushdown.QuoteNames(columns))
	next := func(clause string) {
		sql = "SELECT " + excluded + ".* FROM (" + sql + ") AS " + excluded + " " + clause
	}
	for _, key := range keys {
		if len(keys) > 1 { // which one join could test only pair by pair
			next("ANTI JOIN " + l.table() + " ON " + l.equal(key))
		}
	}
	for _, key := range keys {
		isFirst := fmt.Sprintf("QUALIFY row_number() OVER (PARTITION BY %s ORDER BY %s) = 1", quoteAll(key), foundName)
		for _, column := range key { // a NULL conflicts with nothing
			isFirst += " OR " + pushdown.QuoteName(column) + " IS NULL"
		}
		next(isFirst)
	}
	if l.source, l.on = "("+sql+") AS "+excluded, "ON false"; len(keys) == 1 {
		l.on = "ON " + l.equal(keys[0])
	}
	return nil
}

// typeToCompare keeps an enum's order. DuckDB knows an opaque value only as text.
func typeToCompare(column arrow.Field) string {
	if pushdown.TypeOf(column).Kind == pushdown.Enum {
		return pushdown.TypeName(column)
	}
	return pushdown.TypeName(pushdown.AsResult(column))
}

func (l *lowering) equal(key []string) string {
	tests := make([]string, len(key))
	for i, column := range key {
		tests[i] = l.own(column) + " = " + sourceColumn{excluded, column}.sql()
	}
	return strings.Join(tests, " AND ")
}

// upsertRows returns the INSERT's query, and the table's column for each of its own.
func (l *lowering) upsertRows() (sql string, columns []arrow.Field, _ error) {
	rows := *l.loader
	rows.request.SQL = l.statement.Upsert.Rows.SQL
	values, err := rows.parseValues()
	if err == nil {
		sql, err = rows.typeValues(&values)
	}
	if err == nil {
		columns, err = l.columnsOf("FROM " + enclosed(sql))
	}
	if err == nil {
		columns, err = l.destinations(slices.DeleteFunc(slices.Clone(columns), isAddress))
	}
	if err != nil || !l.describes || len(values.rows) != 1 {
		return sql, columns, err
	}
	for i, cell := range values.rows[0] {
		if parameter, ok := cell.(*sqltree.Parameter); ok {
			values.tree.Replace(&values.rows[0][i], &sqltree.Raw{SQL: l.typed("$"+parameter.Name, columns[i])})
		}
	}
	sql, err = values.tree.Text(l.ctx, l.binder())
	return sql, columns, err
}

// conflictKeys leaves out a key that the rows do not give, as its default is most
// often a new number. Should that be taken, the source refuses the row.
func (l *lowering) conflictKeys(given []arrow.Field) (keys [][]string, _ error) {
	named := l.statement.Upsert.Key
	for _, key := range l.keys {
		isNamed := len(key) == len(named) && !slices.ContainsFunc(key, func(column string) bool {
			return !slices.ContainsFunc(named, func(name string) bool { return pushdown.SameName(name, column) })
		})
		if named == nil || isNamed && keys == nil {
			keys = append(keys, key)
		}
	}
	switch {
	case l.describes:
	case len(l.keys) == 0:
		return nil, l.invalid("ON CONFLICT needs a primary or unique key, and it has none; use MERGE INTO")
	case len(keys) == 0:
		return nil, l.invalid("(%s) is none of its primary and unique keys", quoteAll(named))
	case len(keys) > 1 && l.statement.Clauses[0].Action != statement.DoNothing:
		return nil, l.invalid("it has several keys, so name one: ON CONFLICT (%s) DO UPDATE", quoteAll(keys[0]))
	}
	return slices.DeleteFunc(keys, func(key []string) bool {
		return slices.ContainsFunc(key, func(column string) bool { return pushdown.FindName(given, column) < 0 })
	}), nil
}
