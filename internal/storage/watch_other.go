//go:build !linux

package storage

import (
	"io/fs"
	"os"
)

// Watch vouches for nothing on this system.
type Watch struct{}

func (*Watch) reset()                {}
func (*Watch) add(string, *os.File)  {}
func (*Watch) inspect([]fs.FileInfo) {}
func (*Watch) Unchanged() bool       { return false }
func (*Watch) Close()                {}
