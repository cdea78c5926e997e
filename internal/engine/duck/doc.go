// Package duck is the embedded DuckDB: an [engine.Engine] in this process, and
// the only package with cgo. It also holds the one mapping between DuckDB's types
// and Arrow's.
package duck
