package storage

import (
	"io/fs"
	"syscall"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

// OpenForWriting reports whether some process is known to be writing a file,
// which only Linux tells.
func OpenForWriting(File) bool { return false }
