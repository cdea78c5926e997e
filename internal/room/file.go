package room

import (
	"errors"
	"io"
	"os"
	"sync"

	"flightgate/internal/state"
)

// blockBytes is the unit in which a file takes room, and uses it again.
const blockBytes = 256 << 10

// File keeps bytes until they have been read back. It has no name on the disk, so a crash
// leaves nothing, and takes only as much of it as the most that it has held at once.
// One goroutine may write while others read.
type File struct {
	share *Share
	// prefersMemory puts each block in memory if there is room.
	prefersMemory bool

	mu     sync.Mutex
	size   int64
	blocks map[int64]*block // by number
	disk   *os.File
	length int64   // of disk
	vacant []int64 // places in disk
}

// block is in memory, or else at a place in the file.
type block struct {
	memory []byte
	place  int64
	freed  int64
}

// NewFile returns one that is all on the disk, once it is written to.
func (s *Share) NewFile() *File { return &File{share: s, blocks: map[int64]*block{}} }

// NewBuffer returns a file that goes to the disk only as far as memory is short.
func (s *Share) NewBuffer() *File {
	f := s.NewFile()
	f.prefersMemory = true
	return f
}

// Size counts all that has been written, and so is the offset of the next byte.
func (f *File) Size() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.size
}

// Write appends.
func (f *File) Write(data []byte) (written int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for written < len(data) {
		number, within := f.size/blockBytes, f.size%blockBytes
		b, piece := f.blocks[number], data[written:min(len(data), written+int(blockBytes-within))]
		if b == nil {
			if b, err = f.newBlock(); err != nil {
				return written, err
			}
			f.blocks[number] = b
		}
		if b.memory != nil {
			b.memory = append(b.memory, piece...)
		} else if _, err := f.disk.WriteAt(piece, b.place+within); err != nil {
			return written, state.SpillFault(err)
		}
		written, f.size = written+len(piece), f.size+int64(len(piece))
	}
	return written, nil
}

func (f *File) newBlock() (*block, error) {
	switch last := len(f.vacant) - 1; {
	case f.blocks == nil:
		return nil, os.ErrClosed
	case f.prefersMemory && f.size == 0: // most are small, and not worth a file
		f.share.Add(blockBytes)
		return &block{memory: []byte{}}, nil
	case f.prefersMemory && f.share.Take(blockBytes):
		return &block{memory: make([]byte, 0, blockBytes)}, nil
	case last >= 0:
		b := &block{place: f.vacant[last]}
		f.vacant = f.vacant[:last]
		return b, nil
	case f.disk == nil:
		disk, err := os.CreateTemp(f.share.pool.dir, "rows-")
		if err == nil {
			f.disk, err = disk, os.Remove(disk.Name())
		}
		if err != nil {
			return nil, state.SpillFault(err)
		}
	}
	if err := f.share.account.Disk(blockBytes); err != nil {
		return nil, err
	}
	f.length += blockBytes
	return &block{place: f.length - blockBytes}, nil
}

// ReadAt reads bytes that have been written and not freed.
func (f *File) ReadAt(into []byte, offset int64) (read int, _ error) {
	for read < len(into) {
		within := offset % blockBytes
		piece := into[read:min(len(into), read+int(blockBytes-within))]
		f.mu.Lock()
		var b block
		found, disk := f.blocks[offset/blockBytes], f.disk
		isThere := found != nil && offset+int64(len(piece)) <= f.size
		if isThere {
			b = *found
		}
		f.mu.Unlock()
		if !isThere {
			return read, io.ErrUnexpectedEOF
		} else if b.memory != nil {
			copy(piece, b.memory[within:])
		} else if _, err := disk.ReadAt(piece, b.place+within); errors.Is(err, io.EOF) {
			return read, io.ErrUnexpectedEOF
		} else if err != nil {
			return read, state.SpillFault(err)
		}
		read, offset = read+len(piece), offset+int64(len(piece))
	}
	return read, nil
}

// Free says, once for each byte, that it will not be read again.
func (f *File) Free(offset, size int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for end := offset + size; offset < end && f.blocks != nil; {
		number := offset / blockBytes
		b, next := f.blocks[number], min(end, (number+1)*blockBytes)
		if b.freed, offset = b.freed+next-offset, next; b.freed == blockBytes {
			f.drop(number)
		}
	}
}

func (f *File) drop(number int64) {
	if b := f.blocks[number]; b.memory != nil {
		f.share.Add(-blockBytes)
	} else {
		f.vacant = append(f.vacant, b.place)
	}
	delete(f.blocks, number)
}

// Close frees everything. It may be called again.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for number := range f.blocks {
		f.drop(number)
	}
	if f.disk != nil {
		_ = f.disk.Close()                  // nothing in it is needed
		_ = f.share.account.Disk(-f.length) // only growth is refused
	}
	f.blocks, f.disk, f.length, f.vacant = nil, nil, 0, nil
}
