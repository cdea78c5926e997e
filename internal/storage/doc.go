// Package storage lists and reads the files of one source, local or in S3. Every
// read is pinned to the version that was listed, and no path leads outside the source.
package storage
