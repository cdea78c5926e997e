package textvalue

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/arrays"
	"flightgate/pushdown"
)

// Builder gathers the values of a column, or at its root the rows of a table. Unlike
// Arrow's builders it can take back a row, and its memory serves batch after batch.
type Builder struct {
	*column
	options *Options
	parent  *Builder
	// dataType lacks the members that are not wanted.
	dataType arrow.DataType
	kind     pushdown.Kind
	// whole says that the query asks for all members, and so for any new one.
	whole, open bool

	// read is for types of fixed width, and decode for bytes other than text.
	spelling spelling
	read     valueReader
	decode   func(text []byte) ([]byte, bool)
	width    int

	valid    []byte // 0 for NULL, else 1
	data     []byte
	offsets  []int32
	children []*Builder

	// members are by their place in the schema, nil for those not wanted. lastIn has
	// the number of the last object that had each.
	members []*Builder
	lastIn  []int
	objects int
	lacking *Sample // at the root
}

// everything leads to a column and all within it.
var everything = []pushdown.Path{{}}

// wanted returns, for each member of a struct, the paths within it; nil if none leads there.
func (c *column) wanted(paths []pushdown.Path) [][]pushdown.Path {
	within, byName := make([][]pushdown.Path, len(c.children)), map[string][]pushdown.Path{}
	for _, path := range paths {
		if len(path) == 0 {
			return slices.Repeat([][]pushdown.Path{everything}, len(c.children))
		}
		byName[path[0]] = append(byName[path[0]], path[1:])
	}
	for i, member := range c.children {
		within[i] = byName[member.field.Name]
	}
	return within
}

// NewBuilder returns one for the columns and members at some paths. With star, a column
// that the schema lacks is an error; otherwise it is only noted, for [Builder.Found].
func (s *Schema) NewBuilder(paths []pushdown.Path, star bool, spellings Spellings) *Builder {
	root := s.newBuilder(s.root, paths, spellings)
	root.whole = star
	return root
}

func (s *Schema) newBuilder(c *column, paths []pushdown.Path, spellings Spellings) *Builder {
	b := &Builder{column: c, options: s.options, dataType: c.field.Type, kind: pushdown.TypeOf(c.field).Kind, open: c.isOpen() && !s.options.AllText}
	switch dataType := c.field.Type.(type) {
	case *arrow.StructType:
		b.whole = slices.ContainsFunc(paths, func(path pushdown.Path) bool { return len(path) == 0 })
		b.members, b.lastIn = make([]*Builder, len(c.children)), make([]int, len(c.children))
		var fields []arrow.Field
		for i, within := range c.wanted(paths) {
			if within != nil {
				b.members[i] = s.newBuilder(c.children[i], within, spellings)
				b.children, fields = append(b.children, b.members[i]), append(fields, b.members[i].Field())
			}
		}
		b.dataType = arrow.StructOf(fields...)
	case arrow.ListLikeType:
		b.offsets, b.children = []int32{0}, []*Builder{s.newBuilder(c.children[0], everything, spellings)}
		if dataType.ID() == arrow.MAP {
			b.children[0].dataType = dataType.Elem()
		}
	case arrow.FixedWidthDataType:
		b.spelling = spellings.of[c]
		b.spelling.lenient = c.profile == nil
		b.width, b.read = max(1, dataType.BitWidth()/8), b.spelling.reader(pushdown.TypeOf(c.field))
	default:
		b.offsets, b.decode = []int32{0}, decoders[b.kind]
	}
	for _, child := range b.children {
		child.parent = b
	}
	return b
}

// Field describes what [Builder.Export] returns.
func (b *Builder) Field() arrow.Field {
	field := b.field
	field.Type = b.dataType
	return field
}

// Columns are those that are wanted, in the table's order.
func (b *Builder) Columns() []*Builder { return b.children }

// Column returns that of a key, or nil if it is not wanted or not known.
func (b *Builder) Column(key string) *Builder {
	if at := b.indexOf(key); at >= 0 {
		return b.members[at]
	}
	return nil
}

// Rows counts those that were ended.
func (b *Builder) Rows() int { return len(b.valid) }

// DropRow takes back the values that were added since the last row ended.
func (b *Builder) DropRow() { b.truncate(len(b.valid)) }

// Reset drops all rows.
func (b *Builder) Reset() { b.truncate(0) }

// Cells is a column of CSV fields.
type Cells struct {
	Data  []byte
	Spans []Span
}

// Span places a field in its data.
type Span struct{ Start, End int32 }

// At returns a field's text.
func (c *Cells) At(row int) []byte { return c.Data[c.Spans[row].Start:c.Spans[row].End] }

// EndRows follows the adding of so many values to each column.
func (b *Builder) EndRows(count int) {
	valid := b.valid
	for range count {
		valid = append(valid, 1)
	}
	b.valid = valid
}

// AddUsual is AddCell for a run of cells, in a loop that keeps to registers. It
// returns the first row that is empty or needs more care.
func (b *Builder) AddUsual(cells *Cells, from, to int) int {
	row, data := from, b.data
	if b.kind == pushdown.Varchar && !b.open {
		offsets := b.offsets
		for ; row < to; row++ {
			text := cells.At(row)
			if len(text) == 0 {
				break
			}
			data = append(data, text...)
			offsets = append(offsets, int32(len(data)))
		}
		b.offsets = offsets
	} else if read, width := b.read, b.width; read != nil {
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
	b.data = data
	b.EndRows(row - from)
	return row
}

func appendFixed(data []byte, value decimal128.Num, width int) []byte {
	end := len(data) + width
	if data = binary.LittleEndian.AppendUint64(data, value.LowBits()); width > 8 {
		data = binary.LittleEndian.AppendUint64(data, uint64(value.HighBits()))
	}
	return data[:end]
}

func (b *Builder) endList() {
	b.offsets = append(b.offsets, int32(len(b.children[0].valid)))
	b.EndRows(1)
}

func (b *Builder) addBytes(value []byte) {
	b.data = append(b.data, value...)
	b.offsets = append(b.offsets, int32(len(b.data)))
	b.EndRows(1)
}

// AddNull adds one to a column.
func (b *Builder) AddNull() {
	b.valid = append(b.valid, 0)
	switch {
	case b.offsets != nil:
		b.offsets = append(b.offsets, b.offsets[len(b.offsets)-1])
	case b.width > 0:
		b.data = append(b.data, make([]byte, b.width)...)
	default:
		for _, member := range b.children {
			member.AddNull()
		}
	}
}

// AddCell converts a CSV field. For all but text and bytes, a blank one is NULL.
func (b *Builder) AddCell(text []byte) error { return b.addText(text, JSON{}) }

// addText takes a value's text, and the value too if it is JSON.
func (b *Builder) addText(text []byte, value JSON) error {
	if b.kind == pushdown.Varchar {
		if b.open && (value.Parser != nil && !value.IsString() || IsTyped(string(bytes.TrimSpace(text)))) {
			if err := b.checkWider(text, value); err != nil {
				return err
			}
		}
		b.addBytes(text)
		return nil
	}
	if b.kind != pushdown.Blob {
		if text = bytes.TrimSpace(text); len(text) == 0 {
			b.AddNull()
			return nil
		}
	}
	switch {
	case b.read != nil:
		if read, ok := b.read(text); ok {
			b.data = appendFixed(b.data, read, b.width)
			b.EndRows(1)
			return nil
		}
	case b.decode != nil:
		if decoded, ok := b.decode(text); ok {
			b.addBytes(decoded)
			return nil
		}
	case value.Parser == nil:
		if nested, ok := new(Parser).Parse(text); ok {
			return b.addJSON(nested)
		}
	}
	// Python prints a missing date as nan, but to a number that is a value.
	if IsNullWord(string(text)) || !IsNumber(b.kind) && bytes.EqualFold(text, []byte("nan")) {
		b.AddNull()
		return nil
	}
	if err := b.checkWider(text, value); err != nil {
		return err
	}
	return b.misfit(text)
}

func (b *Builder) misfit(text []byte) error {
	var advice string
	if b.options.Advice != nil {
		advice = b.options.Advice(b.kind)
	}
	return invalid("%s does not fit column %q, which is %s; declare another type with the option types%s", Excerpt(text), b.path, pushdown.TypeName(b.field), pushdown.Public(advice))
}

// truncate keeps the first rows.
func (b *Builder) truncate(rows int) {
	b.valid = b.valid[:min(rows, len(b.valid))]
	size := len(b.valid) * max(1, b.width)
	if b.offsets != nil {
		b.offsets, size = b.offsets[:len(b.valid)+1], int(b.offsets[len(b.valid)])
	}
	if b.data != nil {
		b.data = b.data[:size]
	}
	for _, child := range b.children {
		child.truncate(size)
	}
}

// Export copies the values into Arrow memory.
func (b *Builder) Export(allocator memory.Allocator) arrow.ArrayData {
	p := arrays.Parts{Allocator: allocator}
	defer p.Release()
	p.AddValidity(b.valid)
	if b.offsets != nil {
		copy(p.Overwrite(len(b.offsets)*arrow.Int32SizeBytes), arrow.GetBytes(b.offsets))
	}
	if b.kind == pushdown.Boolean {
		p.AddBitmap(b.data)
	} else if len(b.children) == 0 {
		copy(p.Overwrite(len(b.data)), b.data)
	}
	for _, child := range b.children {
		p.Children = append(p.Children, child.Export(allocator))
	}
	return p.Finish(b.dataType, len(b.valid))
}
