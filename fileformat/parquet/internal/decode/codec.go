package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/snappy"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/fileformat/parquet/internal/zstd"
	"flightgate/pushdown"
)

// The codecs are called directly, since parquet-go's wrappers grow their output
// without bound when the input is damaged.

var errWrongSize = errors.New("its size differs from the header's")

var (
	gzipReaders   = sync.Pool{New: func() any { return new(gzip.Reader) }}
	brotliReaders = sync.Pool{New: func() any { return brotli.NewReader(nil) }}
)

// decompress fills dst, which is the end of borrowed memory, exactly.
func decompress(codec pq.CompressionCodec, dst, src []byte) {
	if len(dst) == 0 {
		return
	}
	var err error
	switch codec {
	case pq.Uncompressed:
		copy(dst, src)
		err = checkSize(len(src), dst, nil)
	case pq.Snappy:
		err = snappy.Decode(dst, src)
	case pq.Zstd:
		var size int
		size, err = zstd.Decode(dst, src)
		err = checkSize(size, dst, err)
	case pq.Gzip:
		err = decodeStream[*gzip.Reader](&gzipReaders, dst, src)
	case pq.Brotli:
		err = decodeStream[*brotli.Reader](&brotliReaders, dst, src)
	case pq.Lz4Raw:
		err = decodeLZ4(dst, src)
	case pq.Lz4: // writers disagree on whether this one has Hadoop's framing
		if !decodeHadoopLZ4(dst, src) {
			err = decodeLZ4(dst, src)
		}
	default:
		fault.Fail(pushdown.Unimplemented, "the compression codec %s is not supported; rewrite the file with Snappy or Zstandard", codec)
	}
	if err != nil {
		fault.Damaged("a page cannot be decompressed: %v", err)
	}
}

func checkSize(size int, dst []byte, err error) error {
	if err == nil && size != len(dst) {
		return errWrongSize
	}
	return err
}

// decompressHead returns the start of a page in borrowed memory: about size bytes, or fewer
// if the codec cannot stop early. stored gives up to so many of the page's bytes.
func decompressHead(codec pq.CompressionCodec, size int, stored func(most int) []byte) (head []byte) {
	switch codec {
	case pq.Uncompressed:
		src := stored(size)
		head = vector.Borrow(len(src))
		copy(head, src)
	case pq.Snappy:
		src := stored(size + size/4 + binary.MaxVarintLen32)
		head = vector.Borrow(size)
		head = head[:snappy.Head(head, src)]
	case pq.Zstd:
		size += zstd.BlockBytes - 1 - (size-1)%zstd.BlockBytes
		src := stored(size + HeaderGuess)
		head = vector.Borrow(size)
		head = head[:zstd.Head(head, src)]
	}
	return head
}

type resettable interface {
	io.Reader
	Reset(io.Reader) error
}

func decodeStream[R resettable](pool *sync.Pool, dst, src []byte) error {
	r := pool.Get().(R)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	// Reading on to the end verifies the stream's own checksum.
	if _, err := io.ReadFull(r, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return checkSize(-1, dst, err)
	}
	pool.Put(r)
	return nil
}

func decodeLZ4(dst, src []byte) error {
	size, err := lz4.UncompressBlock(src, dst)
	return checkSize(size, dst, err)
}

func decodeHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		size, compressed := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; size > len(dst) || compressed > len(src) || decodeLZ4(dst[:size], src[:compressed]) != nil {
			return false
		}
		dst, src = dst[size:], src[compressed:]
	}
	return len(dst) == 0 && len(src) == 0
}
