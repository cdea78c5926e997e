// Package fanout routes a write's rows to files, a set for each partition, in
// bounded memory and with few files open. A [format.Encoder] makes their bytes.
//
// Rows wait by partition until they fill a unit, and background jobs then encode and
// write them. When more wait than the server has room for, the largest buffers go out as
// short units, or to a spill file. The caller creates the files, and removes them if the write fails.
// There is no context: [Writer.Abort] stops the jobs and waits for them.
package fanout
