package sqltree

import (
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// clockNames read the clock, though DuckDB does not list them as doing so.
var clockNames = []string{
	"current_timestamp", "current_time", "localtime", "localtimestamp",
	"current_localtime", "current_localtimestamp", "age", "ago", "pg_postmaster_start_time", "pg_conf_load_time",
}

// CalledName is the function that n may call, or empty.
func CalledName(n Node) string {
	if call, ok := n.(*Call); ok {
		return call.Name()
	}
	if column, ok := n.(*Column); ok && len(column.Names) == 1 {
		return pushdown.FoldName(column.Names[0])
	}
	return ""
}

// Calls reports whether any node from n down calls a function of the given kind.
func Calls(e engine.Engine, n Node, kind engine.FunctionKind) bool {
	return Has(n, func(each Expression) bool {
		name := CalledName(each)
		if name == "" || name == "error" { // which only ever ends the query
			return false
		}
		return e.FunctionKind(name) == kind || kind == engine.PerQuery && slices.Contains(clockNames, name)
	})
}

// IsRowCheck finds the CASE in which regular SQL fails a scalar subquery of several rows. Else is its value.
func (c *Case) IsRowCheck() bool {
	return len(c.Whens) == 1 && Has(c.Whens[0].Then, func(text *Constant) bool {
		return strings.HasPrefix(text.Text, "More than one row returned by a subquery")
	})
}
