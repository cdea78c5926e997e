package scan

import (
	"cmp"
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/table"
	"flightgate/internal/inference"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// WithStar implements [pushdown.StarTaker].
func (s *Scan) WithStar() pushdown.Scan {
	next := *s
	next.star = true
	return &next
}

// footerOf fails if the file needs a new or wider column that the scan would have read.
func (s *Scan) footerOf(ctx context.Context, file storage.Object, counters *pushdown.Counters) (filestore.Footer, error) {
	footer, grown, err := s.table.Footer(ctx, file, counters)
	if err != nil || s.firstChanged(grown) == nil {
		return footer, err
	}
	s.learn(ctx)
	return filestore.Footer{}, s.outgrown(file, grown)
}

// explainMisfit widens the table, if that mends a reader's failure.
func (s *Scan) explainMisfit(ctx context.Context, file storage.Object, err error) error {
	if learner, ok := s.table.Layout.(format.Learner); ok && errors.As(err, new(format.Unsampled)) {
		files := []format.File{s.table.Store.File(file, nil)}
		for _, other := range s.matchSimple() {
			if other.Path != file.Path {
				files = append(files, s.table.Store.File(other.Object, nil))
			}
		}
		learner.Learn(ctx, files, func(finding string) { s.table.Tracker.RecordNote(file, finding) })
		return inference.Outgrown("%v", err)
	}
	if !errors.As(err, new(format.Misfit)) {
		return err
	}
	return cmp.Or(s.outgrown(file, s.learn(ctx)), err)
}

func (s *Scan) learn(ctx context.Context) []arrow.Field {
	var files []storage.Object
	for _, file := range s.matchSimple() {
		files = append(files, file.Object)
	}
	return s.table.Learn(ctx, files)
}

// outgrown is nil unless the scan would give other rows with the table's next columns.
func (s *Scan) outgrown(file storage.Object, grown []arrow.Field) error {
	column := s.firstChanged(grown)
	if column == nil {
		return nil
	}
	return cmp.Or(pushdown.WhyUnreadable(*column), inference.Outgrown(
		"column %q of file %q does not fit the schema that a sample gave the table, and needs the type %s", column.Name, file.Path, pushdown.TypeName(*column)))
}

// firstChanged returns a column that the scan reads and that has grown, or nil. A *
// would have read a new one too.
func (s *Scan) firstChanged(grown []arrow.Field) *arrow.Field {
	if grown == nil {
		return nil
	}
	known, used := s.table.Table.Schema().Fields(), s.used()
	inKnown, inGrown := pushdown.IndexNames(known), pushdown.IndexNames(grown)
	for _, path := range used {
		at := inKnown.Find(path[0])
		if at < 0 {
			continue
		}
		before, _ := inKnown.Path(path)
		if after, ok := inGrown.Path(path); ok && !table.IsAlike(before, after) || pushdown.WhyUnreadable(grown[at]) != nil {
			return &grown[at]
		}
	}
	if len(grown) > len(known) && s.star {
		return &grown[len(known)]
	}
	return nil
}
