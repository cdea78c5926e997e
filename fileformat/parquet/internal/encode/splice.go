package encode

import (
	"bytes"
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
)

// Only returns an encoding of some columns, whose leaves keep their indexes.
func (e *Encoding) Only(columns []int) *Encoding {
	part := &schema{}
	for _, at := range columns {
		part.columns = append(part.columns, e.schema.columns[at])
		part.leaves = e.schema.columns[at].appendLeaves(part.leaves)
	}
	return &Encoding{schema: part, codec: e.codec}
}

func (n *node) appendLeaves(leaves []*leaf) []*leaf {
	if n.leaf != nil {
		return append(leaves, n.leaf)
	}
	for _, child := range n.children {
		leaves = child.appendLeaves(leaves)
	}
	return leaves
}

// original is an old file whose chunks are copied. Pages hold no offsets, so their
// checksums stay right.
type original struct {
	file   io.ReaderAt
	schema *schema
	footer *meta.Footer
	// encodings are what [meta.Footer] leaves out.
	encodings struct {
		Groups []struct {
			Chunks []struct {
				Meta struct {
					Encodings []pq.Encoding `thrift:"2,optional"`
				} `thrift:"3,required"`
			} `thrift:"1,required"`
		} `thrift:"4,required"`
	}
	// alike has the old file's leaves for each column that it stores as new files do.
	alike [][]int
}

// ReadOriginal implements [format.Splicer].
func (e *Encoding) ReadOriginal(file io.ReaderAt, size int64) (_ format.Original, err error) {
	o := &original{file: file, schema: e.schema}
	if o.footer, err = meta.ReadFooter(file, size, &o.encodings); err != nil {
		return nil, err
	}
	own, err := e.asRead()
	if err != nil {
		return nil, err
	}
	for _, column := range e.schema.columns {
		o.alike = append(o.alike, o.footer.StoresAlike(own, column.name))
	}
	return o, nil
}

// readEmptyFile returns the schema of new files as a reader will take it.
func (e *Encoding) readEmptyFile() (*meta.Footer, error) {
	var empty bytes.Buffer
	if err := e.NewFile(&empty).Finish(); err != nil {
		return nil, err
	}
	return meta.ReadFooter(bytes.NewReader(empty.Bytes()), int64(empty.Len()))
}

func (o *original) Copies(unit, column int) bool {
	return o.alike[column] != nil && !slices.ContainsFunc(o.alike[column], func(leaf int) bool {
		return !isWritten(o.footer.Chunks[unit][leaf].Meta.Codec)
	})
}

func (o *original) Complete(unit int, fresh format.EncodedUnit) (format.EncodedUnit, error) {
	whole := encodedGroup{make([]*chunk, len(o.schema.leaves)), int(o.footer.Units()[unit].Rows)}
	if part, ok := fresh.(encodedGroup); ok {
		for _, c := range part.chunks {
			whole.chunks[c.leaf.index] = c
		}
	}
	var copied []*chunk
	var stored []*meta.Chunk
	for at, column := range o.schema.columns {
		for i, l := range column.appendLeaves(nil) {
			if whole.chunks[l.index] == nil {
				old := o.alike[at][i]
				whole.chunks[l.index] = &chunk{leaf: l, meta: chunkMeta{
					Type: l.physical, Path: l.path, Encodings: o.encodings.Groups[unit].Chunks[old].Meta.Encodings,
				}}
				copied, stored = append(copied, whole.chunks[l.index]), append(stored, &o.footer.Chunks[unit][old])
			}
		}
	}
	o.announce(stored)
	return whole, fault.Attempt(func() {
		for i, c := range copied {
			o.describe(c, stored[i])
		}
	})
}

func (o *original) announce(chunks []*meta.Chunk) {
	remote, ok := o.file.(format.Prefetcher)
	if !ok {
		return
	}
	var ranges [][2]int64
	for _, c := range chunks {
		ranges = append(ranges, [2]int64{c.Start(), c.Meta.CompressedSize})
		if o.hasIndex(c.OffsetIndexOffset, c.OffsetIndexLength) {
			ranges = append(ranges, [2]int64{c.OffsetIndexOffset, int64(c.OffsetIndexLength)})
		}
		if o.hasIndex(c.ColumnIndexOffset, c.ColumnIndexLength) {
			ranges = append(ranges, [2]int64{c.ColumnIndexOffset, int64(c.ColumnIndexLength)})
		}
	}
	remote.Prefetch(ranges)
}

// describe gives c the metadata of a stored chunk, with offsets from its start.
func (o *original) describe(c *chunk, stored *meta.Chunk) {
	start, m := stored.Start(), stored.Meta
	c.copyOf = io.NewSectionReader(o.file, start, m.CompressedSize)
	m.DataOffset, m.DictionaryOffset, m.BloomOffset, m.BloomLength = max(0, m.DataOffset-start), 0, 0, 0
	m.Statistics.SignedMin, m.Statistics.SignedMax = nil, nil
	if c.leaf.bounds == nil {
		m.Statistics = meta.Statistics{Nulls: m.Statistics.Nulls}
	}
	c.meta.ChunkMetadata = m
	c.index.unbounded = !o.readIndex(stored.ColumnIndexOffset, stored.ColumnIndexLength, &c.index.pages) || c.leaf.bounds == nil
	var index pq.OffsetIndex
	if o.readIndex(stored.OffsetIndexOffset, stored.OffsetIndexLength, &index) {
		c.locations = index.PageLocations
	}
	for i := range c.locations {
		c.locations[i].Offset -= start
	}
}

func (o *original) hasIndex(offset int64, length int32) bool {
	return offset > 0 && length > 0 && length <= meta.MaxFooterBytes && int64(length) <= o.footer.DataEnd-offset
}

// readIndex passes over one that cannot be decoded, as readers do.
func (o *original) readIndex(offset int64, length int32, into any) bool {
	if !o.hasIndex(offset, length) {
		return false
	}
	encoded := make([]byte, length)
	meta.ReadFully(o.file, encoded, offset)
	_, err := meta.DecodeThrift(encoded, into)
	return err == nil
}
