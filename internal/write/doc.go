// Package write puts rows into tables: those of a query, or of a client's stream.
//
// [Run] gives each batch the table's columns and types, and hands it to the source's
// [pushdown.Writer], which stages the rows and commits them at once. An error, or
// the end of the context, leaves the table as it was.
package write
