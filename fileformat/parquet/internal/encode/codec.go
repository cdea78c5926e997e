package encode

import (
	"github.com/parquet-go/parquet-go"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/zstd"
)

// codec is the half of parquet-go's that a writer needs.
type codec interface {
	CompressionCodec() pq.CompressionCodec
	Encode(dst, src []byte) ([]byte, error)
}

type zstandard struct{}

func (zstandard) CompressionCodec() pq.CompressionCodec  { return pq.Zstd }
func (zstandard) Encode(dst, src []byte) ([]byte, error) { return zstd.Encode(dst, src) }

// Brotli is left out, as Spark cannot read it.
var codecs = map[string]codec{
	"": zstandard{}, "zstd": zstandard{}, "snappy": &parquet.Snappy, "gzip": &parquet.Gzip,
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
