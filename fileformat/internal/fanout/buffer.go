package fanout

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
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

// spill is a nameless file of buffers, which goes with the process.
type spill struct {
	file *os.File
	out  *bufio.Writer
	size int64
}

// segment is where a spill holds one buffer.
type segment struct {
	offset int64
	size   int
}

func newSpill(dir string) (*spill, error) {
	if dir != "" {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, spillError(err)
		}
	}
	file, err := os.CreateTemp(dir, "write-*.spill")
	if err != nil {
		return nil, spillError(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, spillError(errors.Join(err, file.Close()))
	}
	return &spill{file: file, out: bufio.NewWriterSize(file, 1<<20)}, nil
}

// save leaves any error for flush to report.
func (s *spill) save(b *buffer) segment {
	start := s.size
	s.number(b.Count)
	for _, stream := range b.Streams {
		s.number(len(stream))
		s.write(stream)
	}
	return segment{start, int(s.size - start)}
}

func (s *spill) number(n int) { s.write(binary.AppendUvarint(s.out.AvailableBuffer(), uint64(n))) }

func (s *spill) write(data []byte) {
	_, _ = s.out.Write(data)
	s.size += int64(len(data))
}

func (s *spill) flush() error { return spillError(s.out.Flush()) }

// load appends a segment to a buffer.
func (s *spill) load(into *buffer, from segment) error {
	data := make([]byte, from.size)
	if _, err := s.file.ReadAt(data, from.offset); err != nil {
		return spillError(err)
	}
	number := func() int {
		n, width := binary.Uvarint(data)
		data = data[width:]
		return int(n)
	}
	into.Count += number()
	for i, stream := range into.Streams {
		n := number()
		into.Streams[i], data = append(stream, data[:n]...), data[n:]
	}
	return nil
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return pushdown.Errorf(pushdown.ResourceExhausted, "cannot set rows aside in the state folder: %w; make room there, or write fewer partitions at once", err)
}
