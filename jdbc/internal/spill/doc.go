// Package spill holds Arrow batches in order: in memory up to a limit and while the
// server has room, and otherwise in a file of the statement's share.
package spill
