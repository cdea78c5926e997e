package encode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/vector"
)

// maxBoundBytes cuts long bounds, which would swell the footer.
const maxBoundBytes = 64

// bounder returns the least and greatest of at least one gathered value, or
// nil if they have no order. The results may alias values.
type bounder func(values []byte) (least, greatest []byte)

func numberBounds[T uint8 | int32 | uint32 | int64 | uint64](values []byte) (least, greatest []byte) {
	typed := vector.View[T](values)
	low, high := typed[0], typed[0]
	for _, value := range typed {
		low, high = min(low, value), max(high, value)
	}
	return encoded(low), encoded(high)
}

// floatBounds gives none where there is a NaN, which readers order differently.
func floatBounds[T float32 | float64](values []byte) (least, greatest []byte) {
	low, high := T(math.Inf(1)), T(math.Inf(-1))
	for _, value := range vector.View[T](values) {
		low, high = min(low, value), max(high, value)
	}
	if math.IsNaN(float64(low)) {
		return nil, nil
	}
	// The format asks that a bound of zero covers both signs.
	if low == 0 {
		low = T(math.Copysign(0, -1))
	}
	if high == 0 {
		high = 0
	}
	return encoded(low), encoded(high)
}

func encoded[T any](value T) []byte {
	data, out := extend[T](nil, 1)
	out[0] = value
	return data
}

func decimalBounds(values []byte) (least, greatest []byte) {
	const width = 16
	compare := func(a, b []byte) int { return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b)) }
	least, greatest = values[:width], values[:width]
	for ; len(values) > 0; values = values[width:] {
		if value := values[:width]; compare(value, least) < 0 {
			least = value
		} else if compare(value, greatest) > 0 {
			greatest = value
		}
	}
	return least, greatest
}

func bytesBounds(values []byte) (least, greatest []byte) {
	least, values = nextValue(values)
	greatest = least
	for len(values) > 0 {
		var value []byte
		if value, values = nextValue(values); bytes.Compare(value, least) < 0 {
			least = value
		} else if bytes.Compare(value, greatest) > 0 {
			greatest = value
		}
	}
	return least, greatest
}

// appendValue adds a value as a gatherer would.
func (l *leaf) appendValue(dst, value []byte) []byte {
	if l.width == 0 {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(value)))
	}
	return append(dst, value...)
}

// shorten copies bounds, and cuts long ones at a character so that they still
// enclose the values. The greatest is nil if no short one does.
func (l *leaf) shorten(least, greatest []byte) (low, high []byte) {
	if l.physical != pq.ByteArray || len(greatest) <= maxBoundBytes {
		return prefix(least), bytes.Clone(greatest)
	}
	for high = prefix(greatest); len(high) > 0; {
		last, size := utf8.DecodeLastRune(high)
		high = high[:len(high)-size]
		if last != utf8.RuneError && utf8.ValidRune(last+1) {
			return prefix(least), utf8.AppendRune(high, last+1)
		}
	}
	return nil, nil
}

func prefix(value []byte) []byte {
	end := min(len(value), maxBoundBytes)
	for end > 0 && end < len(value) && !utf8.RuneStart(value[end]) {
		end--
	}
	return bytes.Clone(value[:end])
}
