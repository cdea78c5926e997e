package edit

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
)

// buffer holds the rows of one new unit.
type buffer struct {
	format.Rows
	encoding format.Encoding
	expected int64
}

func newBuffer(encoding format.Encoding, expected int64) *buffer {
	return &buffer{encoding.NewRows(), encoding, expected}
}

func (b *buffer) size() (bytes int) {
	for _, stream := range b.Streams {
		bytes += len(stream)
	}
	return bytes
}

// append takes the first rows as a measure of all, which spares growing by steps.
func (b *buffer) append(columns []arrow.Array, rows []int32) error {
	if len(rows) == 0 {
		return nil
	}
	if err := b.encoding.Append(&b.Rows, columns, rows); err != nil || b.Count > len(rows) {
		return err
	}
	const margin = 1.03
	times := margin * min(float64(b.expected)/float64(b.Count), maxHeldBytes/float64(b.size()))
	for i, stream := range b.Streams {
		b.Streams[i] = slices.Grow(stream, int(float64(len(stream))*max(0, times-1)))
	}
	return nil
}

// encode empties the buffer.
func (b *buffer) encode() (format.EncodedUnit, error) {
	unit, err := b.encoding.Encode(&format.Rows{Count: b.Count, Streams: slices.Clone(b.Streams)}, b.Count)
	for i, stream := range b.Streams {
		b.Streams[i] = stream[:0]
	}
	b.Count = 0
	return unit, err
}
