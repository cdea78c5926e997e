package query

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"

	"flightgate/internal/engine"
)

// isRowByRow reports whether a query gives the same rows when it runs on each
// part of its one table apart.
func (q *boundQuery) isRowByRow(query node) bool {
	if query.kind() != "SELECT_NODE" || len(query.commonTables()) > 0 || query.text("aggregate_handling") != "STANDARD_HANDLING" {
		return false
	}
	from := query.child("from_table")
	if query["having"] != nil || query["qualify"] != nil || query["sample"] != nil || from["sample"] != nil ||
		len(query.list("modifiers"))+len(query.list("group_sets"))+len(query.list("group_expressions")) > 0 {
		return false
	}
	spansRows := func(n node) bool {
		return n.class() == "WINDOW" || n.class() == "SUBQUERY" ||
			n.class() == "FUNCTION" && n.function() != "unnest" && q.service.engine.FunctionKind(n.function()) == engine.OtherFunction
	}
	if (node{"clauses": []any{query["select_list"], query["where_clause"]}}).contains(spansRows) {
		return false
	}
	return from.kind() == "BASE_TABLE" || from.kind() == "SUBQUERY" && q.isRowByRow(from.child("subquery").child("node"))
}

// clockNames read the clock, though DuckDB does not list them as doing so.
var clockNames = []string{
	"current_timestamp", "current_time", "localtime", "localtimestamp",
	"current_localtime", "current_localtimestamp", "age", "ago", "pg_postmaster_start_time", "pg_conf_load_time",
}

// calls reports whether a query calls a function of the given kind.
func (q *boundQuery) calls(query node, kind engine.FunctionKind) bool {
	return query.contains(func(n node) bool {
		name := calledName(n)
		if name == "" || name == "error" { // which only ever ends the query
			return false
		}
		return q.service.engine.FunctionKind(name) == kind || kind == engine.PerQuery && slices.Contains(clockNames, name)
	})
}

// isTimeless reports whether the query binds the same at any moment.
func (q *boundQuery) isTimeless() bool { return !q.calls(q.tree.root(), engine.PerQuery) }

// isOrdered reports whether the user's query ends with an ORDER BY.
func isOrdered(query node) bool {
	return slices.ContainsFunc(query.nodes("modifiers"), func(modifier node) bool { return modifier.kind() == "ORDER_MODIFIER" })
}

// fixSeeds gives every sample a seed, so that a ticket draws the same rows.
func fixSeeds(query node) {
	query.walk(func(n node) {
		if n["sample_size"] != nil && n["seed"] == json.Number("-1") {
			n["seed"], n["repeatable"] = json.Number(strconv.Itoa(int(rand.Int32()))), true
		}
	})
}
