package encode

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/meta"
)

// These structs stand in for parquet-go's, whose statistics lack the exactness flags
// and the NaN count. Those that the reader decodes lack what it does not use.

type footer struct {
	Version   int32              `thrift:"1,required"`
	Schema    []pq.SchemaElement `thrift:"2,required"`
	Rows      int64              `thrift:"3,required"`
	Groups    []rowGroup         `thrift:"4,required"`
	Notes     []pq.KeyValue      `thrift:"5,optional"`
	CreatedBy string             `thrift:"6,optional"`
	Orders    []pq.ColumnOrder   `thrift:"7,optional"`
}

type rowGroup struct {
	Columns     []columnChunk `thrift:"1,required"`
	PlainBytes  int64         `thrift:"2,required"`
	Rows        int64         `thrift:"3,required"`
	Offset      int64         `thrift:"5,optional"`
	StoredBytes int64         `thrift:"6,optional"`
}

type columnChunk struct {
	Unused int64     `thrift:"2,required"`
	Meta   chunkMeta `thrift:"3,required"`
	meta.PageIndex
}

type chunkMeta struct {
	Type      pq.Type       `thrift:"1,required"`
	Encodings []pq.Encoding `thrift:"2,required"`
	Path      []string      `thrift:"3,required"`
	meta.ChunkMetadata
}

func marshal(value any) []byte { return must(thrift.Marshal(new(thrift.CompactProtocol), value)) }
