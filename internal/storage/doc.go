// Package storage lists and reads the files of one source. Every read is pinned
// to the version that was listed, and no path leads outside the source.
package storage
