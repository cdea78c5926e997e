package storage

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// OpenForWriting reports whether some process is known to be writing a file. The
// kernel then refuses a read lease. It tells only the file's owner, and only on
// a local file system; otherwise the answer is false.
func OpenForWriting(file File) (writing bool) {
	local, ok := file.(*os.File)
	if !ok {
		return false
	}
	descriptor := local.Fd()
	var system unix.Statfs_t
	if unix.Fstatfs(int(descriptor), &system) != nil {
		return false
	}
	switch uint32(system.Type) { //nolint:gosec // the magic numbers have 32 bits
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false // these also refuse leases on idle files
	}
	// A writer that comes during the lease raises a signal. Go's runtime expects
	// stray ones of this kind, whereas SIGIO ends a process that does not handle it.
	if _, err := unix.FcntlInt(descriptor, unix.F_SETSIG, int(unix.SIGURG)); err != nil {
		return false
	}
	_, err := unix.FcntlInt(descriptor, unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(descriptor, unix.F_SETLEASE, unix.F_UNLCK) // closing the file also ends it
	}
	return errors.Is(err, unix.EAGAIN)
}

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }
