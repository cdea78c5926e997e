package policy

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// CheckedColumns refuses an update that would store over a masked value, or change what
// a mask shows. It returns the columns that [CheckRows] then needs of each new row, or
// none if no row can go out of sight.
func CheckedColumns(table pushdown.Table, verb pushdown.Verb, assigned []string) ([]string, error) {
	guarded, ok := table.(guardedTable)
	if !ok || verb == pushdown.Delete {
		return nil, nil
	}
	p := guarded.policy
	isAssigned := func(column string) bool { return slices.Contains(assigned, column) }
	filtered := slices.Compact(slices.Sorted(slices.Values(p.filter.columns)))
	if verb == pushdown.Insert {
		if at := slices.IndexFunc(filtered, func(column string) bool { return !isAssigned(column) }); at >= 0 {
			return nil, p.denied("a new row needs a value for column %q, which its row filter tests", filtered[at])
		}
		return filtered, nil
	}
	for column, mask := range p.masks {
		if isAssigned(column) {
			return nil, p.denied("column %q is masked, so it cannot be set", column)
		} else if at := slices.IndexFunc(mask.columns, isAssigned); at >= 0 {
			return nil, p.denied("a mask depends on column %q, so it cannot be set", mask.columns[at])
		}
	}
	at := slices.IndexFunc(filtered, isAssigned)
	if at < 0 {
		return nil, nil
	}
	// Whether the row stayed in sight would tell of the masked value.
	if slices.ContainsFunc(filtered, func(column string) bool { return p.masks[column].sql != "" }) {
		return nil, p.denied("its row filter tests column %q together with a masked one, so it cannot be set", filtered[at])
	}
	return filtered, nil
}

// TestedColumns returns those that decide what a table's policy shows.
func TestedColumns(table pushdown.Table) (columns []string) {
	if guarded, ok := table.(guardedTable); ok {
		columns = slices.Clone(guarded.policy.filter.columns)
		for _, mask := range guarded.policy.masks {
			columns = append(columns, mask.columns...)
		}
	}
	return columns
}

// CheckKey refuses an upsert on a masked key, whose values need not tell rows apart.
func CheckKey(table pushdown.Table, key []string) error {
	guarded, ok := table.(guardedTable)
	for _, column := range key {
		if ok && guarded.policy.masks[column].sql != "" {
			return guarded.policy.denied("column %q is masked, so a conflict on it cannot be found; name another key in ON CONFLICT", column)
		}
	}
	return nil
}

// CheckRows fails unless a table's row filter admits every row, given its [CheckedColumns].
func CheckRows(ctx context.Context, table pushdown.Table, rows arrow.RecordBatch, allocator memory.Allocator) error {
	guarded := table.(guardedTable)
	from := engine.Typed(engine.Scan(0), rows.Schema()) + " AS " + guardedName + "(" + pushdown.QuoteNames(rows.Schema().Fields()) + ")"
	hidden, err := engine.Compute(ctx, guarded.engine, engine.Query{
		SQL: "SELECT count(*) FROM " + from + " WHERE (" + guarded.policy.filter.sql + ") IS NOT TRUE", TimeZone: policyZone,
		Schema: arrow.NewSchema([]arrow.Field{pushdown.Type{Kind: pushdown.BigInt}.Field("")}, nil),
	}, rows, allocator)
	if err != nil {
		return guarded.policy.restriction.Conceal(err)
	}
	defer hidden.Release()
	if hidden[0].Column(0).(*array.Int64).Value(0) > 0 {
		return guarded.policy.denied("a row would be outside its row filter, where you could not see it")
	}
	return nil
}

func (p *policy) denied(format string, args ...any) error {
	return pushdown.Errorf(pushdown.PermissionDenied, "table %s: "+format, append([]any{p.restriction.Table}, args...)...)
}
