// Package fileformat serves a directory, or a prefix in S3, as a catalog of tables.
//
// This package is the [Source]: it decides which folders and files are tables and
// schemas, parses their options, and registers the table formats. A query then passes
// through these packages:
//
//   - tableformat, as hive or delta, says which files a table has.
//   - internal/table gives them columns, and keeps the result current.
//   - internal/scan skips what it can, and reads the rest.
//   - format, as parquet or text, decodes each file.
//
// internal/write and internal/follow do the same for writes and streams.
//
// A source owns its caches and connections until it is closed. Listings are shared
// between queries, so a query that is cancelled only stops waiting for one.
package fileformat
