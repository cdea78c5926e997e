package fanout

import (
	"bufio"
	"encoding/binary"

	"flightgate/internal/buffers"
	"flightgate/internal/room"
)

// maxSegments is how many a partition lists in memory, which so does not grow with its rows.
const maxSegments = 16

// spill holds buffers on the disk. The writer saves them, and jobs load each once.
type spill struct {
	file *room.File
	out  *bufio.Writer
	size int64
}

// segment is where a spill holds one buffer, or a list of earlier segments.
type segment struct {
	offset, size int64
	isList       bool
}

func newSpill(share *room.Share) *spill {
	file := share.NewFile()
	return &spill{file: file, out: bufio.NewWriterSize(file, 256<<10)}
}

// save adds a buffer to a partition's segments. It leaves any error for a flush to report.
func (s *spill) save(segments []segment, b *buffer) []segment {
	if start := s.size; len(segments) == maxSegments {
		for _, each := range segments {
			s.number(each.offset)
			if s.number(each.size); each.isList {
				s.number(1)
			} else {
				s.number(0)
			}
		}
		segments = append(segments[:0], segment{start, s.size - start, true})
	}
	start := s.size
	s.number(int64(b.Count))
	for _, stream := range b.Streams {
		s.number(int64(len(stream)))
		s.write(stream)
	}
	return append(segments, segment{start, s.size - start, false})
}

func (s *spill) number(n int64) { s.write(binary.AppendUvarint(s.out.AvailableBuffer(), uint64(n))) }

func (s *spill) write(data []byte) {
	_, _ = s.out.Write(data)
	s.size += int64(len(data))
}

// saved is what is left to decode of a segment.
type saved []byte

func (s *saved) number() int64 {
	n, width := binary.Uvarint(*s)
	*s = (*s)[width:]
	return int64(n)
}

// take lends decode a segment, and frees its place.
func (s *spill) take(from segment, decode func(saved)) error {
	data := buffers.Get(int(from.size))
	defer buffers.Put(data)
	if _, err := s.file.ReadAt(data, from.offset); err != nil {
		return err
	}
	s.file.Free(from.offset, from.size)
	decode(data)
	return nil
}

// unfold replaces a list, which only the first segment can be, by what it lists.
func (s *spill) unfold(segments []segment) (all []segment, err error) {
	var later [][]segment
	for segments[0].isList && err == nil {
		later = append(later, segments[1:])
		err = s.take(segments[0], func(data saved) {
			for segments = nil; len(data) > 0; {
				segments = append(segments, segment{data.number(), data.number(), data.number() == 1})
			}
		})
	}
	for all = segments; len(later) > 0; later = later[:len(later)-1] {
		all = append(all, later[len(later)-1]...)
	}
	return all, err
}

// load appends a segment to a buffer.
func (s *spill) load(into *buffer, from segment) error {
	return s.take(from, func(data saved) {
		into.Count += int(data.number())
		for i, stream := range into.Streams {
			n := data.number()
			into.Streams[i], data = append(stream, data[:n]...), data[n:]
		}
	})
}
