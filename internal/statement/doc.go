// Package statement says what kind of statement a piece of SQL is. It reads
// the head alone: a query goes on to DuckDB verbatim, and so does anything it
// does not recognise, which then gets DuckDB's own syntax error. A write, of which DuckDB
// gives no tree, is cut into its clauses, and each of those goes on as text.
//
// Its refusals are a courtesy, not a guard. Whoever runs a [Query] must still
// check that it is one SELECT.
package statement
