package output

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet"
)

const magic = "PAR1"

// file is a Parquet file being written. After a failed write the rest do
// nothing, and flushing reports it.
type file struct {
	target io.WriteCloser
	out    *bufio.Writer
	size   int64
	schema *schema
	footer footer
	chunks []*chunk // of every row group, without their data
}

func newFile(target io.WriteCloser, s *schema) *file {
	f := &file{target: target, schema: s, out: bufio.NewWriterSize(target, 16<<10), footer: footer{
		Version: 1, CreatedBy: parquet.CreatedBy,
		Orders: slices.Repeat([]format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}, len(s.leaves)),
	}}
	if len(s.uuids) > 0 {
		f.footer.Notes = []format.KeyValue{{Key: parquet.UUIDProperty, Value: strings.Join(s.uuids, " ")}}
	}
	f.write([]byte(magic))
	return f
}

func (f *file) write(data []byte) (at int64, size int32) {
	_, _ = f.out.Write(data)
	f.size += int64(len(data))
	return f.size - int64(len(data)), int32(len(data))
}

// addGroup returns the bytes that the row group took.
func (f *file) addGroup(chunks []*chunk, rows int) int64 {
	group := rowGroup{Rows: int64(rows), Offset: f.size}
	for _, c := range chunks {
		at, _ := f.write(c.data)
		if c.meta.DataAt > 0 {
			c.meta.DictionaryAt = at
		}
		c.data, c.meta.DataAt = nil, c.meta.DataAt+at
		for i := range c.locations {
			c.locations[i].Offset += at
		}
		group.Columns = append(group.Columns, columnChunk{Meta: c.meta})
		group.PlainBytes += c.meta.PlainBytes
	}
	group.StoredBytes = f.size - group.Offset
	f.chunks, f.footer.Groups = append(f.chunks, chunks...), append(f.footer.Groups, group)
	f.footer.Rows += group.Rows
	return group.StoredBytes
}

// failed returns the error of any write so far.
func (f *file) failed() error {
	_, err := f.out.Write(nil)
	return err
}

// finish writes the page indexes and the footer.
func (f *file) finish() error {
	var columns []*columnChunk
	for _, group := range f.footer.Groups {
		for i := range group.Columns {
			columns = append(columns, &group.Columns[i])
		}
	}
	for i, c := range f.chunks {
		if !c.index.unbounded {
			columns[i].ColumnIndexAt, columns[i].ColumnIndexBytes = f.write(marshal(&c.index.pages))
		}
	}
	for i, c := range f.chunks {
		columns[i].OffsetIndexAt, columns[i].OffsetIndexBytes = f.write(marshal(&format.OffsetIndex{PageLocations: c.locations}))
	}
	f.footer.Schema = f.elements()
	_, size := f.write(marshal(&f.footer))
	f.write(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), magic...))
	return f.out.Flush()
}

// elements leaves an untyped leaf so unless the file has a value for it, as a type
// would conflict with the first values that another tool writes.
func (f *file) elements() []format.SchemaElement {
	elements := slices.Clone(f.schema.elements)
	for index, at := range f.schema.untyped {
		hasValue := func(group rowGroup) bool {
			return group.Columns[index].Meta.Statistics.Nulls < group.Columns[index].Meta.Entries
		}
		if !slices.ContainsFunc(f.footer.Groups, hasValue) {
			elements[at].LogicalType.Value = &format.NullType{}
		}
	}
	return elements
}
