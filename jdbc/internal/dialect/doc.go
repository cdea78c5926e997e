// Package dialect is the contract between the shared database source and each
// kind of database.
//
// A [Dialect] makes connections and spells the pieces of SQL that differ. The
// shared source owns the pool, the metadata cache, buffering, partition_column,
// which transaction a statement runs in, and the shape of every statement:
// comparisons, IN, IS NULL, AND, OR, NOT, CASE, coalesce, GROUP BY, HAVING,
// ORDER BY and LIMIT. Constants are written as literals, so a query is only
// text. It also gathers a write's rows, and hands them to the [Writer] as one
// [Change].
package dialect
