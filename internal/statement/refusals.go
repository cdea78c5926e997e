package statement

import (
	"slices"
	"strings"

	"flightgate/pushdown"
)

var refusals = []struct {
	keywords []string
	code     pushdown.Code
	reason   string
}{
	{
		[]string{"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "CREATE", "DROP", "ALTER", "COMMENT"},
		pushdown.Unimplemented, "is not supported here; a write stands alone, and CREATE, ALTER and DROP take a table, a view, a schema or a stream",
	},
	{
		[]string{"SAVEPOINT", "RELEASE"},
		pushdown.Unimplemented, "is not supported: a transaction is committed or rolled back whole",
	},
	{
		[]string{"PREPARE", "EXECUTE", "DEALLOCATE"},
		pushdown.Unimplemented, "is not supported in SQL; use the client's prepared statements",
	},
	{
		[]string{"COPY", "EXPORT", "IMPORT"},
		pushdown.PermissionDenied, "is not allowed: SQL cannot read or write the server's files; save a result with `flightgate query --output`",
	},
	{
		[]string{"ATTACH", "DETACH", "CONNECT", "DISCONNECT"},
		pushdown.PermissionDenied, "is not allowed: the sources are those given to `flightgate serve`",
	},
	{
		[]string{"INSTALL", "LOAD", "FORCE", "PRAGMA", "CALL", "CHECKPOINT", "VACUUM"},
		pushdown.PermissionDenied, "is not allowed: SQL cannot manage the engine; send a query, EXPLAIN, SET, RESET, SHOW or USE",
	},
}

// refusal explains why a statement that starts with head is not run, or is nil.
func refusal(head token) error {
	for _, kind := range refusals {
		if slices.ContainsFunc(kind.keywords, head.is) {
			return pushdown.Errorf(kind.code, "%s %s", strings.ToUpper(head.value), kind.reason)
		}
	}
	return nil
}
