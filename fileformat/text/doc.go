// Package text reads CSV, TSV, JSON, JSON Lines and plain text, each plain or
// compressed with gzip or zstd.
//
// [Sniff] samples a table's files and settles on one [Layout]. [NewReader]
// holds each file to it: a value that does not fit is an error that names the
// file and line. DuckDB parses all but the plainest CSV, and never sees a
// file's name.
package text
