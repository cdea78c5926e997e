package storage

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The kernel limits watches for each user, so most are left to other programs.
const (
	maxWatches        = 8
	maxWatchedFolders = 16_384
)

var watchSlots = make(chan struct{}, maxWatches)

const changes = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB |
	unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF

// watchable file systems change only through this kernel. A network or FUSE mount
// can change without a word.
var watchable = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.F2FS_SUPER_MAGIC}

// Watch tells whether listing some folders again would find the same. Its zero
// value is ready, and it is safe for concurrent use.
type Watch struct {
	mu      sync.Mutex
	events  int // an inotify descriptor, if open
	open    bool
	cleanup runtime.Cleanup
	// blind says that some change would go unreported.
	blind   bool
	folders int
	// top is the first folder listed. Moving one above it reports nothing.
	top     string
	topInfo fs.FileInfo
}

func closeEvents(events int) {
	_ = unix.Close(events) // it was only read
	<-watchSlots
}

func (w *Watch) reset() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.blind, w.folders = false, 0
	for buffer := make([]byte, 64<<10); w.open; {
		if n, _ := unix.Read(w.events, buffer); n < len(buffer)/2 {
			return
		}
	}
}

func (w *Watch) start() bool {
	select {
	case watchSlots <- struct{}{}:
	default:
		return false
	}
	events, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		<-watchSlots
		return false
	}
	w.events, w.open, w.cleanup = events, true, runtime.AddCleanup(w, closeEvents, events)
	return true
}

// add watches an open folder, which has this path.
func (w *Watch) add(path string, folder *os.File) {
	if w == nil {
		return
	}
	var system unix.Statfs_t
	descriptor := int(folder.Fd())
	err := unix.Fstatfs(descriptor, &system)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.folders++; w.blind || err != nil || !slices.Contains(watchable, uint32(system.Type)) || w.folders > maxWatchedFolders || !w.open && !w.start() {
		w.giveUp()
		return
	}
	if _, err = unix.InotifyAddWatch(w.events, "/proc/self/fd/"+strconv.Itoa(descriptor), changes); err == nil && w.folders == 1 {
		w.top = path
		w.topInfo, err = folder.Stat()
	}
	if err != nil {
		w.giveUp()
	}
}

// inspect gives up on a link, whose file can change by way of another folder.
func (w *Watch) inspect(entries []fs.FileInfo) {
	if w != nil && slices.ContainsFunc(entries, func(entry fs.FileInfo) bool {
		return entry.Mode()&fs.ModeSymlink != 0 || !entry.IsDir() && entry.Sys().(*syscall.Stat_t).Nlink > 1
	}) {
		w.Close()
	}
}

func (w *Watch) giveUp() {
	if w.blind = true; w.open {
		w.open = false
		w.cleanup.Stop()
		closeEvents(w.events)
	}
}

// Unchanged reports true only if nothing has happened, since Begin, in any folder
// that was listed.
func (w *Watch) Unchanged() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.open || w.blind || w.folders == 0 {
		return false
	}
	if waiting, err := unix.IoctlGetInt(w.events, unix.TIOCINQ); err != nil || waiting > 0 {
		return false
	}
	now, err := os.Stat(w.top)
	return err == nil && os.SameFile(now, w.topInfo)
}

// Close stops watching, until the next Begin.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.giveUp()
}
