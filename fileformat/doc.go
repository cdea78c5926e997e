// Package fileformat serves a directory of Parquet, Delta, CSV, JSON and text
// data as a catalog of tables. It names the tables, discovers their partitions
// and schemas, caches listings and footers, and decides which files and row
// groups a scan reads. Decoding a file is left to the package of its format.
package fileformat
