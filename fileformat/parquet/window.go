package parquet

import (
	"errors"
	"io"

	"flightgate/pushdown"
)

func readFully(r io.ReaderAt, dst []byte, offset int64) {
	n, err := r.ReadAt(dst, offset)
	switch {
	case n == len(dst) && (err == nil || errors.Is(err, io.EOF)):
	case pushdown.CodeOf(err) != pushdown.Internal:
		panic(failure{err})
	case err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		// The cause is left out, so that it cannot pass for the end of the rows.
		fail(pushdown.DataLoss, "the file is truncated: it ends before byte %d", offset+int64(len(dst)))
	default:
		fail(pushdown.Unavailable, "cannot read the file: %w", err)
	}
}

// window buffers part of a file, so that neighbouring reads become one.
type window struct {
	file io.ReaderAt
	// Reads never pass limit. They run ahead to at least minRead bytes, but not
	// past end.
	end, limit int64
	minRead    int
	// whole windows are read all at once, from offset to end.
	whole  bool
	offset int64
	data   []byte
}

// from returns the buffered bytes that start at offset, at least n of them.
// They are valid until the next call.
func (w *window) from(offset int64, n int) []byte {
	if offset < 0 || n < 0 || int64(n) > w.limit-offset {
		damaged("%d bytes at offset %d lie outside the file's data", n, offset)
	}
	if w.whole && w.data == nil {
		w.data = borrow(int(w.end - w.offset))
		readFully(w.file, w.data, w.offset)
	}
	kept := w.buffered(offset)
	if len(kept) >= n {
		return kept
	}
	data := borrow(max(n, int(min(int64(w.minRead), w.end-offset))))
	done := copy(data, kept)
	giveBack(w.data)
	w.offset, w.data = offset, data
	readFully(w.file, data[done:], offset+int64(done))
	return data
}

func (w *window) buffered(offset int64) []byte {
	if skip := offset - w.offset; skip >= 0 && skip <= int64(len(w.data)) {
		return w.data[skip:]
	}
	return nil
}

// discardBefore frees a buffer that is mostly spent.
func (w *window) discardBefore(offset int64) {
	if kept := w.buffered(offset); !w.whole && len(kept) <= headerGuess {
		data := borrow(len(kept))
		copy(data, kept)
		giveBack(w.data)
		w.offset, w.data = offset, data
	}
}

func (w *window) release() { drop(&w.data) }
