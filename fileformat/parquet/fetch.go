package parquet

import (
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/vector"
)

// maxPiece is the most that must arrive before decoding can begin.
const maxPiece = 4 << 20

// prefetcher is a file for which every read that was not announced is a slow
// request. It holds what was announced until that is read.
type prefetcher interface {
	io.ReaderAt
	format.Prefetcher
}

// piece is a range that is announced once, and read once and whole.
type piece struct {
	offset, length int64
	data           []byte // once read
}

func (p piece) holds(offset int64) bool { return p.offset <= offset && offset < p.offset+p.length }

// fetch is the wanted parts of one column chunk, or of a row group's indexes.
// Reads of anything else go to the file.
type fetch struct {
	file prefetcher
	// share bounds the bytes announced past the piece being read, and those
	// kept before it.
	share int64
	// locations is the chunk's offset index, if only some pages are wanted.
	locations []pq.PageLocation

	pieces    []piece
	announced int // pieces, from the first
	current   int // the furthest piece that was read
	wanted    int64
}

// want adds the bytes from offset to end. They come after those already wanted,
// or else overlap none.
func (f *fetch) want(offset, end int64) {
	size := min(f.share/2, maxPiece)
	if last := len(f.pieces) - 1; last >= 0 && f.pieces[last].holds(offset) {
		offset = f.pieces[last].offset + f.pieces[last].length
	}
	for ; offset < end; offset += size {
		length := min(size, end-offset)
		f.pieces, f.wanted = append(f.pieces, piece{offset: offset, length: length}), f.wanted+length
	}
}

func (f *fetch) find(offset int64) int {
	return slices.IndexFunc(f.pieces, func(p piece) bool { return p.holds(offset) })
}

// appendDue adds the ranges that there is now room to announce.
func (f *fetch) appendDue(ranges [][2]int64) [][2]int64 {
	for ahead := bytesOf(f.pieces[f.current:f.announced]); f.announced < len(f.pieces); f.announced++ {
		next := f.pieces[f.announced]
		if ahead += next.length; ahead > f.share {
			break
		}
		ranges = append(ranges, [2]int64{next.offset, next.length})
	}
	return ranges
}

func bytesOf(pieces []piece) (total int64) {
	for _, p := range pieces {
		total += p.length
	}
	return total
}

func (f *fetch) ReadAt(dst []byte, offset int64) (done int, err error) {
	for done < len(dst) {
		at := offset + int64(done)
		i := f.find(at)
		if i < 0 {
			n, err := f.file.ReadAt(dst[done:], at)
			return done + n, err
		}
		p := &f.pieces[i]
		if err := f.load(p); err != nil {
			return done, err
		}
		done += copy(dst[done:], p.data[at-p.offset:])
		f.moveTo(i)
	}
	return done, nil
}

func (f *fetch) load(p *piece) error {
	if p.data != nil {
		return nil
	}
	data := vector.Borrow(int(p.length))
	if n, err := f.file.ReadAt(data, p.offset); n < len(data) {
		vector.GiveBack(data)
		if err == nil {
			err = io.ErrUnexpectedEOF
		}
		return err
	}
	p.data = data
	return nil
}

// moveTo slides along a chunk that is larger than its share.
func (f *fetch) moveTo(i int) {
	if i <= f.current {
		return
	}
	for bytesOf(f.pieces[:i]) > f.share {
		f.discard(0)
		f.pieces, f.announced, i = f.pieces[1:], max(f.announced-1, 0), i-1
	}
	f.current, f.announced = i, max(f.announced, i+1)
	if due := f.appendDue(nil); len(due) > 0 {
		f.file.Prefetch(due)
	}
}

// discard frees a piece. One that was announced but passed over is read first,
// so that the file stops holding it.
func (f *fetch) discard(i int) {
	if i < f.announced {
		_ = f.load(&f.pieces[i]) // no row depends on it
	}
	vector.Drop(&f.pieces[i].data)
}
