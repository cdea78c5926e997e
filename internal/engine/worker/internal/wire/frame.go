package wire

// frame is one batch, or the end of them.
type frame struct {
	Rows int64
	// Layout has each column's form and then its arrays, a parent before its children.
	// An array is its length, offset, NULLs and number of buffers, and then the place
	// and the length of each buffer.
	Layout []int64
	// Columns come with the first batch, if the receiver does not know them.
	Columns Fields
	// Planned comes with a request's first frame.
	Planned map[int]int
	// Marked asks for one byte back, when the receiver is done with this frame and all before it.
	Marked bool
	// Last has no batch. A [Reply] follows it.
	Last bool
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
