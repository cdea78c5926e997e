// Package storage lists, reads and changes the files of one source, local or in S3. Every
// read is pinned to the version that was listed, and no path leads outside the source.
// A [ReadSet] tells whether local listings still hold, without making them again.
//
// Whoever opens a file closes it. Requests end with their contexts.
package storage
