// Package spill holds Arrow batches in order: in memory up to a limit, and beyond
// it in a file without a name, so that a crash leaves nothing behind.
package spill
