package decode

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
)

// Hybrid decodes the mix of repeated and bit-packed runs that holds levels and
// dictionary indexes. Unlike a decoder of whole pages it can stop anywhere and
// skip cheaply. Its input must be part of borrowed memory, for the padding.
type Hybrid struct {
	Data   []byte
	Width  int
	left   int    // values left in the current run
	value  int32  // of a repeated run
	packed []byte // of a bit-packed run, else nil
	at     int    // values already taken from packed
}

func (h *Hybrid) nextRun() {
	for h.left == 0 {
		header, size := binary.Uvarint(h.Data)
		if size <= 0 || header>>32 != 0 {
			fault.Damaged("a page has too few levels or indexes")
		}
		h.Data = h.Data[size:]
		count := int(header >> 1)
		if header&1 == 1 && h.Width > 0 {
			// Some writers cut the last run short of its declared length.
			size = min(count*h.Width, len(h.Data))
			h.packed, h.at, h.left = h.Data[:size], 0, 8*count
			if size < count*h.Width {
				h.left = 8 * size / h.Width
			}
		} else {
			size = (h.Width + 7) / 8
			var value [4]byte
			copy(value[:], h.Data[:size])
			h.packed, h.value, h.left = nil, int32(binary.LittleEndian.Uint32(value[:])), count<<(3*(header&1))
		}
		h.Data = h.Data[size:]
	}
}

// Read fills dst with the next values.
func (h *Hybrid) Read(dst []int32) {
	for len(dst) > 0 {
		if h.left == 0 {
			written, used := vector.UnpackIndexes(dst, h.Data, h.Width)
			if dst, h.Data = dst[written:], h.Data[used:]; len(dst) == 0 {
				return
			}
		}
		h.nextRun()
		n := min(len(dst), h.left)
		switch offset := h.at % 8; {
		case h.packed == nil:
			vector.Fill(dst[:n], h.value)
		case offset == 0:
			bitpack.Unpack(dst[:n], h.packed[h.at/8*h.Width:], uint(h.Width))
		default: // values are byte-aligned only in groups of eight
			n = min(n, 8-offset)
			for i := range n {
				dst[i] = h.packedAt(h.at + i)
			}
		}
		h.at, h.left, dst = h.at+n, h.left-n, dst[n:]
	}
}

func (h *Hybrid) packedAt(i int) int32 {
	bit := uint(i * h.Width)
	return int32(binary.LittleEndian.Uint64(h.packed[bit/8:bit/8+8]) >> (bit % 8) & (1<<h.Width - 1))
}

// ReadLevels is Read for values of up to a byte.
func (h *Hybrid) ReadLevels(dst []byte) {
	scratch := vector.Borrow(4 * len(dst))
	defer vector.GiveBack(scratch)
	for len(dst) > 0 {
		if h.left == 0 {
			written, used := vector.UnpackLevels(dst, h.Data, h.Width)
			if dst, h.Data = dst[written:], h.Data[used:]; len(dst) == 0 {
				return
			}
		}
		h.nextRun()
		n := min(len(dst), h.left)
		if h.packed == nil {
			vector.Fill(dst[:n], byte(h.value))
			h.left -= n
		} else {
			h.Read(vector.View[int32](scratch)[:n])
			vector.Cast(dst, vector.View[int32](scratch)[:n])
		}
		dst = dst[n:]
	}
}

// pick consumes n values, and decodes only those at some ascending positions.
func (h *Hybrid) pick(dst []int32, n int, picks []int32) {
	done := 0
	for i, pick := range picks {
		h.skip(int(pick) - done)
		h.nextRun()
		if done, dst[i] = int(pick), h.value; h.packed != nil {
			dst[i] = h.packedAt(h.at)
		}
	}
	h.skip(n - done)
}

func (h *Hybrid) skip(n int) {
	for n > 0 {
		h.nextRun()
		step := min(n, h.left)
		h.at, h.left, n = h.at+step, h.left-step, n-step
	}
}

// SkipIfAll skips n values if they are all one run of value.
func (h *Hybrid) SkipIfAll(n int, value int32) bool {
	h.nextRun()
	if h.packed != nil || h.value != value || h.left < n {
		return false
	}
	h.left -= n
	return true
}

func LevelWidth(maxLevel int32) int { return bits.Len32(uint32(maxLevel)) }

// LegacyLevels decodes n levels packed from the high bit down, which only the
// oldest writers use.
func LegacyLevels(data []byte, width, n int) Hybrid {
	levels := make([]byte, n, n+vector.Padding)
	for i := range n * width {
		levels[i/width] = levels[i/width]<<1 | data[i/8]>>(7-i%8)&1
	}
	return Hybrid{Width: 8, packed: levels, left: n}
}
