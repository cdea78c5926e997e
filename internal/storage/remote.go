package storage

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"slices"
	"sync"

	"flightgate/internal/room"
	"flightgate/pushdown"
)

const (
	// requestsPerFile is how many of a file's spans are fetched at a time.
	requestsPerFile = 32
	// Read-ahead starts at firstWindow and doubles. A read below minStreamed
	// only peeks at a file's first bytes.
	minStreamed = 512
	firstWindow = 256 << 10
	maxWindow   = 4 * maxSpan
)

// Remote is a File for which every read is a request, unless it was announced.
// Until something is announced, the file reads ahead of a sequential reader.
type Remote interface {
	File
	// Prefetch starts to fetch ranges, each an offset and a length, and holds
	// each until it has been read once. It never waits: what does not fit in
	// the server's memory is left for its read to fetch.
	Prefetch(ranges [][2]int64)
	// Observe has a function called after each request, from any goroutine, with
	// the bytes received. It must come before any read.
	Observe(request func(bytes int))
}

// remoteFile reads one version of an object.
type remoteFile struct {
	store   *bucketStore
	key     string
	object  Object
	observe func(bytes int)
	ctx     context.Context
	cancel  context.CancelFunc
	slots   chan struct{}
	running sync.WaitGroup

	mu        sync.Mutex
	parts     []*part
	announced bool
	// Of read-ahead: where the last read ended, and how far it has asked.
	next, asked, window int64
}

func (f *remoteFile) Observe(request func(bytes int)) { f.observe = request }

func (f *remoteFile) Prefetch(ranges [][2]int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.announced = true
	f.start(ranges)
}

func (f *remoteFile) start(ranges [][2]int64) {
	share := room.Of(f.ctx)
	for _, s := range coalesce(ranges, f.object.Size) {
		if f.ctx.Err() != nil || !s.reserve(&f.store.held, share) {
			return
		}
		f.parts = append(f.parts, s.parts...)
		f.running.Go(func() {
			s.err = f.fill(s)
			close(s.filled)
			s.release()
		})
	}
}

func (f *remoteFile) fill(s *span) (err error) {
	defer pushdown.Recover(&err)
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
		return f.fetch(s.buffer, s.offset)
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

func (f *remoteFile) ReadAt(buffer []byte, offset int64) (done int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	wanted := int(min(int64(len(buffer)), max(f.object.Size-offset, 0)))
	f.readAhead(offset, offset+int64(wanted))
	for done < wanted {
		n, err := f.readSome(buffer[done:wanted], offset+int64(done))
		if err != nil {
			return done, err
		}
		done += n
	}
	if done < len(buffer) {
		return done, io.EOF
	}
	return done, nil
}

// readSome reads as much as one part holds, or else everything by a request.
func (f *remoteFile) readSome(buffer []byte, offset int64) (int, error) {
	s, n := f.take(offset, int64(len(buffer)))
	if s == nil {
		return len(buffer), f.fetch(buffer, offset)
	}
	defer s.release()
	if <-s.filled; s.err != nil {
		return 0, s.err
	}
	return copy(buffer[:n], s.buffer[offset-s.offset:]), nil
}

// take counts bytes at an offset as read, and lends the span that has them.
func (f *remoteFile) take(offset, length int64) (*span, int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.parts, func(p *part) bool { return p.offset == offset && p.unread == length })
	if i < 0 {
		i = slices.IndexFunc(f.parts, func(p *part) bool { return p.offset <= offset && offset < p.end })
	}
	if i < 0 {
		return nil, 0
	}
	p := f.parts[i]
	length = min(length, p.end-offset)
	if p.unread -= length; p.unread > 0 {
		p.span.users.Add(1)
	} else {
		f.parts = slices.Delete(f.parts, i, i+1) // the caller inherits the part's share
	}
	return p.span, length
}

// readAhead keeps a window asked for beyond a read that follows the last.
func (f *remoteFile) readAhead(offset, end int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	follows := offset == f.next
	if f.next = end; f.announced || offset == end {
		return
	}
	if !follows || f.window == 0 && end-offset < minStreamed {
		f.dropParts()
		f.asked, f.window = 0, 0
		return
	}
	if f.asked-end > f.window/2 || f.asked == f.object.Size {
		return
	}
	from := max(f.asked, offset)
	f.window = cmp.Or(min(f.window*2, maxWindow), firstWindow)
	f.asked = min(end+f.window, f.object.Size)
	f.start([][2]int64{{from, f.asked - from}})
}

func (f *remoteFile) dropParts() {
	for _, p := range f.parts {
		p.span.release()
	}
	f.parts = nil
}

// Close ends the requests in progress, and waits for them.
func (f *remoteFile) Close() error {
	f.mu.Lock()
	f.cancel()
	f.dropParts()
	f.mu.Unlock()
	f.running.Wait()
	return nil
}
