//go:build !unix

package storage

import "io/fs"

const onlyFolder = 0

func linkCount(fs.FileInfo) uint64 { return 1 }

// fileID makes do with the time where a listing has no inode.
func fileID(info fs.FileInfo) (device, inode uint64) { return 0, uint64(info.ModTime().UnixNano()) }
