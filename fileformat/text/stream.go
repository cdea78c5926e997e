package text

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

const (
	// headBytes is how much of a file tells how it was saved.
	headBytes = 64 << 10
	// readAheadBytes is the most asked of storage at once.
	readAheadBytes = 1 << 20
	maxZstdWindow  = 128 << 20
)

// stream is a file's text, decompressed and in UTF-8 unless it is malformed.
type stream struct {
	*bufio.Reader
	name  string
	limit int // of a record's bytes
	// transcoded says that U+FFFD stands for bytes that had no meaning.
	transcoded bool
	content    format.Content
	zstd       *zstd.Decoder
}

func openStream(ctx context.Context, file format.File, s *settings) (_ *stream, err error) {
	content, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	opened := &stream{name: file.Name, content: content, limit: s.maxRecordBytes}
	defer func() {
		if err != nil {
			err = errors.Join(err, opened.close())
		}
	}()
	plain, err := opened.decompress(bufio.NewReaderSize(&stored{ctx: ctx, file: file, content: content}, int(min(file.Size, headBytes))))
	if err != nil {
		return nil, err
	}
	source := bufio.NewReaderSize(plain, headBytes)
	first, err := peek(source, 1)
	if err != nil {
		return nil, err
	}
	named := cmp.Or(s.encoding, encoding.Nop)
	opened.transcoded = named != encoding.Nop || len(first) > 0 && first[0] >= 0xfe // as UTF-16's mark starts
	opened.Reader = bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(named.NewDecoder())), headBytes)
	// UTF-16 without its mark can pass for UTF-8, with a NUL beside each line end.
	head, err := peek(opened.Reader, headBytes)
	if err == nil && s.encoding == nil && slices.Contains(head[:min(lineEnd(head)+2, len(head))], 0) {
		err = faultAt(file.Name, 1, errEncoding)
	}
	return opened, err
}

var errEncoding = invalid("the text is not in the encoding expected; name the right one with the option encoding, " +
	"such as windows-1252 for a file from Excel in Western Europe or America, or else windows-1250, shift_jis or utf-16le")

func (s *stream) close() error {
	if s.zstd != nil {
		s.zstd.Close()
	}
	return s.content.Close()
}

// peek is Peek for a text that may be shorter.
func peek(source *bufio.Reader, n int) ([]byte, error) {
	head, err := source.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// decompress goes by the first bytes, and holds a file to its extension.
func (s *stream) decompress(source *bufio.Reader) (io.Reader, error) {
	magic, err := peek(source, 4)
	if err != nil {
		return nil, err
	}
	var plain io.Reader
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		plain, err = gzip.NewReader(source)
	case string(magic) == "\x28\xb5\x2f\xfd" || len(magic) == 4 && string(magic[1:]) == "\x2a\x4d\x18": // or a skippable frame
		s.zstd, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		plain = s.zstd
	case format.IsCompressed(s.name):
		return nil, pushdown.Errorf(pushdown.DataLoss, "file %q is not the %s archive that its name says; replace or rename it",
			s.name, strings.ToLower(path.Ext(s.name)))
	case string(magic) == "PK\x03\x04":
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "file %q is a ZIP archive or a workbook; unpack it, or save it as CSV", s.name)
	default:
		return source, nil
	}
	if err != nil {
		return nil, archiveError(s.name, err)
	}
	return archive{plain, s.name}, nil
}

// storageError marks a failure to fetch bytes, which is no fault of the bytes.
type storageError struct{ error }

func (e storageError) Unwrap() error { return e.error }

// stored reads a file's content from start to end, in requests that grow.
type stored struct {
	ctx     context.Context
	file    format.File
	content format.Content
	offset  int64
	buffer  []byte
	unread  []byte
}

func (s *stored) Read(into []byte) (int, error) {
	if len(s.unread) == 0 {
		size := int(min(s.file.Size-s.offset, max(headBytes, min(s.offset, readAheadBytes))))
		if size <= 0 {
			return 0, io.EOF
		}
		if len(into) >= size {
			return s.fetch(into[:size])
		}
		if len(s.buffer) < size {
			s.buffer = make([]byte, size)
		}
		if _, err := s.fetch(s.buffer[:size]); err != nil {
			return 0, err
		}
		s.unread = s.buffer[:size]
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stored) fetch(into []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, storageError{context.Cause(s.ctx)}
	}
	n, err := s.content.ReadAt(into, s.offset)
	if n < len(into) {
		if errors.Is(err, io.EOF) || err == nil {
			err = pushdown.Errorf(pushdown.FailedPrecondition, "file %q shrank after the query was planned; run the query again", s.file.Name)
		}
		return 0, storageError{err}
	}
	s.offset += int64(n)
	return n, nil
}

// archive names the file in a decompressor's errors.
type archive struct {
	plain io.Reader
	name  string
}

func (a archive) Read(into []byte) (int, error) {
	n, err := a.plain.Read(into)
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare EOF means complete
		err = archiveError(a.name, err)
	}
	return n, err
}

func archiveError(name string, err error) error {
	switch {
	case errors.As(err, new(storageError)):
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return pushdown.Errorf(pushdown.ResourceExhausted, "file %q needs a zstd window above the limit of %d MiB; compress it again without --long",
			name, maxZstdWindow>>20)
	}
	return pushdown.Errorf(pushdown.DataLoss, "file %q is a truncated or corrupt archive (%s); replace it", name, err.Error())
}

// filling reads until its buffer is full, so that a long record is not scanned
// again for each small piece that a decompressor gives.
type filling struct{ source io.Reader }

func (f filling) Read(into []byte) (filled int, err error) {
	for filled < len(into) && err == nil {
		var n int
		n, err = f.source.Read(into[filled:])
		filled += n
	}
	return filled, err
}
