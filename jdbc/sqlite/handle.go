package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"time"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"flightgate/pushdown"
)

const pointerSize = int(unsafe.Sizeof(uintptr(0)))

func init() { sqlite3.PatchIssue199() } // as the library's own driver does

// handle is an open database. It calls the library directly, because its
// database/sql driver cannot interrupt a statement after the first row, and
// guesses at text that looks like a time.
type handle struct {
	tls *libc.TLS
	db  uintptr
}

func openHandle(path string, access int32) (*handle, error) {
	h := &handle{tls: libc.NewTLS()}
	var err error
	h.db, err = h.create(path, func(name, out uintptr) int32 {
		return sqlite3.Xsqlite3_open_v2(h.tls, name, out, access|sqlite3.SQLITE_OPEN_NOMUTEX, 0)
	})
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// create makes a call that takes a text and gives an object.
func (h *handle) create(text string, call func(text, out uintptr) int32) (uintptr, error) {
	copied, err := libc.CString(text)
	if err != nil {
		return 0, err
	}
	defer libc.Xfree(h.tls, copied)
	out := h.tls.Alloc(pointerSize)
	defer h.tls.Free(pointerSize)
	status := call(copied, out)
	return libc.AtomicLoadPUintptr(out), h.failure(status)
}

func (h *handle) Close() error {
	defer h.tls.Close()
	if status := sqlite3.Xsqlite3_close_v2(h.tls, h.db); status != sqlite3.SQLITE_OK {
		return pushdown.Errorf(pushdown.Internal, "SQLite could not close the file: status %d", status)
	}
	return nil
}

var errLocked = pushdown.Errorf(pushdown.Unavailable, "a writer has the SQLite file locked; try again, or use journal_mode=WAL")

func (h *handle) failure(status int32) error {
	code := pushdown.Unavailable
	switch status & 0xff {
	case sqlite3.SQLITE_OK:
		return nil
	case sqlite3.SQLITE_BUSY:
		return errLocked
	case sqlite3.SQLITE_ERROR:
		code = pushdown.FailedPrecondition
	case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH:
		code = pushdown.InvalidArgument
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		code = pushdown.DataLoss
	case sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_FULL, sqlite3.SQLITE_TOOBIG:
		code = pushdown.ResourceExhausted
	}
	message := libc.GoString(sqlite3.Xsqlite3_errstr(h.tls, status))
	if h.db != 0 {
		message = libc.GoString(sqlite3.Xsqlite3_errmsg(h.tls, h.db))
	}
	if message == "integer overflow" {
		code = pushdown.OutOfRange
	}
	return pushdown.Errorf(code, "SQLite: %s", message)
}

// interruptOn stops statements once ctx ends, until the result is called.
func (h *handle) interruptOn(ctx context.Context) (release func()) {
	released, stopped := make(chan struct{}), make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(stopped)
		tls := libc.NewTLS()
		defer tls.Close()
		for { // an interrupt between two statements is lost
			sqlite3.Xsqlite3_interrupt(tls, h.db)
			select {
			case <-released:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		if !cancel() {
			close(released)
			<-stopped
		}
	}
}

// rows is a running statement. Text is a string and a blob is a []byte, and
// both are valid until the next row.
type rows struct {
	*handle
	statement uintptr
}

func (h *handle) query(sql string) (*rows, error) {
	statement, err := h.create(sql, func(text, out uintptr) int32 {
		return sqlite3.Xsqlite3_prepare_v2(h.tls, h.db, text, -1, out, 0)
	})
	return &rows{h, statement}, err
}

// Columns gives only their number, as results are matched by position.
func (r *rows) Columns() []string {
	return make([]string, sqlite3.Xsqlite3_column_count(r.tls, r.statement))
}

func (r *rows) Next(row []driver.Value) error {
	switch status := sqlite3.Xsqlite3_step(r.tls, r.statement); status {
	case sqlite3.SQLITE_DONE:
		return io.EOF
	case sqlite3.SQLITE_ROW:
		for i := range row {
			row[i] = r.value(int32(i))
		}
		return nil
	default:
		return r.failure(status)
	}
}

func (r *rows) value(i int32) driver.Value {
	switch sqlite3.Xsqlite3_column_type(r.tls, r.statement, i) {
	case sqlite3.SQLITE_INTEGER:
		return sqlite3.Xsqlite3_column_int64(r.tls, r.statement, i)
	case sqlite3.SQLITE_FLOAT:
		return sqlite3.Xsqlite3_column_double(r.tls, r.statement, i)
	case sqlite3.SQLITE_TEXT:
		text := r.bytesAt(sqlite3.Xsqlite3_column_text(r.tls, r.statement, i), i)
		return unsafe.String(unsafe.SliceData(text), len(text))
	case sqlite3.SQLITE_BLOB:
		return r.bytesAt(sqlite3.Xsqlite3_column_blob(r.tls, r.statement, i), i)
	}
	return nil
}

func (r *rows) bytesAt(start uintptr, i int32) []byte {
	return libc.GoBytes(start, int(sqlite3.Xsqlite3_column_bytes(r.tls, r.statement, i)))
}

func (r *rows) Close() error {
	sqlite3.Xsqlite3_finalize(r.tls, r.statement) // it only repeats the last step's error
	return nil
}
