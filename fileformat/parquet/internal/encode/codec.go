package encode

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/zstd"
	pq "github.com/parquet-go/parquet-go/format"
)

var zstandard = &zstd.Codec{Level: zstd.SpeedFastest}

// Brotli is left out, as Spark cannot read it.
var codecs = map[string]compress.Codec{
	"": zstandard, "zstd": zstandard, "snappy": &parquet.Snappy, "gzip": &parquet.Gzip,
	"lz4": &parquet.Lz4Raw, "lz4_raw": &parquet.Lz4Raw, "none": &parquet.Uncompressed, "uncompressed": &parquet.Uncompressed,
}

func isWritten(codec pq.CompressionCodec) bool {
	for _, each := range codecs {
		if each.CompressionCodec() == codec {
			return true
		}
	}
	return false
}
