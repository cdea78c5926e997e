package filestore

import (
	"context"
	"time"

	"flightgate/fileformat/format"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// LinePatience is how long a last line may wait for its line break.
	LinePatience = 5 * time.Second
	// WriterPatience is how long a file that is surely incomplete may lie
	// unmodified before it counts as damaged.
	WriterPatience = 10 * time.Minute
)

// ModifiedWithin also allows for a clock that is ahead.
func ModifiedWithin(file storage.Object, period time.Duration) bool {
	return time.Since(file.Modified).Abs() < period
}

// HasMoved reports whether a file is no longer the listed version.
func (s *Store) HasMoved(ctx context.Context, file storage.Object) bool {
	now, err := s.Stat(ctx, file.Path)
	return pushdown.CodeOf(err) == pushdown.NotFound || err == nil && now.Version != file.Version
}

// HasWriter reports whether a local process is known to have a file open for writing.
func (s *Store) HasWriter(ctx context.Context, file storage.Object) (bool, error) {
	if !s.Local() {
		return false, nil
	}
	opened, err := s.Open(ctx, file)
	if err != nil {
		return false, err
	}
	return storage.OpenForWriting(opened), opened.Close()
}

// IsUnfinished reports whether a file without a footer seems to be still being written.
func (s *Store) IsUnfinished(ctx context.Context, of *format.Format, file storage.Object) (bool, error) {
	appendable, ok := of.Driver.(format.Appendable)
	if !ok {
		return s.HasWriter(ctx, file)
	}
	ending, known := s.endings.Get(file.Key())
	if !known {
		writing, err := s.HasWriter(ctx, file)
		if err == nil && !writing && ModifiedWithin(file, WriterPatience) {
			ending, err = appendable.EndingOf(ctx, s.File(file, nil))
		}
		if writing || err != nil && s.HasMoved(ctx, file) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		s.endings.Put(file.Key(), ending, 0)
	}
	return ending == format.OpenLine && ModifiedWithin(file, LinePatience) || ending == format.CutShort && ModifiedWithin(file, WriterPatience), nil
}
