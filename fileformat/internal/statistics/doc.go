// Package statistics keeps what footers say of the columns that queries test, in a few
// bytes for each unit of a file, so that pruning needs no footer in memory.
//
// Each version of a file has a slot, which lasts from one version of its table to the next
// (slots.go). A column of a table, in one type, holds a record for each slot that a scan has
// met (column.go), and is cached on its own. A scan reads and fills those that it tests
// through an [Index], in the encoding of cell.go.
//
// Records never change, and are safe for concurrent use. An Index serves one goroutine.
package statistics
