package bind

import (
	"slices"
	"strings"

	"flightgate/internal/query/sqltree"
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

var errTimeTravel = pushdown.Errorf(pushdown.Unimplemented, "time travel with AT is not supported")

// CheckAllowed refuses what user SQL may not do. The engine is sealed as well;
// this gives the clearer error.
func CheckAllowed(query sqltree.Node) error {
	for n := range sqltree.All[sqltree.Node](query) {
		switch n := n.(type) {
		case *sqltree.QueryBase:
			return pushdown.Errorf(pushdown.PermissionDenied, "a query cannot hold a statement that writes")
		case *sqltree.TableFunction:
			if !slices.Contains(allowedTableFunctions, n.Call.Name()) {
				return pushdown.Errorf(pushdown.PermissionDenied, "the table function %s is not allowed; query a source's tables, or use one of: %s",
					n.Call.Name(), strings.Join(allowedTableFunctions, ", "))
			}
		case *sqltree.Call:
			if slices.Contains(refusedFunctions, n.Name()) || strings.HasPrefix(n.Name(), "__internal") {
				return pushdown.Errorf(pushdown.PermissionDenied, "the function %s is not allowed: it takes SQL text or exposes the engine", n.Name())
			}
		case *sqltree.TableName:
			if n.At != nil {
				return errTimeTravel
			}
		}
	}
	return nil
}
