// Package zstd compresses and decompresses pages with the reference Zstandard library.
//
// On a web log and on TPC-DS it decodes 1.13 times as fast as klauspost/compress. At the
// fastest level it encodes 1.1 to 1.4 times as fast, into 11 to 15% fewer bytes.
package zstd

import (
	"errors"
	"sync"

	reference "github.com/DataDog/zstd"
	"github.com/klauspost/compress/zstd"

	"flightgate/internal/buffers"
)

// BlockBytes is the most that one block of a frame holds.
const BlockBytes = 128 << 10

var errFrame = errors.New("it is not valid Zstandard")

var contexts = sync.Pool{New: func() any { return reference.NewCtx() }}

// Encode returns src compressed at the fastest level, in dst if that has room.
func Encode(dst, src []byte) ([]byte, error) {
	c := contexts.Get().(reference.Ctx)
	defer contexts.Put(c)
	return c.CompressLevel(dst, src, reference.BestSpeed)
}

// Decode returns how much of dst it filled. It fails if that is too short.
func Decode(dst, src []byte) (int, error) {
	if len(dst) == 0 || len(src) == 0 || !isFrames(src) {
		return 0, errFrame
	}
	c := contexts.Get().(reference.Ctx)
	defer contexts.Put(c)
	return c.DecompressInto(dst, src)
}

// isFrames keeps a file from the library's decoders of draft formats, which no Parquet
// writer has used and which are not kept safe against damage.
func isFrames(src []byte) bool {
	const checksumBytes = 4
	for len(src) > 0 {
		var header zstd.Header
		if header.Decode(src) != nil {
			return false
		}
		end := header.HeaderSize + int(header.SkippableSize)
		for last := header.Skippable; !last; {
			if end, last = skipBlock(src, end); end < 0 {
				return false
			}
		}
		if header.HasCheckSum {
			end += checksumBytes
		}
		if end > len(src) {
			return false
		}
		src = src[end:]
	}
	return true
}

// skipBlock returns the end of the block at src[at:], or -1 if src lacks some of it.
func skipBlock(src []byte, at int) (end int, last bool) {
	const headerBytes, repeated = 3, 1
	if at+headerBytes > len(src) {
		return -1, true
	}
	header := int(src[at]) | int(src[at+1])<<8 | int(src[at+2])<<16
	size := header >> 3
	if header>>1&3 == repeated {
		size = 1
	}
	if end = at + headerBytes + size; end > len(src) {
		return -1, true
	}
	return end, header&1 == 1
}

// openFrame starts a frame of no stated size, with no checksum and a window of 128 MiB.
var openFrame = []byte{0x28, 0xb5, 0x2f, 0xfd, 0, (27 - 10) << 3}

// Head decodes as many of the first blocks as surely fit dst, and returns their size. src
// may be cut short. The blocks get a frame of their own, since the library's decoder of
// streams would copy each of them twice.
func Head(dst, src []byte) int {
	var header zstd.Header
	if header.Decode(src) != nil || header.Skippable {
		return 0
	}
	first := header.HeaderSize
	last, end := first, first
	for range len(dst) / BlockBytes {
		next, isLast := skipBlock(src, end)
		if next >= 0 {
			last, end = end, next
		}
		if isLast {
			break
		}
	}
	if end == first {
		return 0
	}
	frame := buffers.Get(len(openFrame) + end - first)
	defer buffers.Put(frame)
	blocks := frame[copy(frame, openFrame):]
	copy(blocks, src[first:end])
	blocks[last-first] |= 1
	if n, err := Decode(dst, frame); err == nil {
		return n
	}
	return 0
}
