// Package table turns a table format's snapshots into tables that can be scanned, and
// keeps them current.
//
// A [Tracker] follows one table as its files change. Each version is a [Table]: the
// snapshot with its partitions, its columns and its file format's layout. Where the
// snapshot has no columns, they come from a sample of the files, and grow by what
// queries find beyond it (growth.go, findings.go).
//
// Tables are immutable and shared between queries. Loads run in the source's
// background, so a query that is cancelled only stops waiting for one.
package table
