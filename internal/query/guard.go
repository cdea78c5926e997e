package query

import (
	"slices"
	"strings"

	"flightgate/pushdown"
)

// allowedTableFunctions read nothing but their arguments.
var allowedTableFunctions = []string{"range", "generate_series", "unnest", "json_each", "json_tree"}

// refusedFunctions take SQL text, or reveal or change the engine's state.
var refusedFunctions = []string{
	"json_serialize_sql", "json_deserialize_sql", "json_serialize_plan", "duckdb_format_sql",
	"current_setting", "getvariable", "current_query", "current_schemas", "in_search_path", "write_log",
	"pg_get_viewdef", "pg_get_constraintdef", "get_block_size", "format_type", "stats",
	"nextval", "currval", "setval",
}

var queryKinds = []string{"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}

// checkAllowed refuses what user SQL may not do. The engine is sealed as well;
// this gives the clearer error.
func checkAllowed(query node) (err error) {
	query.walk(func(n node) {
		if err != nil {
			return
		}
		switch name := n.function(); {
		case n["cte_map"] != nil && !slices.Contains(queryKinds, n.kind()):
			err = pushdown.Errorf(pushdown.PermissionDenied, "a query cannot hold a statement that writes")
		case n.kind() == "TABLE_FUNCTION" && !slices.Contains(allowedTableFunctions, n.child("function").function()):
			err = pushdown.Errorf(pushdown.PermissionDenied, "the table function %s is not allowed; query a source's tables, or use one of: %s",
				n.child("function").function(), strings.Join(allowedTableFunctions, ", "))
		case slices.Contains(refusedFunctions, name) || strings.HasPrefix(name, "__internal"):
			err = pushdown.Errorf(pushdown.PermissionDenied, "the function %s is not allowed: it takes SQL text or exposes the engine", name)
		case n["at_clause"] != nil:
			err = pushdown.Errorf(pushdown.Unimplemented, "time travel with AT is not supported")
		}
	})
	return err
}

// eachTable visits the references to tables, leaving out those to a common
// table expression in scope.
func eachTable(n node, inScope []string, visit func(table node)) {
	if n.kind() == "BASE_TABLE" {
		name := n.tableName()
		if len(name) > 1 && name[0] == "recurring" {
			name = name[1:]
		}
		if len(name) > 1 || !slices.Contains(inScope, pushdown.FoldName(name[0])) {
			visit(n)
		}
		return
	}
	for _, common := range n.commonTables() {
		eachTable(common.child("value"), inScope, visit)
		inScope = append(slices.Clip(inScope), pushdown.FoldName(common.text("key")))
	}
	n.eachChild(func(key string, child node) {
		switch {
		case key == "cte_map":
		case key == "right" && n.kind() == "RECURSIVE_CTE_NODE":
			eachTable(child, append(slices.Clip(inScope), pushdown.FoldName(n.text("cte_name"))), visit)
		default:
			eachTable(child, inScope, visit)
		}
	})
}
