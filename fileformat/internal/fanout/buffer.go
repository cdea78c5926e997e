package fanout

import (
	"slices"

	"flightgate/fileformat/format"
)

// buffer holds rows of one partition that are yet to be encoded.
type buffer struct {
	format.Rows
	// reserved says that it was given room for a whole unit.
	reserved bool
}

// size returns the bytes that the rows take, and those set aside for them.
func (b *buffer) size() (used, held int) {
	const sliceBytes = 24
	for _, stream := range b.Streams {
		used, held = used+len(stream), held+cap(stream)+sliceBytes
	}
	return used, held
}

// reserve makes room for some times its rows, which spares growing by steps.
func (b *buffer) reserve(times float64) {
	for i, stream := range b.Streams {
		b.Streams[i] = slices.Grow(stream, int(float64(len(stream))*(times-1)))
	}
	b.reserved = true
}

func (b *buffer) reset() {
	for i, stream := range b.Streams {
		b.Streams[i] = stream[:0]
	}
	b.Count = 0
}

func (b *buffer) appendBuffer(other *buffer) {
	for i, stream := range other.Streams {
		b.Streams[i] = append(b.Streams[i], stream...)
	}
	b.Count += other.Count
}
