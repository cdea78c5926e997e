package text

import (
	"context"
	"errors"
	"math"

	"flightgate/fileformat/format"
	"flightgate/internal/parallel"
	"flightgate/internal/textvalue"
)

var _ format.Learner = (*layout)(nil)

// Learn implements [format.Learner].
func (l *layout) Learn(ctx context.Context, files []format.File, record func(finding string)) {
	l.columns.Learn(ctx, func(ctx context.Context, add func(*textvalue.Profile)) {
		_ = parallel.Each(ctx, parallel.Cores, len(files), func(i int) error {
			_ = l.profile(ctx, files[i], math.MaxInt, l.columns.MayWiden, add) // a file's faults are for its readers
			return nil
		})
	}, record)
}

// profile sums up a file's first rows, block by block.
func (l *layout) profile(ctx context.Context, file format.File, rows int, wants func(key string) bool, add func(*textvalue.Profile)) (err error) {
	opened, err := l.open(ctx, file)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.close()) }()
	var shown textvalue.Convention
	for b := (&block{}); !b.last && rows > 0; rows -= len(b.lines) {
		if b, err = nextBlock(opened, b.data[:0], sampleFileBytes/4, rows); err != nil {
			return err
		}
		s, err := l.study(opened, b, wants)
		if err != nil {
			return err
		}
		shown |= s.Shown
		s.Shown = shown
		add(s.Profile(l.shown[s.Separator]))
	}
	return nil
}
