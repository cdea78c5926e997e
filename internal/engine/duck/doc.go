// Package duck embeds DuckDB, and is the only package with cgo. Only a worker process
// runs it. It also holds the one mapping between DuckDB's types and Arrow's.
package duck
