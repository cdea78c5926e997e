// Package engine is the embedded DuckDB, and the only package with cgo.
//
// It has two uses. A [Binder] holds empty shadows of tables and turns SQL into
// trees, types and regular SQL, without reading a row. An [Executor] runs SQL
// that the gateway printed, over scans that enter through a table function.
// Neither can touch a file, a network or an extension, or change its settings.
//
// This package also holds the one mapping from DuckDB's types to Arrow's.
// Cancelling a context interrupts the call that was given it.
package engine
