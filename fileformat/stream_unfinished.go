package fileformat

import (
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/text"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// linePatience is how long a last line may wait for its line break.
	linePatience = 5 * time.Second
	// writerPatience is how long a file that is surely incomplete may lie
	// unmodified before it counts as damaged.
	writerPatience = 10 * time.Minute
	// sniffTries bounds how often files that start to change are left out of a sample.
	sniffTries = 3
)

// modifiedWithin also allows for a clock that is ahead.
func modifiedWithin(file storage.Object, period time.Duration) bool {
	return time.Since(file.Modified).Abs() < period
}

// hasMoved reports whether a file is no longer the listed version.
func (s *Source) hasMoved(ctx context.Context, file storage.Object) bool {
	now, err := s.store.Stat(ctx, file.Path)
	return pushdown.CodeOf(err) == pushdown.NotFound || err == nil && now.Version != file.Version
}

func (s *Source) hasWriter(ctx context.Context, file storage.Object) (bool, error) {
	if s.connections != nil {
		return false, nil
	}
	opened, err := s.store.Open(ctx, file)
	if err != nil {
		return false, err
	}
	return storage.OpenForWriting(opened), opened.Close()
}

func (s *Source) textFile(file storage.Object) text.File {
	return text.File{Name: file.Path, Size: file.Size, Open: func(ctx context.Context) (text.Content, error) {
		return s.openText(ctx, file, nil)
	}}
}

// isUnfinished reports whether a text file seems to be still being written.
func (s *Source) isUnfinished(ctx context.Context, format string, file storage.Object) (bool, error) {
	ending, known := s.endings.get(versionOf(file))
	if !known {
		writing, err := s.hasWriter(ctx, file)
		if err == nil && !writing && modifiedWithin(file, writerPatience) {
			ending, err = text.EndingOf(ctx, format, s.textFile(file))
		}
		if writing || err != nil && s.hasMoved(ctx, file) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		s.endings.put(versionOf(file), ending, 0)
	}
	return ending == text.OpenLine && modifiedWithin(file, linePatience) || ending == text.CutShort && modifiedWithin(file, writerPatience), nil
}

// sniffFinished keeps half-written files from deciding a table's columns. That
// takes a look at each file, so a table that no stream reads does it only after a
// failure. Queries of the files left out then get that failure.
func (t *table) sniffFinished(ctx context.Context, sample []storage.Entry, declared []arrow.Field) (layout *text.Layout, err error) {
	source := t.tracker.source
	if _, streamed := source.streamed.Load(t.tracker.key); streamed {
		sample = t.withoutUnfinished(ctx, sample, nil, declared != nil)
	}
	for range sniffTries {
		files := make([]text.File, len(sample))
		for i, file := range sample {
			files[i] = source.textFile(file.Object)
		}
		if layout, err = text.Sniff(ctx, t.format, files, declared, t.options.text); err == nil {
			break
		}
		if sample = t.withoutUnfinished(ctx, sample, err, declared != nil); len(sample) == len(files) {
			break
		}
	}
	return layout, err
}

// withoutUnfinished leaves the sample whole if the columns need a file and no
// other would remain.
func (t *table) withoutUnfinished(ctx context.Context, sample []storage.Entry, cause error, declared bool) []storage.Entry {
	source := t.tracker.source
	unfinished, err := inParallel(ctx, sample, func(file storage.Entry) (bool, error) {
		found, _ := source.isUnfinished(ctx, t.format, file.Object) // reading the file reports it
		return found || cause != nil && source.connections == nil && source.hasMoved(ctx, file.Object), nil
	})
	if err != nil || !slices.Contains(unfinished, true) || !declared && !slices.Contains(unfinished, false) {
		return sample
	}
	if t.unfinished == nil {
		t.unfinished = map[string]error{}
	}
	var rest []storage.Entry
	for i, file := range sample {
		if unfinished[i] {
			t.unfinished[file.Path] = cause
		} else {
			rest = append(rest, file)
		}
	}
	return rest
}
