package engine

import (
	"crypto/rand"
	"os"

	"golang.org/x/sys/unix"
)

// descriptorFolder is where a process finds its open files by number.
const descriptorFolder = "/proc/self/fd/"

// namelessFile is held in memory, so it needs no writable disk.
func namelessFile() (*os.File, error) {
	name := "flightgate-" + rand.Text()
	descriptor, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), name), nil
}
