// Package meta says what a Parquet file's metadata means: its schema as Arrow types,
// which statistics can be trusted, and how stored values become a table's.
//
// One [Conversion] serves a column's data, dictionaries, statistics and bloom
// filters, so they cannot disagree. It includes Spark's Julian rebasing; see
// [Calendar]. A [Footer] is immutable. Functions without an error result give up
// through package fault.
package meta
