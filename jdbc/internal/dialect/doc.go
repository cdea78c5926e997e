// Package dialect is the contract between the shared database source and each
// kind of database.
//
// A [Dialect] makes connections, reads the catalog, decodes rows and spells the SQL
// that sqlgen cannot. The shared source owns the pool, the metadata cache,
// partition_column and which transaction a statement runs in. It also gathers a
// statement's rows, decides whether it may go ahead, and hands them to a [Write] of a
// [Transaction] as one [Change].
package dialect
