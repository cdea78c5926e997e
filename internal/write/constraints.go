package write

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// constraints spells each column as its field does, and evaluates the defaults.
func (l *loader) constraints(fields []arrow.Field, given statement.Constraints) (kept pushdown.Constraints, err error) {
	spell := func(names []string) (spelt []string) {
		for _, name := range names {
			field, missing := l.column(fields, name)
			if missing != nil {
				err = missing
			} else if !slices.Contains(spelt, field.Name) {
				spelt = append(spelt, field.Name)
			}
		}
		return spelt
	}
	kept = pushdown.Constraints{PrimaryKey: spell(given.PrimaryKey), NotNull: spell(given.NotNull), Defaults: map[string]pushdown.Default{}}
	for _, key := range given.Unique {
		kept.Unique = append(kept.Unique, spell(key))
	}
	for _, field := range fields {
		if sql := given.Defaults[field.Name]; sql != "" && err == nil {
			kept.Defaults[field.Name], err = l.defaultOf(field, sql)
		}
	}
	if _, keeps := l.target.Outside().Source.(pushdown.Constrainer); err == nil && !keeps && !kept.IsZero() {
		err = pushdown.Errorf(pushdown.Unimplemented,
			"table %s: only a database keeps PRIMARY KEY, UNIQUE, NOT NULL and DEFAULT; give each column just a name and a type", l.target)
	}
	return kept, err
}

var nowFunctions = []string{"now", "current_timestamp", "get_current_timestamp", "transaction_timestamp"}

func (l *loader) defaultOf(column arrow.Field, sql string) (pushdown.Default, error) {
	parsed, err := sqltree.ParseExpression(l.ctx, l.binder(), enclosed(sql))
	if err != nil {
		return pushdown.Default{}, engine.WithoutSQL(err)
	}
	e, kind, name := l.service.Engine(), pushdown.TypeOf(column).Kind, sqltree.CalledName(parsed)
	switch isDate := kind == pushdown.Date; {
	case slices.Contains(nowFunctions, name) && (isDate || kind == pushdown.Timestamp || kind == pushdown.TimestampTZ),
		isDate && (name == "current_date" || name == "today"):
		return pushdown.Default{IsNow: true}, nil
	case !hasValues(column), sqltree.Has[*sqltree.Subquery](parsed, nil), sqltree.Has[*sqltree.Column](parsed, nil),
		sqltree.Calls(e, parsed, engine.PerQuery), sqltree.Calls(e, parsed, engine.Volatile):
		return pushdown.Default{}, pushdown.Errorf(pushdown.Unimplemented, "table %s: the default of column %q must be a constant that is not nested "+
			"nor an interval, now() for a timestamp, or current_date for a date; set any other in the database itself", l.target, column.Name)
	}
	value, err := l.constant(sql, column, false)
	return pushdown.Default{Value: value}, err
}

// hasValues reports whether a [pushdown.Value] can hold those of a column.
func hasValues(column arrow.Field) bool {
	kind := pushdown.TypeOf(column).Kind
	return kind != pushdown.Other && kind != pushdown.Interval
}

// enclosed keeps a user's expression whole within the gateway's own SQL.
func enclosed(sql string) string { return "(" + sql + "\n)" }
