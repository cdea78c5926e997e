package output

import (
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"flightgate/pushdown"
)

var zstandard = &zstd.Codec{Level: zstd.SpeedFastest}

// Brotli is left out, as Spark cannot read it.
var codecs = map[string]compress.Codec{
	"": zstandard, "zstd": zstandard, "snappy": &parquet.Snappy, "gzip": &parquet.Gzip,
	"lz4": &parquet.Lz4Raw, "lz4_raw": &parquet.Lz4Raw, "none": &parquet.Uncompressed, "uncompressed": &parquet.Uncompressed,
}

func codecNamed(name string) (compress.Codec, error) {
	codec, ok := codecs[strings.ToLower(name)]
	if !ok {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "unknown compression %q; use zstd, snappy, gzip, lz4 or none", name)
	}
	return codec, nil
}
