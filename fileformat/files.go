package fileformat

import (
	"context"
	"io"
	"unique"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet"
	"flightgate/fileformat/text"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// fileVersion keys what is cached about a file, so that nothing known about
// one version is ever applied to the next.
type fileVersion struct {
	path, version string
	changed       int64
}

func versionOf(object storage.Object) fileVersion {
	return fileVersion{object.Path, object.Version, object.Changed}
}

// footer is a file's metadata.
type footer struct {
	*parquet.Footer
	groups []parquet.RowGroup
	schema *arrow.Schema // with untyped columns marked
	// shape is equal for files of equal schemas.
	shape unique.Handle[string]
}

// openFile is a file whose reads are counted.
type openFile struct {
	file     storage.File
	path     string
	onRead   func(path string, bytes int)
	counters *pushdown.Counters
	remote   storage.Remote // the file, if it is one
}

func (s *Source) open(ctx context.Context, object storage.Object, counters *pushdown.Counters) (*openFile, error) {
	file, err := s.store.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	opened := &openFile{file: file, path: object.Path, onRead: s.options.OnRead, counters: counters}
	opened.countRequests()
	opened.count(0)
	return opened, nil
}

func (f *openFile) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(buffer, offset)
	if n > 0 && f.remote == nil {
		f.count(n)
	}
	return n, err
}

// reader returns a remote file itself, so that reads can be announced to it.
func (f *openFile) reader() io.ReaderAt {
	if f.remote != nil {
		return f.remote
	}
	return f
}

func (f *openFile) count(bytes int) {
	f.counters.Add(pushdown.BytesRead, int64(bytes))
	if f.onRead != nil {
		f.onRead(f.path, bytes)
	}
}

func (f *openFile) close() { _ = f.file.Close() } // nothing was written

// Close implements [text.Content].
func (f *openFile) Close() error { return f.file.Close() }

func (s *Source) openText(ctx context.Context, object storage.Object, counters *pushdown.Counters) (text.Content, error) {
	file, err := s.open(ctx, object, counters)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// footer returns a file's footer, from the cache if it is there.
func (s *Source) footer(ctx context.Context, object storage.Object, counters *pushdown.Counters) (*footer, error) {
	if known, ok := s.footers.get(versionOf(object)); ok {
		return known, nil
	}
	settled := object.Settled()
	file, err := s.open(ctx, object, counters)
	if err != nil {
		return nil, err
	}
	defer file.close()
	file.expectFooter(object.Size)
	parsed, err := pushdown.Recovering(func() (*parquet.Footer, error) { return parquet.ReadFooter(file, object.Size) })
	if err = s.conclude(ctx, object, err); err != nil {
		return nil, err
	}
	read := &footer{Footer: parsed, groups: parsed.RowGroups()}
	read.schema = markUntyped(read)
	read.shape = unique.Make(read.schema.String())
	if settled {
		s.footers.put(versionOf(object), read, parsed.Size())
	}
	return read, nil
}

func (s *scan) fittingFooter(ctx context.Context, object storage.Object, counters *pushdown.Counters) (*footer, error) {
	read, err := s.source.footer(ctx, object, counters)
	if err != nil {
		return nil, err
	}
	return s.table.view(read), s.table.checkFit(object.Path, read)
}

// view applies the table's options to a footer, which tables share.
func (t *table) view(read *footer) *footer {
	calendar := parquet.Calendar{DatetimeRebase: t.options.datetimeRebase, Int96Rebase: t.options.int96Rebase}
	if zone := t.options.int96Timezone; zone != nil {
		calendar.Int96Zone = zone.String()
	}
	if calendar == (parquet.Calendar{}) {
		return read
	}
	viewed := *read
	viewed.Footer = read.With(calendar)
	return &viewed
}

// conclude gives the outcome of reading a file. A change outranks whatever the
// reader made of the mixed bytes, success included.
func (s *Source) conclude(ctx context.Context, object storage.Object, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if changed := s.store.Check(ctx, object); changed != nil || err == nil {
		return changed
	}
	return inFile(object.Path, err)
}

func inFile(path string, err error) error {
	return pushdown.Errorf(pushdown.CodeOf(err), "file %q: %w", path, err)
}
