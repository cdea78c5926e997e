package exec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/internal/limits"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/result"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

const (
	// ticketBytes is the largest result that is stored in its own ticket.
	ticketBytes = 256 << 10
	// rereadWithin is how long a file outlasts its first whole reading, if there is room.
	rereadWithin = time.Minute
)

// storedFiles are the results in the spill folder, by path.
type storedFiles struct {
	mu    sync.Mutex
	files map[string]*storedFile
	// bytes is for all of them, and unread for those that no client has read to the end.
	// Both include the rows that writers and readers have staged.
	bytes, unread int64
}

type storedFile struct {
	bytes  int64
	isRead bool
	expiry *time.Timer
}

func (s *storedFiles) usage() (all, unread int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes, s.unread
}

// grow reports whether a file can have more bytes within room, which those that have been
// read make way for. Staged rows have no path, and also shrink.
func (s *storedFiles) grow(path string, more, room int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if more > 0 && s.unread+more > room {
		return false
	}
	for other, file := range s.files {
		if more <= 0 || s.bytes+more <= room {
			break
		} else if file.isRead {
			s.removeLocked(other)
		}
	}
	if s.bytes, s.unread = s.bytes+more, s.unread+more; path != "" {
		s.files[path] = cmp.Or(s.files[path], &storedFile{})
		s.files[path].bytes += more
	}
	return true
}

// stage counts a change in the rows that a statement has set aside on the disk, in all and in its own.
func (r *Runner) stage(own *atomic.Int64, more int64) (err error) {
	allowed := r.options.Limits.Get()
	_, spilled := r.governor.usage()
	switch {
	case own.Add(more) > allowed.QuerySpill && more > 0:
		err = limits.QuerySpill.Refuse("the statement needs more than its %s of disk to set rows aside; read or write them in parts", limits.SizeText(allowed.QuerySpill))
	case !r.governor.stored.grow("", more, allowed.Spill-spilled):
		err = limits.Spill.Refuse("the statement's rows do not fit the %s of disk that all statements share; run it again later", limits.SizeText(allowed.Spill))
	}
	if err != nil {
		own.Add(-more)
	}
	return err
}

// keep has a file removed after some time.
func (s *storedFiles) keep(path string, lifetime time.Duration, isRead bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.files[path]
	if file == nil || file.isRead {
		return
	}
	if file.isRead = isRead; isRead {
		s.unread -= file.bytes
		file.expiry.Stop()
	}
	file.expiry = time.AfterFunc(lifetime, func() { s.remove(path) })
}

func (s *storedFiles) remove(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removeLocked(path)
}

func (s *storedFiles) removeLocked(path string) {
	_ = os.Remove(path) // or else the folder's end does
	if file := s.files[path]; file != nil {
		if s.bytes -= file.bytes; !file.isRead {
			s.unread -= file.bytes
		}
		if file.expiry != nil {
			file.expiry.Stop()
		}
		delete(s.files, path)
	}
}

// storing is a sink that writes an Arrow stream to memory, and moves it to a file if it grows.
type storing struct {
	runner *Runner
	stream *ipc.Writer
	small  bytes.Buffer
	file   *os.File
	bytes  int64
}

func (s *storing) Start(schema *arrow.Schema) error {
	s.stream = ipc.NewWriter(writerFunc(s.append), ipc.WithSchema(schema))
	return nil
}

func (s *storing) Write(batch arrow.RecordBatch) error { return s.stream.Write(batch) }

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }

func (s *storing) append(data []byte) (n int, err error) {
	if s.small.Write(data); s.small.Len() <= ticketBytes {
		return len(data), nil
	}
	return len(data), s.flush()
}

func (s *storing) flush() (err error) {
	r, more := s.runner, int64(s.small.Len())
	allowed := r.options.Limits.Get()
	const remedy = "a query on a transaction's uncommitted writes is stored whole, so make it give fewer rows, or commit first"
	if s.bytes += more; s.bytes > allowed.QuerySpill {
		return limits.QuerySpill.Refuse("the result needs more than %s of disk; "+remedy, limits.SizeText(allowed.QuerySpill))
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(r.options.SpillDir, "result-"); err != nil {
			return state.SpillFault(err)
		}
	}
	if _, spilled := r.governor.usage(); !r.governor.stored.grow(s.file.Name(), more, allowed.Spill-spilled) {
		return limits.Spill.Refuse("the result does not fit the %s of disk that queries and unread results share; "+remedy, limits.SizeText(allowed.Spill))
	}
	_, err = s.small.WriteTo(s.file)
	return state.SpillFault(err)
}

// Store keeps the rows that fill sends, for as long as a ticket lasts.
func (r *Runner) Store(fill func(result.Sink) error) (*plan.Stored, error) {
	s := &storing{runner: r}
	_, err := pushdown.Recovering(func() (any, error) {
		if err := fill(s); err != nil {
			return nil, err
		}
		return nil, s.stream.Close()
	})
	if s.file == nil {
		return &plan.Stored{Rows: s.small.Bytes()}, err
	} else if err == nil {
		err = s.flush()
	}
	path := s.file.Name()
	if err = cmp.Or(err, state.SpillFault(s.file.Close())); err != nil {
		r.governor.stored.remove(path)
		return nil, err
	}
	r.governor.stored.keep(path, r.options.Lifetime, false)
	return &plan.Stored{File: filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path)), Bytes: s.bytes}, nil
}

// storedPath also finds the files of other processes on the same state folder.
func (r *Runner) storedPath(stored *plan.Stored) string {
	return filepath.Join(filepath.Dir(r.options.SpillDir), stored.File)
}

// DropStored frees a result that no one is going to read.
func (r *Runner) DropStored(stored *plan.Stored) {
	if stored.File != "" {
		r.governor.stored.remove(r.storedPath(stored))
	}
}

// ReadStored sends the rows that Store kept.
func (r *Runner) ReadStored(ctx context.Context, stored *plan.Stored, sink result.Sink) error {
	var source io.Reader = bytes.NewReader(stored.Rows)
	if stored.File != "" {
		file, err := os.Open(r.storedPath(stored))
		if errors.Is(err, os.ErrNotExist) {
			return pushdown.Errorf(pushdown.FailedPrecondition, "the stored result is gone, since it has been read or its server has stopped; run the query again")
		} else if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err != nil || info.Size() != stored.Bytes { // a stream may end between any two batches
			return pushdown.Errorf(pushdown.DataLoss, "the stored result is damaged; run the query again")
		}
		source = file
	}
	stream, err := ipc.NewReader(source)
	if err != nil {
		return fmt.Errorf("cannot read the stored result: %w", err)
	}
	defer stream.Release()
	for err = sink.Start(stream.Schema()); err == nil && stream.Next(); {
		err = cmp.Or(context.Cause(ctx), sink.Write(stream.RecordBatch()))
	}
	if err = cmp.Or(err, stream.Err()); err == nil && stored.File != "" {
		r.governor.stored.keep(r.storedPath(stored), rereadWithin, true)
	}
	return err
}
