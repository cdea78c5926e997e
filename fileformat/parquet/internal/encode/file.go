package encode

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
)

// file is a Parquet file being written. After a failed write the rest do
// nothing, and flushing reports it.
type file struct {
	out    *bufio.Writer
	size   int64
	schema *schema
	footer footer
	chunks []*chunk // of every row group, without their data
}

// NewFile implements [format.Encoding].
func (e *Encoding) NewFile(out io.Writer) format.FileWriter {
	s := e.schema
	f := &file{schema: s, out: bufio.NewWriterSize(out, 16<<10), footer: footer{
		Version: 1, CreatedBy: meta.CreatedBy,
		Orders: slices.Repeat([]pq.ColumnOrder{{Value: &pq.TypeDefinedOrder{}}}, len(s.leaves)),
	}}
	if len(s.uuids) > 0 {
		f.footer.Notes = []pq.KeyValue{{Key: meta.UUIDProperty, Value: strings.Join(s.uuids, " ")}}
	}
	if s.note != "" {
		f.footer.Notes = append(f.footer.Notes, pq.KeyValue{Key: meta.ArrowNote, Value: s.note})
	}
	f.write([]byte(meta.Magic))
	return f
}

func (f *file) write(data []byte) (at int64, size int32) {
	_, _ = f.out.Write(data)
	f.size += int64(len(data))
	return f.size - int64(len(data)), int32(len(data))
}

// copy writes a chunk of an old file.
func (f *file) copy(from *io.SectionReader) error {
	const pieceBytes = 4 << 20
	buffer := vector.Borrow(int(min(from.Size(), pieceBytes)))
	defer vector.GiveBack(buffer)
	old, start, size := from.Outer()
	return fault.Attempt(func() {
		for done := int64(0); done < size; done += pieceBytes {
			piece := buffer[:min(size-done, pieceBytes)]
			meta.ReadFully(old, piece, start+done)
			f.write(piece)
		}
	})
}

// Add writes a row group.
func (f *file) Add(unit format.EncodedUnit) (int64, error) {
	encoded := unit.(encodedGroup)
	chunks, group := encoded.chunks, rowGroup{Rows: int64(encoded.rows), Offset: f.size}
	for _, c := range chunks {
		at, _ := f.write(c.data)
		if c.copyOf != nil {
			if err := f.copy(c.copyOf); err != nil {
				return f.size, err
			}
		}
		if c.meta.DataOffset > 0 {
			c.meta.DictionaryOffset = at
		}
		c.data, c.meta.DataOffset = nil, c.meta.DataOffset+at
		for i := range c.locations {
			c.locations[i].Offset += at
		}
		group.Columns = append(group.Columns, columnChunk{Meta: c.meta})
		group.PlainBytes += c.meta.UncompressedSize
	}
	group.StoredBytes = f.size - group.Offset
	f.chunks, f.footer.Groups = append(f.chunks, chunks...), append(f.footer.Groups, group)
	f.footer.Rows += group.Rows
	_, err := f.out.Write(nil) // which returns that of any write so far
	return f.size, err
}

// Finish writes the page indexes and the footer.
func (f *file) Finish() error {
	// A copied chunk may have no index, and some readers fail unless all or none do.
	if !slices.ContainsFunc(f.chunks, func(c *chunk) bool { return len(c.locations) == 0 }) {
		f.writeIndexes()
	}
	f.footer.Schema = f.elements()
	_, size := f.write(marshal(&f.footer))
	f.write(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), meta.Magic...))
	return f.out.Flush()
}

func (f *file) writeIndexes() {
	var columns []*columnChunk
	for _, group := range f.footer.Groups {
		for i := range group.Columns {
			columns = append(columns, &group.Columns[i])
		}
	}
	for i, c := range f.chunks {
		if !c.index.unbounded {
			columns[i].ColumnIndexOffset, columns[i].ColumnIndexLength = f.write(marshal(&c.index.pages))
		}
	}
	for i, c := range f.chunks {
		columns[i].OffsetIndexOffset, columns[i].OffsetIndexLength = f.write(marshal(&pq.OffsetIndex{PageLocations: c.locations}))
	}
}

// elements leaves an untyped leaf so unless the file has a value for it, as a type
// would conflict with the first values that another tool writes.
func (f *file) elements() []pq.SchemaElement {
	elements := slices.Clone(f.schema.elements)
	for index, at := range f.schema.untyped {
		hasValue := func(group rowGroup) bool {
			return group.Columns[index].Meta.Statistics.Nulls.V < group.Columns[index].Meta.Values
		}
		if !slices.ContainsFunc(f.footer.Groups, hasValue) {
			elements[at].LogicalType.Value = &pq.NullType{}
		}
	}
	return elements
}
