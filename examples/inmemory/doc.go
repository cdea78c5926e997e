// Package inmemory is the source that docs/adding-a-source.md builds: tables that
// are Arrow batches in memory.
package inmemory
