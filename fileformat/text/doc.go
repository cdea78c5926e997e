// Package text reads CSV, TSV, JSON, JSON Lines and plain text, each plain or
// compressed with gzip or zstd.
//
// It finds each file's dialect, header and records, and leaves their values to package
// textvalue. Binding samples a table's files and settles on one layout. Reading holds each
// file to it: a value that does not fit is an error that names the file and line.
package text
