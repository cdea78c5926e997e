// Package sqlgen prints the SQL that a source sends to another server.
//
// A [Select] starts as a whole table and takes over work step by step, in the
// order of [pushdown.Offer]. It takes only what gives DuckDB's answer there, and
// says how exact each translation is: a [Term] is an expression's exact value,
// and a [Predicate] is exact or keeps a superset of the rows, which the gateway
// then checks again as a residual.
//
// [Compose] prints a whole [pushdown.Tree], if all of it is exact. The result is a
// table like any other, on which a Select starts.
//
// The package owns the shape of a statement and the operators that every server
// has: comparisons, IN, IS NULL, AND, OR, NOT, CASE and coalesce. A [Dialect]
// supplies the rest: constants, functions, casts and aggregates. Constants are
// written as literals, so a statement is only text.
//
// Everything here is an immutable value, and nothing does I/O. Replicas must
// decide alike, because one may read a split that another planned.
package sqlgen
