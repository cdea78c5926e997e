// Package streaming hands out a growing table's rows in numbered batches, each
// exactly once. It follows Spark Structured Streaming:
//
//  1. A batch's end offset is synced to the offset log before anyone is told of it.
//  2. The batch is read, as often as need be, always with the same input.
//  3. Its commit is synced to the commit log.
//  4. Only then may the source forget it.
//
// A client drives these steps (batches.go), or a runner does for a stream that
// writes into a table (sink.go). Under follow, batches are called epochs, and an
// epoch of a source that can be followed flows to the client before step 1
// (follow.go).
//
// A stream is one folder of the state folder. The first process to use it locks
// that folder until it ends.
package streaming
