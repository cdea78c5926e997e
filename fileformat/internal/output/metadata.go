package output

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These structs stand in for those of the format package, which lack the
// exactness flags and the NaN count, and give each page header a null count.

type footer struct {
	Version   int32                  `thrift:"1,required"`
	Schema    []format.SchemaElement `thrift:"2,required"`
	Rows      int64                  `thrift:"3,required"`
	Groups    []rowGroup             `thrift:"4,required"`
	Notes     []format.KeyValue      `thrift:"5,optional"`
	CreatedBy string                 `thrift:"6,optional"`
	Orders    []format.ColumnOrder   `thrift:"7,optional"`
}

type rowGroup struct {
	Columns     []columnChunk `thrift:"1,required"`
	PlainBytes  int64         `thrift:"2,required"`
	Rows        int64         `thrift:"3,required"`
	Offset      int64         `thrift:"5,optional"`
	StoredBytes int64         `thrift:"6,optional"`
}

type columnChunk struct {
	Unused           int64     `thrift:"2,required"`
	Meta             chunkMeta `thrift:"3,required"`
	OffsetIndexAt    int64     `thrift:"4,optional"`
	OffsetIndexBytes int32     `thrift:"5,optional"`
	ColumnIndexAt    int64     `thrift:"6,optional"`
	ColumnIndexBytes int32     `thrift:"7,optional"`
}

type chunkMeta struct {
	Type         format.Type             `thrift:"1,required"`
	Encodings    []format.Encoding       `thrift:"2,required"`
	Path         []string                `thrift:"3,required"`
	Codec        format.CompressionCodec `thrift:"4,required"`
	Entries      int64                   `thrift:"5,required"`
	PlainBytes   int64                   `thrift:"6,required"`
	StoredBytes  int64                   `thrift:"7,required"`
	DataAt       int64                   `thrift:"9,required"`
	DictionaryAt int64                   `thrift:"11,optional"`
	Statistics   chunkStatistics         `thrift:"12,required"`
}

type chunkStatistics struct {
	Nulls         int64              `thrift:"3,required"`
	Greatest      []byte             `thrift:"5,optional"`
	Least         []byte             `thrift:"6,optional"`
	GreatestExact thrift.Null[bool]  `thrift:"7,optional"`
	LeastExact    thrift.Null[bool]  `thrift:"8,optional"`
	NaNs          thrift.Null[int64] `thrift:"9,optional"`
}

type pageHeader struct {
	Type        format.PageType                          `thrift:"1,required"`
	PlainBytes  int32                                    `thrift:"2,required"`
	StoredBytes int32                                    `thrift:"3,required"`
	Checksum    int32                                    `thrift:"4,required"`
	Data        thrift.Null[dataPage]                    `thrift:"5,optional"`
	Dictionary  thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
}

type dataPage struct {
	Entries     int32           `thrift:"1,required"`
	Values      format.Encoding `thrift:"2,required"`
	Definitions format.Encoding `thrift:"3,required"`
	Repetitions format.Encoding `thrift:"4,required"`
}

func marshal(value any) []byte { return must(thrift.Marshal(new(thrift.CompactProtocol), value)) }
