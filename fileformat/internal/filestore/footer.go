package filestore

import (
	"context"
	"io"
	"unique"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/internal/cache"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Footer is a file's metadata, which all tables of the source share.
type Footer struct {
	format.Footer
	// Shape is equal for files of equal schemas, whose times have the same units.
	Shape unique.Handle[string]
	// Settled says that the file could no longer change unnoticed when it was read.
	Settled bool
	of      *format.Format
}

// Rows is how many the file stores.
func (f *Footer) Rows() (rows int64) {
	for _, unit := range f.Units() {
		rows += unit.Rows
	}
	return rows
}

// HasFooters reports whether a format, which may be nil, is [format.Indexed].
func HasFooters(of *format.Format) (indexed bool) {
	if of != nil {
		_, indexed = of.Driver.(format.Indexed)
	}
	return indexed
}

// CachedFooter opens no file.
func (s *Store) CachedFooter(of *format.Format, object storage.Object) (*Footer, bool) {
	known, ok := s.footers.Get(object.Key())
	return known, ok && known.of == of
}

// ForgetFooter has the next use read it again.
func (s *Store) ForgetFooter(object storage.Object) { s.footers.Remove(object.Key()) }

// Footer returns that of a file whose format [HasFooters].
func (s *Store) Footer(ctx context.Context, of *format.Format, object storage.Object, counters *pushdown.Counters) (*Footer, error) {
	if known, ok := s.CachedFooter(of, object); ok {
		return known, nil
	}
	read := &Footer{of: of, Settled: object.Settled()}
	err := s.read(ctx, object, counters, func(file io.ReaderAt) (err error) {
		defer pushdown.Recover(&err)
		read.Footer, err = of.Driver.(format.Indexed).ReadFooter(file, object.Size)
		return err
	})
	if err != nil {
		return nil, err
	}
	shape := read.Schema().String()
	if timed, ok := read.Footer.(format.Timed); ok {
		shape += timed.TimeUnits()
	}
	read.Shape = unique.Make(shape)
	if read.Settled {
		s.footers.Put(object.Key(), read, read.Size())
	}
	return read, nil
}

type measureKey struct {
	storage.Key
	rows int64
}

// Measure returns a file's columns in the types that so many of its rows need, or all
// of them for zero.
func (s *Store) Measure(ctx context.Context, of *format.Format, object storage.Object, rows int64) (fields []arrow.Field, err error) {
	key, settled := measureKey{object.Key(), rows}, object.Settled()
	if known, ok := s.measures.Get(key); ok {
		return known, nil
	}
	footer, err := s.Footer(ctx, of, object, nil)
	if err != nil {
		return nil, err
	} else if !footer.TypedByValues() {
		return footer.Schema().Fields(), nil
	}
	err = s.read(ctx, object, nil, func(file io.ReaderAt) (err error) {
		fields, err = footer.Measure(ctx, file, rows)
		return err
	})
	if err == nil && settled {
		s.measures.Put(key, fields, int64(len(fields))*cache.EntryBytes)
	}
	return fields, err
}
