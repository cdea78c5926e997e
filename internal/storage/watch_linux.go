package storage

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"golang.org/x/sys/unix"
)

// Watches spare a query that needs every partition a stat of every file. On 10,000 files
// in 1,000 partitions (2 cores, ext4, paired medians) count(*) takes 17 ms with them and
// 47 ms without, and a lookup by key 31 ms and 60 ms. A query of one partition checks only
// that folder anyway, and gains under 1% on 10,000 files or on 100,000.

const changes = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB |
	unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF

// recentEvents is how far [Arrivals] can fall behind.
const recentEvents = 4096

const zfsMagic = 0x2fc12fc1

// watchable file systems change only through this kernel. A network or FUSE mount
// can change without a word.
var watchable = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
}

// watch counts a folder's inotify events for as long as anything refers to it.
type watch struct {
	events atomic.Uint64
	id     int
	_      *byte // the runtime batches tiny values without pointers, and may never clean those up
}

// notifier is the process's one inotify instance. The kernel queues an event before
// the call that caused it returns, so reading the queue misses no finished change.
type notifier struct {
	mu         sync.Mutex
	descriptor int
	most       int // watches; zero if there is no instance
	watches    map[int]weak.Pointer[watch]
	events     uint64
	recent     [recentEvents]event // each at its count
	buffer     [16 << 10]byte
}

var sharedNotifier = sync.OnceValue(func() *notifier {
	descriptor, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return &notifier{}
	}
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches") // or else the least that kernels allow
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	// The limit is for each user, so half is left to other programs.
	return &notifier{descriptor: descriptor, most: max(limit, 8192) / 2, watches: map[int]weak.Pointer[watch]{}}
})

// watchFolder returns an open folder's watch and its count so far, or nil.
func watchFolder(folder *os.File) (*watch, uint64) {
	var system unix.Statfs_t
	descriptor := int(folder.Fd())
	if unix.Fstatfs(descriptor, &system) != nil || !slices.Contains(watchable, uint32(system.Type)) {
		return nil, 0
	}
	n := sharedNotifier()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.most == 0 {
		return nil, 0
	}
	id, err := unix.InotifyAddWatch(n.descriptor, "/proc/self/fd/"+strconv.Itoa(descriptor), changes)
	if err != nil {
		return nil, 0
	}
	if known := n.watches[id].Value(); known != nil {
		return known, known.events.Load()
	}
	if len(n.watches) >= n.most {
		n.remove(id)
		return nil, 0
	}
	added := &watch{id: id}
	n.watches[id] = weak.Make(added)
	runtime.AddCleanup(added, n.release, id)
	return added, 0
}

func (n *notifier) release(id int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if known, ok := n.watches[id]; ok && known.Value() == nil { // unless the folder is watched anew
		n.remove(id)
	}
}

func (n *notifier) remove(id int) {
	delete(n.watches, id)
	_, _ = unix.InotifyRmWatch(n.descriptor, uint32(id)) // it ends with its folder too
}

// countEvents brings every watch up to date, and returns a count that moves when any does.
func countEvents() uint64 {
	n := sharedNotifier()
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.drain()
}

// eventsSince returns those of all watches after a count, if none is forgotten.
func eventsSince(count uint64) (events []event, complete bool) {
	n := sharedNotifier()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.drain()-count > recentEvents {
		return nil, false
	}
	for ; count < n.events; count++ {
		events = append(events, n.recent[count%recentEvents])
	}
	return events, true
}

func (n *notifier) drain() uint64 {
	if n.most == 0 {
		return 0
	}
	// Only what is queued now is read, so that a busy writer cannot keep this going.
	waiting, err := unix.IoctlGetInt(n.descriptor, unix.TIOCINQ)
	for err == nil && waiting > 0 {
		var size int
		if size, err = unix.Read(n.descriptor, n.buffer[:]); err == nil {
			waiting -= size
			n.count(n.buffer[:size])
		}
	}
	if err != nil && !errors.Is(err, unix.EAGAIN) {
		n.notifyAll()
	}
	return n.events
}

func (n *notifier) count(events []byte) {
	order := binary.NativeEndian
	for ; len(events) > 0; events = events[unix.SizeofInotifyEvent+order.Uint32(events[12:]):] {
		mask, arrival := order.Uint32(events[4:]), event{}
		if mask == unix.IN_MOVED_TO || mask == unix.IN_CREATE|unix.IN_ISDIR {
			arrival = event{name: unix.ByteSliceToString(events[unix.SizeofInotifyEvent:]), isFolder: mask != unix.IN_MOVED_TO}
		}
		if mask&unix.IN_Q_OVERFLOW != 0 {
			n.notifyAll()
		} else {
			n.notify(n.watches[int(order.Uint32(events))], arrival)
		}
	}
}

func (n *notifier) notifyAll() {
	for _, each := range n.watches {
		n.notify(each, event{})
	}
}

func (n *notifier) notify(pointer weak.Pointer[watch], what event) {
	if w := pointer.Value(); w != nil {
		w.events.Add(1)
		what.watch = w.id
		n.recent[n.events%recentEvents] = what
		n.events++
	}
}
