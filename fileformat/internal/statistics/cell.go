package statistics

import (
	"bytes"
	"encoding/binary"
	"slices"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// maxBoundBytes is where a bound of text is cut, as some writers store whole values of any length.
const maxBoundBytes = 128

// A cell starts with these flags. Its bounds and its count of values follow, if it has them.
const (
	hasMin = 1 << iota
	hasMax
	hasCount
	noNulls
	noNaN
	// boundsOccur says that the bounds are the least and greatest value, and noValues that those are NULL.
	boundsOccur
	noValues
	allNull
)

func flag(bit byte, set bool) byte {
	if set {
		return bit
	}
	return 0
}

// appendCell encodes what is known of a column in one unit. What it cannot keep becomes unknown.
func appendCell(to []byte, as pushdown.Type, bounds pushdown.Bounds, summary format.Summary) []byte {
	least, greatest := shortened(bounds.Min, as, false), shortened(bounds.Max, as, true)
	to = append(to, flag(hasMin, least != nil)|flag(hasMax, greatest != nil)|flag(hasCount, summary.HasNonNull)|
		flag(noNulls, bounds.NoNulls)|flag(allNull, bounds.AllNull)|flag(noNaN, bounds.NoNaN)|
		flag(boundsOccur, summary.HasMinMax && isSame(least, summary.Min) && isSame(greatest, summary.Max))|
		flag(noValues, summary.HasMinMax && summary.Min.Null && summary.Max.Null))
	for _, bound := range []*pushdown.Value{least, greatest} {
		switch {
		case bound == nil:
		case as.Kind.IsBytes():
			to = append(binary.AppendUvarint(to, uint64(len(bound.Data))), bound.Data...)
		default:
			to = binary.AppendVarint(binary.AppendVarint(to, int64(bound.Low)), bound.High)
		}
	}
	if summary.HasNonNull {
		to = binary.AppendVarint(to, summary.NonNull)
	}
	return to
}

func isSame(bound *pushdown.Value, value pushdown.Value) bool {
	return bound != nil && !value.Null && bound.Low == value.Low && bound.High == value.High && bytes.Equal(bound.Data, value.Data)
}

// shortened returns a bound that encloses as much or more, or nil.
func shortened(bound *pushdown.Value, as pushdown.Type, upper bool) *pushdown.Value {
	switch {
	case bound == nil || bound.Type != as || len(bound.Data) > 0 && !as.Kind.IsBytes():
		return nil
	case len(bound.Data) <= maxBoundBytes:
		return bound
	}
	prefix := slices.Clone(bound.Data[:maxBoundBytes])
	if upper {
		for len(prefix) > 0 && prefix[len(prefix)-1] == 0xFF {
			prefix = prefix[:len(prefix)-1]
		}
		if len(prefix) == 0 {
			return nil
		}
		prefix[len(prefix)-1]++
	}
	return new(pushdown.BytesValue(as, prefix))
}

// cells walks through the record of one file in one column.
type cells struct {
	as          pushdown.Type
	whole, rest []byte
	// The others are of the unit before next.
	next     int
	flags    byte
	min, max pushdown.Value
	count    int64
}

func (c *cells) start(record []byte) { c.whole, c.rest, c.next = record, record, 0 }

// seek is quickest for units in order.
func (c *cells) seek(unit int) {
	if unit < c.next-1 {
		c.start(c.whole)
	}
	for ; c.next <= unit; c.next++ {
		c.flags, c.rest, c.count = c.rest[0], c.rest[1:], 0
		if c.has(hasMin) {
			c.read(&c.min)
		}
		if c.has(hasMax) {
			c.read(&c.max)
		}
		if c.has(hasCount) {
			c.count = takeSigned(&c.rest)
		}
	}
}

func (c *cells) has(bit byte) bool { return c.flags&bit != 0 }

func (c *cells) read(into *pushdown.Value) {
	if into.Type = c.as; c.as.Kind.IsBytes() {
		size := take(&c.rest)
		into.Data, c.rest = c.rest[:size:size], c.rest[size:]
	} else {
		into.Low = uint64(takeSigned(&c.rest))
		into.High = takeSigned(&c.rest)
	}
}

func take(from *[]byte) uint64 {
	number, size := binary.Uvarint(*from)
	*from = (*from)[size:]
	return number
}

func takeSigned(from *[]byte) int64 {
	number, size := binary.Varint(*from)
	*from = (*from)[size:]
	return number
}

func (c *cells) bounds() pushdown.Bounds {
	bounds := pushdown.Bounds{NoNulls: c.has(noNulls), AllNull: c.has(allNull), NoNaN: c.has(noNaN)}
	if c.has(hasMin) {
		bounds.Min = &c.min
	}
	if c.has(hasMax) {
		bounds.Max = &c.max
	}
	return bounds
}

func (c *cells) summary() format.Summary {
	summary := format.Summary{NonNull: c.count, HasNonNull: c.has(hasCount), HasMinMax: c.has(boundsOccur | noValues)}
	if c.has(boundsOccur) {
		summary.Min, summary.Max = c.min, c.max
	} else if c.has(noValues) {
		summary.Min, summary.Max = pushdown.NullValue(c.as), pushdown.NullValue(c.as)
	}
	return summary
}
