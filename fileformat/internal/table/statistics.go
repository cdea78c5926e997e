package table

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/statistics"
	"flightgate/fileformat/tableformat"
)

// number keeps the statistics of the files that an earlier version had, if it read them alike.
func (t *Table) number(previous *Table) {
	switch {
	case !t.HasFooters():
	case previous != nil && previous.Format == t.Format && previous.Tracker.At == t.Tracker.At &&
		slices.EqualFunc(previous.Options.Types, t.Options.Types, arrow.Field.Equal):
		t.slots = previous.slots.Next(previous.Files, t.Files)
	default:
		t.slots = statistics.Slots{}.Next(nil, t.Files)
	}
}

// Statistics is the index of a table's footers, for one scan. Nil has no file.
type Statistics struct {
	*statistics.Index
	table *Table
}

// Statistics is nil if the files have no footers, or are only some of the table's.
func (t *Table) Statistics() *Statistics {
	if index := statistics.Open(t.Store.Statistics, t.slots); index != nil {
		return &Statistics{index, t}
	}
	return nil
}

// Find moves to a file, if the index has it. One that is faulty, or that has outgrown
// the table, is left to its footer.
func (s *Statistics) Find(file tableformat.File) bool {
	if s == nil || file.Err != nil {
		return false
	}
	shape, found := s.Index.Find(file.Position)
	return found && s.table.grownBy(file.Object, shape.ID, shape.Schema) == nil
}

// Keep takes the footers of some files, of which any may be missing.
func (s *Statistics) Keep(files []tableformat.File, footers []filestore.Footer) {
	if s == nil {
		return
	}
	for i, read := range footers {
		if read.Settled {
			s.Add(files[i].Position, statistics.Shape{ID: read.Shape, Schema: read.Schema()}, read.Footer)
		}
	}
	s.Charge()
}
