// Package sqltree is the syntax tree of a SELECT, and the only package that knows
// the keys of the JSON in which DuckDB's parser gives it.
//
// A node is a struct whose tags name those keys. What no field names is kept, so
// that it is printed again and the nodes inside it are still walked. A key that a
// field names and the JSON lacks is an error: a DuckDB that renamed one would
// fail its queries, and not turn a check off.
//
// A tree belongs to whoever parsed it, and is edited in place.
package sqltree
