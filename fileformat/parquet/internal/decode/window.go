package decode

import (
	"io"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
)

// Window buffers part of a file, so that neighbouring reads become one.
type Window struct {
	File io.ReaderAt
	// Reads never pass Limit. They run ahead to at least MinRead bytes, but not
	// past End.
	End, Limit int64
	MinRead    int
	// Whole windows are read all at once, from Offset to End.
	Whole  bool
	Offset int64
	data   []byte
}

// From returns the buffered bytes that start at offset, at least n of them.
// They are valid until the next call.
func (w *Window) From(offset int64, n int) []byte {
	if offset < 0 || n < 0 || int64(n) > w.Limit-offset {
		fault.Damaged("%d bytes at offset %d lie outside the file's data", n, offset)
	}
	if w.Whole && w.data == nil {
		w.data = vector.Borrow(int(w.End - w.Offset))
		meta.ReadFully(w.File, w.data, w.Offset)
	}
	kept := w.buffered(offset)
	if len(kept) >= n {
		return kept
	}
	data := vector.Borrow(max(n, int(min(int64(w.MinRead), w.End-offset))))
	done := copy(data, kept)
	vector.GiveBack(w.data)
	w.Offset, w.data = offset, data
	meta.ReadFully(w.File, data[done:], offset+int64(done))
	return data
}

func (w *Window) buffered(offset int64) []byte {
	if skip := offset - w.Offset; skip >= 0 && skip <= int64(len(w.data)) {
		return w.data[skip:]
	}
	return nil
}

// discardBefore frees a buffer that is mostly spent.
func (w *Window) discardBefore(offset int64) {
	if kept := w.buffered(offset); !w.Whole && len(kept) <= HeaderGuess {
		data := vector.Borrow(len(kept))
		copy(data, kept)
		vector.GiveBack(w.data)
		w.Offset, w.data = offset, data
	}
}

func (w *Window) Release() { vector.Drop(&w.data) }
