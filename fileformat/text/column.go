package text

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/tidwall/gjson"

	"flightgate/pushdown"
)

// column gathers the values of one field. Unlike Arrow's builders it can take
// back a row, and its memory serves batch after batch.
type column struct {
	field    arrow.Field
	kind     pushdown.Kind
	path     string
	declared bool
	// read is for types of fixed width, and decode for bytes other than text.
	read   valueReader
	decode func(text []byte) ([]byte, bool)
	width  int

	valid    []bool
	data     []byte
	offsets  []int32
	children []*column
	// byName has a struct's members by folded name, nil for those not wanted.
	byName map[string]*column
}

// newColumn takes each date's and number's spelling from spellings, by path.
func newColumn(field arrow.Field, path string, declared bool, spellings map[string]spelling) *column {
	c := &column{field: field, kind: pushdown.TypeOf(field).Kind, path: path, declared: declared}
	switch dataType := field.Type.(type) {
	case *arrow.StructType:
		c.byName = map[string]*column{}
		for _, member := range dataType.Fields() {
			c.children = append(c.children, newColumn(member, memberPath(path, member.Name), declared, spellings))
			c.byName[foldName(member.Name)] = c.children[len(c.children)-1]
		}
	case arrow.ListLikeType:
		c.offsets, c.children = []int32{0}, []*column{newColumn(dataType.ElemField(), path+"[]", declared, spellings)}
	case arrow.FixedWidthDataType:
		how := spellings[path]
		how.lenient = declared
		c.width, c.read = max(1, dataType.BitWidth()/8), how.reader(pushdown.TypeOf(field))
	default:
		c.offsets, c.decode = []int32{0}, decoders[c.kind]
	}
	return c
}

func memberPath(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

func (c *column) endValue() { c.valid = append(c.valid, true) }

func (c *column) endValues(count int) {
	valid := slices.Grow(c.valid, count)
	for range count {
		valid = append(valid, true)
	}
	c.valid = valid
}

// addUsual is addCell for a run of cells, in a loop that keeps to registers. It
// returns the first row that is empty or needs more care.
func (c *column) addUsual(cells *texts, from, to int) int {
	row, data := from, c.data
	if c.kind == pushdown.Varchar {
		offsets := c.offsets
		for ; row < to; row++ {
			text := cells.At(row)
			if len(text) == 0 {
				break
			}
			data = append(data, text...)
			offsets = append(offsets, int32(len(data)))
		}
		c.offsets = offsets
	} else if read, width := c.read, c.width; read != nil {
		for ; row < to; row++ {
			text := cells.At(row)
			if len(text) == 0 {
				break
			}
			value, ok := read(text)
			if !ok {
				break
			}
			data = appendFixed(data, value, width)
		}
	}
	c.data = data
	c.endValues(row - from)
	return row
}

func appendFixed(data []byte, value decimal128.Num, width int) []byte {
	end := len(data) + width
	if data = binary.LittleEndian.AppendUint64(data, value.LowBits()); width > 8 {
		data = binary.LittleEndian.AppendUint64(data, uint64(value.HighBits()))
	}
	return data[:end]
}

func (c *column) endList() {
	c.offsets = append(c.offsets, int32(len(c.children[0].valid)))
	c.endValue()
}

func (c *column) addBytes(value []byte) {
	c.data = append(c.data, value...)
	c.offsets = append(c.offsets, int32(len(c.data)))
	c.endValue()
}

func (c *column) addNull() {
	c.valid = append(c.valid, false)
	switch {
	case c.offsets != nil:
		c.offsets = append(c.offsets, c.offsets[len(c.offsets)-1])
	case c.width > 0:
		c.data = append(c.data, make([]byte, c.width)...)
	default:
		for _, member := range c.children {
			member.addNull()
		}
	}
}

// addCell converts a value's text. For all but text and bytes, blank is NULL.
func (c *column) addCell(text []byte) error {
	if c.kind == pushdown.Varchar {
		c.addBytes(text)
		return nil
	}
	if c.kind != pushdown.Blob {
		if text = bytes.TrimSpace(text); len(text) == 0 {
			c.addNull()
			return nil
		}
	}
	switch {
	case c.read != nil:
		if value, ok := c.read(text); ok {
			c.data = appendFixed(c.data, value, c.width)
			c.endValue()
			return nil
		}
	case c.decode != nil:
		if value, ok := c.decode(text); ok {
			c.addBytes(value)
			return nil
		}
	case json.Valid(text):
		return c.addJSON(gjson.ParseBytes(text))
	}
	return c.misfit(text)
}

func (c *column) misfit(text []byte) error {
	options := "nullstr"
	switch {
	case isNumber(c.kind):
		options = "nullstr and decimal_separator"
	case isMoment(c.kind):
		options = "nullstr, dateformat and timestampformat"
	}
	return invalid("%s does not fit column %q, which is %s; declare another type with the option schema or all_varchar, "+
		"check %s, or leave such rows out with ignore_errors", excerpt(text), c.path, pushdown.TypeName(c.field), options)
}

// truncate keeps the first rows.
func (c *column) truncate(rows int) {
	c.valid = c.valid[:min(rows, len(c.valid))]
	size := len(c.valid) * max(1, c.width)
	if c.offsets != nil {
		c.offsets, size = c.offsets[:len(c.valid)+1], int(c.offsets[len(c.valid)])
	}
	if c.data != nil {
		c.data = c.data[:size]
	}
	for _, child := range c.children {
		child.truncate(size)
	}
}

// export copies the values into Arrow memory.
func (c *column) export(allocator memory.Allocator) arrow.ArrayData {
	var children []arrow.ArrayData
	buffers, nulls := []*memory.Buffer{nil}, 0
	defer func() {
		memory.ReleaseBuffers(buffers)
		for _, child := range children {
			child.Release()
		}
	}()
	allocate := func(size int) []byte {
		buffers = append(buffers, memory.NewResizableBuffer(allocator))
		buffers[len(buffers)-1].Resize(size)
		return buffers[len(buffers)-1].Bytes()
	}
	bitmap := func(isSet func(row int) bool) (set int) {
		bits := allocate(int(bitutil.BytesForBits(int64(len(c.valid)))))
		for row := range c.valid {
			bitutil.SetBitTo(bits, row, isSet(row))
		}
		return bitutil.CountSetBits(bits, 0, len(c.valid))
	}
	if slices.Contains(c.valid, false) {
		buffers = nil
		nulls = len(c.valid) - bitmap(func(row int) bool { return c.valid[row] })
	}
	if c.offsets != nil {
		copy(allocate(len(c.offsets)*arrow.Int32SizeBytes), arrow.Int32Traits.CastToBytes(c.offsets))
	}
	if c.kind == pushdown.Boolean {
		bitmap(func(row int) bool { return c.data[row] != 0 })
	} else if len(c.children) == 0 {
		copy(allocate(len(c.data)), c.data)
	}
	for _, child := range c.children {
		children = append(children, child.export(allocator))
	}
	return array.NewData(c.field.Type, len(c.valid), buffers, children, nulls, 0)
}
