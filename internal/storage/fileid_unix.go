//go:build unix

package storage

import (
	"io/fs"
	"syscall"
)

const onlyFolder = syscall.O_DIRECTORY

func linkCount(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Stat_t).Nlink) //nolint:unconvert // it is narrower on some systems
}

func fileID(info fs.FileInfo) (device, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return uint64(stat.Dev), stat.Ino //nolint:unconvert // Dev is narrower on some systems
}
