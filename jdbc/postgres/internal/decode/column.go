package decode

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

var (
	errMalformed = pushdown.Errorf(pushdown.DataLoss, "PostgreSQL sent a malformed value")
	// ErrChanged says that values are not of the type that the catalog gave.
	ErrChanged = pushdown.Errorf(pushdown.FailedPrecondition, "its type has changed; run the query again")
)

// column is one Arrow array in the making.
type column struct {
	format   format
	wireSize int // or zero, if it varies
	rows     int
	values   buffer // or offsets
	// text holds the bytes of strings, of which used are filled. For a list,
	// used counts the elements.
	text buffer
	used int
	// nulls has a bit set for each NULL, so other values cost it nothing.
	nulls     buffer
	nullCount int

	capacity   int
	bits       int // of a value or offset
	hasOffsets bool
	lastUsed   int // in the previous batch
	scalar     pushdown.Type
	dataType   arrow.DataType
	element    *column
	members    []column
	oid        uint32
	wireTypes  map[uint32]uint32
}

func (c *column) init(field arrow.Field, wireTypes map[uint32]uint32, allocator memory.Allocator) {
	c.dataType, c.scalar, c.wireTypes = field.Type, pushdown.TypeOf(field), wireTypes
	c.values.allocator, c.text.allocator, c.nulls.allocator = allocator, allocator, allocator
	if fixed, ok := field.Type.(arrow.FixedWidthDataType); ok {
		c.bits = fixed.BitWidth()
	} else if rows, ok := field.Type.(*arrow.StructType); ok {
		c.format, c.members = asStruct, make([]column, rows.NumFields())
		for i := range c.members {
			c.members[i].init(rows.Field(i), wireTypes, allocator)
		}
	} else {
		c.bits, c.hasOffsets = 32, true
	}
	if list, ok := field.Type.(*arrow.ListType); ok {
		c.format, c.element = asList, new(column)
		c.element.init(list.ElemField(), wireTypes, allocator)
	}
}

// expect sets the wire type. An array or a row states those of its parts in each value.
func (c *column) expect(oid uint32) error {
	if c.oid = oid; c.element != nil || c.members != nil {
		return nil
	}
	kind := pushdown.TypeOf(pushdown.AsResult(c.scalar.Field(""))).Kind
	if c.format = formats[pairing{cmp.Or(c.wireTypes[oid], oid), kind}]; c.format == 0 {
		return ErrChanged
	}
	c.wireSize = wireSizes[c.format]
	return nil
}

func (c *column) valueBytes(rows int) int {
	if c.hasOffsets {
		rows++
	}
	return (rows*c.bits + 7) / 8
}

func (c *column) reserve(rows int) {
	c.capacity = rows
	c.values.grow(c.valueBytes(rows))
	for i := range c.members {
		c.members[i].reserve(rows)
	}
}

func (c *column) appendNull() {
	c.nulls.grow((c.capacity + 7) / 8)
	bitutil.SetBit(c.nulls.bytes, c.rows)
	c.nullCount++
	if c.hasOffsets {
		c.endValue()
	}
	for i := range c.members {
		c.members[i].appendNull()
	}
	c.rows++
}

func (c *column) endValue() { native.PutUint32(c.values.bytes[4*c.rows+4:], uint32(c.used)) }

// extend returns the room for a string of the given size, and records its end.
func (c *column) extend(size int) []byte {
	start := c.used
	if c.used += size; c.used > len(c.text.bytes) {
		c.text.grow(max(2*len(c.text.bytes), c.used, c.lastUsed+c.lastUsed/16, 256))
	}
	c.endValue()
	return c.text.bytes[start:c.used]
}

func (c *column) finish() *array.Data {
	c.values.grow(c.valueBytes(c.rows))
	if c.nullCount > 0 {
		c.nulls.grow((c.rows + 7) / 8)
		for i := range c.nulls.bytes {
			c.nulls.bytes[i] ^= 0xff
		}
	}
	var children []arrow.ArrayData
	if c.element != nil {
		child := c.element.finish()
		defer child.Release()
		children = append(children, child)
	}
	for i := range c.members {
		child := c.members[i].finish()
		defer child.Release()
		children = append(children, child)
	}
	buffers := []*memory.Buffer{c.nulls.take((c.rows + 7) / 8)}
	if c.members == nil {
		buffers = append(buffers, c.values.take(c.valueBytes(c.rows)))
	}
	if c.hasOffsets && c.element == nil {
		buffers = append(buffers, c.text.take(c.used))
	}
	data := array.NewData(c.dataType, c.rows, buffers, children, c.nullCount, 0)
	for _, taken := range buffers {
		if taken != nil {
			taken.Release()
		}
	}
	c.lastUsed, c.used, c.rows, c.nullCount, c.capacity = c.used, 0, 0, 0, 0
	return data
}

func (c *column) release() {
	c.values.release()
	c.text.release()
	c.nulls.release()
	if c.element != nil {
		c.element.release()
	}
	for i := range c.members {
		c.members[i].release()
	}
}
