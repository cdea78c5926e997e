package mysql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"flightgate/jdbc/internal/dialect"
)

// The work for one row, against that of sending it. MariaDB's plans have no costs before
// version 11, so both servers' are counted from their rows.
const (
	scannedRow  = 0.3
	soughtRow   = 1.5
	bufferedRow = 0.05 // a pair that a block nested loop compares
)

// doubtedRows is the least that either side is taken for, where a table is read again for each row of
// another. InnoDB's counts can be far behind, and the time goes by their product.
const doubtedRows = 1000

// planningTime bounds the estimates, for which MySQL 8 runs any subquery that gives one row.
const planningTime = 2 * time.Second

func (c *conn) Costs(ctx context.Context, statements []dialect.Weighed) ([]dialect.Cost, error) {
	if unindexed(statements[1:]) > 1 {
		return nil, errors.New("the time to join tables without indexes cannot be foreseen")
	}
	ctx, cancel := context.WithTimeout(ctx, planningTime)
	defer cancel()
	costs := make([]dialect.Cost, len(statements))
	for i, statement := range statements {
		rows, err := c.texts(ctx, c.tag+"EXPLAIN FORMAT=JSON "+cmp.Or(statement.Tree, statement.SQL))
		if ctx.Err() != nil && !c.isLent {
			c.kill(ctx)
		}
		if err != nil {
			return nil, err
		}
		var plan any
		if err := json.Unmarshal([]byte(rows[0][0]), &plan); err != nil {
			return nil, err
		}
		whole := loop{rows: 1}
		whole.visit(plan)
		costs[i] = dialect.Cost{Work: whole.work, Rows: whole.rows, IgnoresGroups: true, IsFragile: true}
	}
	return costs, nil
}

func unindexed(reads []dialect.Weighed) (count int) {
	for _, read := range reads {
		if !slices.ContainsFunc(read.Table.Columns, func(c dialect.Column) bool { return c.Indexed }) {
			count++
		}
	}
	return count
}

// loop follows one query's nested loops: the work so far, and the rows that reach the next table.
type loop struct {
	work, rows float64
	// isRepeated says that the next table is read once for each of some other rows.
	isRepeated bool
}

func (l *loop) visit(node any) {
	if list, ok := node.([]any); ok {
		for _, each := range list {
			l.visit(each)
		}
		return
	}
	members, _ := node.(map[string]any)
	if table, ok := members["table"].(map[string]any); ok {
		l.join(table, members["buffer_type"] != nil)
	}
	var correlated []any
	for _, key := range slices.Sorted(maps.Keys(members)) {
		switch list, _ := members[key].([]any); key {
		case "table":
		case "subqueries", "attached_subqueries", "select_list_subqueries":
			correlated = append(correlated, list...)
		case "query_specifications": // of a union
			l.rows = 0
			for _, arm := range list {
				l.rows += l.nest(arm, false)
			}
		default:
			l.visit(members[key])
		}
	}
	l.subqueries(correlated)
}

// nest adds the work of another query, which runs once or for each row, and returns its rows.
func (l *loop) nest(query any, isRepeated bool) float64 {
	inner := loop{rows: 1, isRepeated: isRepeated}
	inner.visit(query)
	if isRepeated {
		inner.work *= l.rows
	}
	l.work += inner.work
	return inner.rows
}

func (l *loop) subqueries(list []any) {
	for _, subquery := range list {
		members, _ := subquery.(map[string]any)
		l.nest(subquery, members["dependent"] != false && members["materialization"] == nil)
	}
}

func (l *loop) join(table map[string]any, isBuffered bool) {
	number := func(otherwise float64, keys ...string) float64 {
		for _, key := range keys {
			switch value := table[key].(type) {
			case float64:
				return value
			case string:
				parsed, _ := strconv.ParseFloat(value, 64)
				return parsed
			}
		}
		return otherwise
	}
	for _, key := range []string{"materialized", "materialized_from_subquery"} {
		query, _ := table[key].(map[string]any)
		l.nest(query, query["lateral"] != nil)
	}
	rows := max(1, number(1, "rows", "rows_examined_per_scan"))
	kept := rows * number(100, "filtered") / 100
	switch access := table["access_type"]; {
	case table["using_join_buffer"] == "hash join":
		l.work += (l.rows + rows) * scannedRow
		kept = max(1, rows/l.rows) // as if by a key, since it would guess a tenth of all pairs
	case isBuffered || table["using_join_buffer"] != nil:
		l.work += rows*scannedRow + max(l.rows, doubtedRows)*max(rows, doubtedRows)*bufferedRow
	case l.isRepeated && (access == "ALL" || access == "index"):
		l.work += max(l.rows, doubtedRows) * max(rows, doubtedRows) * scannedRow
	case access == "ALL" || access == "index" || access == "range":
		l.work += l.rows * rows * scannedRow
	default:
		l.work += l.rows * (soughtRow + rows*scannedRow)
	}
	if table["first_match"] != nil || table["not_exists"] != nil {
		kept = min(kept, 1)
	}
	l.rows = max(1, l.rows*kept)
	l.isRepeated = l.isRepeated || table["access_type"] != "const" && table["access_type"] != "system"
	attached, _ := table["attached_subqueries"].([]any)
	l.subqueries(attached)
}
