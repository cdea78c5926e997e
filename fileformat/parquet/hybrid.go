package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack"
)

// hybrid decodes the mix of repeated and bit-packed runs that holds levels and
// dictionary indexes. Unlike a decoder of whole pages it can stop anywhere and
// skip cheaply. Its input must be part of borrowed memory, for the padding.
type hybrid struct {
	data   []byte
	width  int
	left   int    // values left in the current run
	value  int32  // of a repeated run
	packed []byte // of a bit-packed run, else nil
	at     int    // values already taken from packed
}

func (h *hybrid) nextRun() {
	for h.left == 0 {
		header, size := binary.Uvarint(h.data)
		if size <= 0 || header>>32 != 0 {
			damaged("a page has too few levels or indexes")
		}
		h.data = h.data[size:]
		count := int(header >> 1)
		if header&1 == 1 && h.width > 0 {
			// Some writers cut the last run short of its declared length.
			size = min(count*h.width, len(h.data))
			h.packed, h.at, h.left = h.data[:size], 0, 8*count
			if size < count*h.width {
				h.left = 8 * size / h.width
			}
		} else {
			size = (h.width + 7) / 8
			var value [4]byte
			copy(value[:], h.data[:size])
			h.packed, h.value, h.left = nil, int32(binary.LittleEndian.Uint32(value[:])), count<<(3*(header&1))
		}
		h.data = h.data[size:]
	}
}

func (h *hybrid) read(dst []int32) {
	for len(dst) > 0 {
		h.nextRun()
		n := min(len(dst), h.left)
		switch offset := h.at % 8; {
		case h.packed == nil:
			fill(dst[:n], h.value)
		case offset == 0:
			bitpack.Unpack(dst[:n], h.packed[h.at/8*h.width:], uint(h.width))
		default: // values are byte-aligned only in groups of eight
			n = min(n, 8-offset)
			for i := range n {
				position := (h.at + i) * h.width
				word := binary.LittleEndian.Uint64(h.packed[position/8 : position/8+8])
				dst[i] = int32(word >> (position % 8) & (1<<h.width - 1))
			}
		}
		h.at, h.left, dst = h.at+n, h.left-n, dst[n:]
	}
}

func (h *hybrid) skip(n int) {
	for n > 0 {
		h.nextRun()
		step := min(n, h.left)
		h.at, h.left, n = h.at+step, h.left-step, n-step
	}
}

// skipIfAll skips n values if they are all one run of value.
func (h *hybrid) skipIfAll(n int, value int32) bool {
	h.nextRun()
	if h.packed != nil || h.value != value || h.left < n {
		return false
	}
	h.left -= n
	return true
}

func levelWidth(maxLevel int32) int { return bits.Len32(uint32(maxLevel)) }

// legacyLevels decodes n levels packed from the high bit down, which only the
// oldest writers use.
func legacyLevels(data []byte, width, n int) hybrid {
	levels := make([]byte, n, n+padding)
	for i := range n * width {
		levels[i/width] = levels[i/width]<<1 | data[i/8]>>(7-i%8)&1
	}
	return hybrid{width: 8, packed: levels, left: n}
}
