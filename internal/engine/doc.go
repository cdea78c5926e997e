// Package engine is the boundary between the gateway and DuckDB.
//
// DuckDB has two uses. A [Binder] holds empty shadows of tables and turns SQL into
// trees, types and regular SQL, without reading a row. An [Executor] runs SQL that
// the gateway printed, over scans that it asks the caller for. Neither can touch a
// file, a network or an extension, or change its settings.
//
// Only plain data and Arrow batches cross these interfaces. Package worker implements
// them with child processes, in which package duck embeds DuckDB. Cancelling a context
// ends the call that was given it.
package engine
