package meta

import (
	"errors"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

// These structs stand in for those of the format package, which cannot tell an
// absent null count or checksum from zero and lack the exactness flags. They
// also leave out what the reader never uses, so cached footers stay small.

type fileMetadata struct {
	Schema       []pq.SchemaElement `thrift:"2,required"`
	Rows         int64              `thrift:"3,required"`
	Groups       []groupMetadata    `thrift:"4,required"`
	Properties   []pq.KeyValue      `thrift:"5,optional"`
	CreatedBy    string             `thrift:"6,optional"`
	ColumnOrders []columnOrder      `thrift:"7,optional"`
	Encryption   *struct{}          `thrift:"8,optional"`
}

type columnOrder struct {
	TypeDefined *struct{} `thrift:"1,optional"`
	TotalFloat  *struct{} `thrift:"2,optional"`
}

type groupMetadata struct {
	Chunks []Chunk `thrift:"1,required"`
	Rows   int64   `thrift:"3,required"`
}

// Chunk is one column of one row group.
type Chunk struct {
	OtherFile string        `thrift:"1,optional"`
	Meta      ChunkMetadata `thrift:"3,required"`
	PageIndex
}

// PageIndex places the two indexes of a chunk's pages.
type PageIndex struct {
	OffsetIndexOffset int64 `thrift:"4,optional"`
	OffsetIndexLength int32 `thrift:"5,optional"`
	ColumnIndexOffset int64 `thrift:"6,optional"`
	ColumnIndexLength int32 `thrift:"7,optional"`
}

// ChunkMetadata places and describes a chunk's pages.
type ChunkMetadata struct {
	Codec            pq.CompressionCodec `thrift:"4,required"`
	Values           int64               `thrift:"5,required"`
	UncompressedSize int64               `thrift:"6,required"`
	CompressedSize   int64               `thrift:"7,required"`
	DataOffset       int64               `thrift:"9,required"`
	DictionaryOffset int64               `thrift:"11,optional"`
	Statistics       Statistics          `thrift:"12,optional"`
	BloomOffset      int64               `thrift:"14,optional"`
	BloomLength      int32               `thrift:"15,optional"`
}

// Statistics are those of a chunk or a page.
type Statistics struct {
	SignedMax []byte             `thrift:"1,optional"`
	SignedMin []byte             `thrift:"2,optional"`
	Nulls     thrift.Null[int64] `thrift:"3,optional"`
	Distinct  thrift.Null[int64] `thrift:"4,optional"`
	Max       []byte             `thrift:"5,optional"`
	Min       []byte             `thrift:"6,optional"`
	MaxExact  thrift.Null[bool]  `thrift:"7,optional"`
	MinExact  thrift.Null[bool]  `thrift:"8,optional"`
	NaNs      thrift.Null[int64] `thrift:"9,optional"`
}

// PageHeader precedes each page. Its type says which of the last three is set.
type PageHeader struct {
	Type             pq.PageType             `thrift:"1,required"`
	UncompressedSize int32                   `thrift:"2,required"`
	CompressedSize   int32                   `thrift:"3,required"`
	Checksum         thrift.Null[int32]      `thrift:"4,optional"`
	V1               DataHeader              `thrift:"5,optional"`
	Dictionary       pq.DictionaryPageHeader `thrift:"7,optional"`
	V2               pq.DataPageHeaderV2     `thrift:"8,optional"`
}

// DataHeader describes a data page of the first version.
type DataHeader struct {
	Values      int32       `thrift:"1,required"`
	Encoding    pq.Encoding `thrift:"2,required"`
	DefEncoding pq.Encoding `thrift:"3,required"`
	RepEncoding pq.Encoding `thrift:"4,required"`
}

// Start is the offset of the chunk's first page. Writers leave either offset
// zero when there is no such page.
func (c *Chunk) Start() int64 {
	if at := c.Meta.DictionaryOffset; at > 0 && (at < c.Meta.DataOffset || c.Meta.DataOffset == 0) {
		return at
	}
	return c.Meta.DataOffset
}

func (c *Chunk) End() int64 { return c.Start() + c.Meta.CompressedSize }

const (
	maxThriftDepth = 32
	// maxThriftItems is for any list, and all lists of structs together. An item of a few bytes may
	// decode to hundreds.
	maxThriftItems = 1 << 21
)

var (
	errThriftShape = errors.New("a list is too long or nested too deeply")
	errThriftSize  = errors.New("the lists have too many items")
)

// guardedReader stops the Thrift decoder from allocating or recursing as far
// as a damaged length tells it to.
type guardedReader struct {
	thrift.BytesReader
	decoder *thrift.Decoder
	size    int
	items   int
	open    []int32 // structs yet to end, at each depth
}

var guardedReaders = sync.Pool{New: func() any {
	r := &guardedReader{BytesReader: new(thrift.CompactProtocol).NewReaderFromBytes(nil)}
	r.decoder = thrift.NewDecoder(r)
	return r
}}

// DecodeThrift returns the bytes it consumed. Strings in into alias data.
func DecodeThrift(data []byte, into any) (int, error) {
	r := guardedReaders.Get().(*guardedReader)
	defer guardedReaders.Put(r)
	defer r.ResetBytes(nil)
	r.ResetBytes(data)
	r.size, r.items, r.open = len(data), 0, r.open[:0]
	err := r.decoder.Decode(into)
	return r.BytesRead(), err
}

func (r *guardedReader) ReadField() (thrift.Field, error) {
	field, err := r.BytesReader.ReadField()
	switch last := len(r.open) - 1; {
	case err != nil:
	case field.Type == thrift.STRUCT:
		err = r.enter(1)
	case field.Type == thrift.MAP || field.Type == thrift.SET:
		err = errThriftShape
	case field.Type == thrift.STOP && last >= 0:
		if r.open[last]--; r.open[last] == 0 {
			r.open = r.open[:last]
		}
	}
	return field, err
}

func (r *guardedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	if list.Type == thrift.STRUCT {
		r.items += int(list.Size)
	}
	switch {
	case err != nil || list.Size == 0:
	case list.Size < 0, int(list.Size) > r.size-r.BytesRead(),
		list.Type == thrift.LIST, list.Type == thrift.SET, list.Type == thrift.MAP:
		err = errThriftShape
	case max(r.items, int(list.Size)) > maxThriftItems:
		err = errThriftSize
	case list.Type == thrift.STRUCT:
		err = r.enter(list.Size)
	}
	return list, err
}

func (r *guardedReader) enter(structs int32) error {
	if r.open = append(r.open, structs); len(r.open) > maxThriftDepth {
		return errThriftShape
	}
	return nil
}

// Discard lets the decoder skip an unused string without copying it.
func (r *guardedReader) Discard(n int) (int, error) {
	return r.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}
