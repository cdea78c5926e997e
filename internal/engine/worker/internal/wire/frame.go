package wire

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
)

// A frame is one batch, or the end of them. As there are many, it is bare numbers: its
// flags, rows and how many more follow. Those are each column's form and then its arrays,
// a parent before its children. An array is its length, offset, NULLs and number of
// buffers, and then the place and the length of each buffer.
type frame []int64

const (
	flagsAt = iota
	rowsAt
	countAt
	headLength
)

// The flags.
const (
	// marked asks for one byte back, when the receiver is done with this frame and all before it.
	marked = 1 << iota
	// last has no batch. A [Reply] follows it.
	last
	// introduced is followed by an introduction.
	introduced
	// delegated has no batch. The recipe of a chore follows it, and an [Outcome] answers it.
	delegated
)

// introduction comes with the first frame of an answer, if there is anything to tell.
type introduction struct {
	Columns Fields
	Planned map[int]int
}

func (f frame) write(lane *Lane) error {
	f[countAt] = int64(len(f) - headLength)
	_, err := lane.out.Write(arrow.GetBytes(f))
	return err
}

// read reuses the frame's memory.
func (f frame) read(lane *Lane) (frame, error) {
	const mostNumbers = 1 << 24
	head, err := lane.in.Peek(headLength * arrow.Int64SizeBytes)
	if err != nil {
		return nil, err
	}
	count := binary.NativeEndian.Uint64(head[countAt*arrow.Int64SizeBytes:])
	f = append(f[:0], make(frame, headLength+min(count, mostNumbers))...)
	_, err = io.ReadFull(lane.in, arrow.GetBytes(f))
	return f, err
}

// The places of a buffer, besides an offset in shared memory.
const (
	absent = -1
	inline = -2 // its bytes follow the frame
)

// The forms of a column.
const (
	plain = iota
	shortDecimal
	newDictionary // the values, and then the indexes
	sameDictionary
)
