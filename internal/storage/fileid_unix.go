//go:build unix

package storage

import (
	"io/fs"
	"syscall"
)

const onlyFolder = syscall.O_DIRECTORY

func fileID(info fs.FileInfo) (device, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return uint64(stat.Dev), stat.Ino //nolint:unconvert // Dev is narrower on some systems
}
