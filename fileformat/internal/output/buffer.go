package output

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"

	"flightgate/pushdown"
)

// column holds a leaf's levels, a byte each, and its non-NULL values.
type column struct{ defs, reps, values []byte }

func (c *column) parts() [3]*[]byte { return [3]*[]byte{&c.defs, &c.reps, &c.values} }

// buffer holds rows of one partition that are yet to be encoded.
type buffer struct {
	columns []column
	rows    int
	// reserved says that it was given room for a row group.
	reserved bool
}

// size returns the bytes that the rows take, and those set aside for them.
func (b *buffer) size() (used, held int) {
	const columnOverhead = 72
	for i := range b.columns {
		c := &b.columns[i]
		used += len(c.defs) + len(c.reps) + len(c.values)
		held += cap(c.defs) + cap(c.reps) + cap(c.values) + columnOverhead
	}
	return used, held
}

// reserve makes room for some times its rows, which spares growing by steps.
func (b *buffer) reserve(times float64) {
	for i := range b.columns {
		for _, part := range b.columns[i].parts() {
			*part = slices.Grow(*part, int(float64(len(*part))*(times-1)))
		}
	}
	b.reserved = true
}

func (b *buffer) reset() {
	for i, c := range b.columns {
		b.columns[i] = column{c.defs[:0], c.reps[:0], c.values[:0]}
	}
	b.rows = 0
}

func (b *buffer) appendBuffer(other *buffer) {
	for i, c := range other.columns {
		to := &b.columns[i]
		*to = column{append(to.defs, c.defs...), append(to.reps, c.reps...), append(to.values, c.values...)}
	}
	b.rows += other.rows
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
	s.number(b.rows)
	for i := range b.columns {
		for _, part := range b.columns[i].parts() {
			s.number(len(*part))
			s.write(*part)
		}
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
	into.rows += number()
	for i := range into.columns {
		for _, part := range into.columns[i].parts() {
			n := number()
			*part, data = append(*part, data[:n]...), data[n:]
		}
	}
	return nil
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	if withPath := (*fs.PathError)(nil); errors.As(err, &withPath) {
		err = withPath.Err
	}
	return pushdown.Errorf(pushdown.ResourceExhausted, "cannot set rows aside in the state folder: %w; make room there, or write fewer partitions at once", err)
}
