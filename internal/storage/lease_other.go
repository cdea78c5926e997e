//go:build !linux

package storage

// OpenForWriting reports whether some process is known to be writing a file,
// which only Linux tells.
func OpenForWriting(File) bool { return false }
