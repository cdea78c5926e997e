package decode

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
)

// The delta encodings are decoded here because parquet-go's decoders allocate
// whatever count the data claims.

func takeUvarint(data *[]byte) uint64 {
	value, size := binary.Uvarint(*data)
	if size <= 0 {
		fault.Damaged("delta-encoded values end early")
	}
	*data = (*data)[size:]
	return value
}

func takeVarint(data *[]byte) int64 {
	zigzag := takeUvarint(data)
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Take cuts n bytes off the front of data.
func Take(data *[]byte, n int) []byte {
	if n < 0 || n > len(*data) {
		fault.Damaged("a page is shorter than its contents")
	}
	taken := (*data)[:n]
	*data = (*data)[n:]
	return taken
}

// takeDeltas decodes up to most integers into dst, an empty vector of width 8.
func takeDeltas(dst *vector.Vector, data *[]byte, most int) []int64 {
	blockSize, miniblocks, count := takeUvarint(data), takeUvarint(data), takeUvarint(data)
	last := takeVarint(data)
	if count > uint64(most) || blockSize > maxPageValues || miniblocks == 0 ||
		blockSize < miniblocks || blockSize/miniblocks%8 != 0 {
		fault.Damaged("delta-encoded values have an invalid header")
	}
	values, perMiniblock := vector.View[int64](dst.Extend(int(count))), int(blockSize/miniblocks)
	if count == 0 {
		return nil
	}
	values[0] = last
	for rest := values[1:]; len(rest) > 0; {
		least := takeVarint(data)
		for _, width := range Take(data, int(miniblocks)) {
			if len(rest) == 0 {
				break
			}
			deltas := rest[:min(len(rest), perMiniblock)]
			rest = rest[len(deltas):]
			unpackDeltas(deltas, data, int(width), perMiniblock)
			for i, delta := range deltas {
				last += least + delta
				deltas[i] = last
			}
		}
	}
	return values
}

func unpackDeltas(dst []int64, data *[]byte, width, perMiniblock int) {
	// The last miniblock need not be padded to its full size.
	packed := Take(data, max(min(perMiniblock*width/8, len(*data)), (len(dst)*width+7)/8))
	switch {
	case width > 64:
		fault.Damaged("deltas claim %d bits", width)
	case width == 0:
		clear(dst)
	default:
		bitpack.Unpack(dst, packed, uint(width))
	}
}

func decodeDeltaIntegers(dst *vector.Vector, data []byte, most int) {
	if dst.Width == 8 {
		takeDeltas(dst, &data, most)
		return
	}
	scratch := vector.Vector{Width: 8}
	defer scratch.Reset()
	values := takeDeltas(&scratch, &data, most)
	vector.Cast(vector.View[int32](dst.Extend(len(values))), values)
}

// decodeDeltaStrings decodes lengths and bytes, preceded if prefixed by how
// much each value shares with the one before.
func decodeDeltaStrings(dst *vector.Vector, data []byte, most int, prefixed bool) {
	prefixScratch, lengthScratch := vector.Vector{Width: 8}, vector.Vector{Width: 8}
	defer prefixScratch.Reset()
	defer lengthScratch.Reset()
	var prefixes []int64
	if prefixed {
		prefixes = takeDeltas(&prefixScratch, &data, most)
	}
	lengths := takeDeltas(&lengthScratch, &data, most)
	ends, previous := dst.ExtendOffsets(len(lengths)), 0
	for i, length := range lengths {
		shared, start := 0, len(dst.Data)
		if prefixed {
			shared = int(int32(prefixes[i]))
		}
		suffix := Take(&data, int(int32(length)))
		if shared < 0 || shared > start-previous || dst.Width > 0 && shared+len(suffix) != dst.Width {
			fault.Damaged("a delta-encoded string has an invalid length")
		}
		value := dst.Grow(shared + len(suffix))
		copy(value, dst.Data[previous:previous+shared])
		copy(value[shared:], suffix)
		ends[i], previous = int32(len(dst.Data)), start
	}
}
