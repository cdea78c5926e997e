// Package decode turns PostgreSQL's binary rows into Arrow batches. It writes
// straight into the buffers, with no allocation or interface call for a value.
package decode
