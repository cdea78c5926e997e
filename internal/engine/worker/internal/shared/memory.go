package shared

import (
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"flightgate/internal/parallel"
)

// halfBytes leaves room for the batches that a scan on each core has in flight.
var halfBytes = (24 + 4*parallel.Cores) << 20

// region is a file of two halves, as one side maps it.
type region struct {
	file       *os.File
	own, peers []byte
}

// spare regions are emptied and used again, never unmapped. A stray read of a
// released batch then cannot crash the server.
var spare struct {
	sync.Mutex
	regions []*region
}

// Memory is one side's view.
type Memory struct {
	Arena
	region *region
}

// New returns the server's side.
func New() (*Memory, error) {
	r, err := takeRegion()
	if err != nil {
		return nil, err
	}
	m := &Memory{Arena{bytes: r.own}, r}
	// A reader that fails may drop its buffers without freeing them.
	m.vacated = sync.OnceFunc(r.recycle)
	runtime.AddCleanup(m, func(vacated func()) { vacated() }, m.vacated)
	return m, nil
}

// Join returns the worker's side of a [Memory.File].
func Join(file *os.File) (*Memory, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	half := info.Size() / 2
	r, err := mapRegion(file, half, 0, int(half))
	if err != nil {
		return nil, err
	}
	return &Memory{Arena{bytes: r.own}, r}, nil
}

func takeRegion() (r *region, err error) {
	spare.Lock()
	defer spare.Unlock()
	if last := len(spare.regions) - 1; last >= 0 {
		r, spare.regions = spare.regions[last], spare.regions[:last]
		return r, nil
	}
	file, err := unnamedFile()
	if err != nil {
		return nil, err
	}
	if err = file.Truncate(2 * int64(halfBytes)); err == nil {
		r, err = mapRegion(file, 0, int64(halfBytes), halfBytes)
	}
	if err != nil {
		_ = file.Close()
	}
	return r, err
}

func mapRegion(file *os.File, own, peers int64, size int) (r *region, err error) {
	r = &region{file: file}
	if r.own, err = unix.Mmap(int(file.Fd()), own, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return nil, err
	}
	if r.peers, err = unix.Mmap(int(file.Fd()), peers, size, unix.PROT_READ, unix.MAP_SHARED); err != nil {
		_ = unix.Munmap(r.own)
		return nil, err
	}
	return r, nil
}

func (r *region) recycle() {
	if r.file.Truncate(0) == nil && r.file.Truncate(2*int64(halfBytes)) == nil {
		spare.Lock()
		defer spare.Unlock()
		spare.regions = append(spare.regions, r)
	}
}

// File is what the worker inherits.
func (m *Memory) File() *os.File { return m.region.file }

// Peers is the half that the other side writes.
func (m *Memory) Peers() []byte { return m.region.peers }

// Resident returns the bytes that either side has touched.
func (m *Memory) Resident() int64 {
	const blockBytes = 512
	var stat unix.Stat_t
	_ = unix.Fstat(int(m.region.file.Fd()), &stat) // which cannot fail on a file that stays open
	return stat.Blocks * blockBytes
}
