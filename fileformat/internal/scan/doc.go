// Package scan reads one version of a file table, of any table format and file format.
//
// A scan takes over what work it can (scan.go), and then skips as much as it may:
// partitions and files by their values and recorded bounds (prune.go, bucket.go), and
// the units of a file, such as row groups, by their footers (plan.go). Footers also
// answer aggregates, and end a LIMIT or a top-N early (first.go), unless the file has deletes.
// Once a footer was read, the table's index of statistics does all that for it (indexed.go).
// What remains is packed into splits, which are plain data (split.go), and is read
// with one file open at a time (read.go). A short top-N reads its keys first, and then only the
// winners (late.go).
//
// Scans are immutable. Planning and reading end with their contexts, and the caller
// releases each batch.
package scan
