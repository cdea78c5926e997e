package statistics

import (
	"sync/atomic"

	"flightgate/internal/storage"
)

// spareSlots keeps a small table from starting a new series at every change.
const spareSlots = 1024

// series never gives one slot to two files, nor to two versions of one.
type series struct{ used atomic.Int64 }

// Slots numbers the files of one version of a table. The zero value numbers none.
type Slots struct {
	series *series
	of     []uint32 // by the file's position
}

// Next numbers the files of a later version, given those of this one. Both are in order of
// path. It starts anew once most slots are of files that have gone, which costs less than
// one more reading of a footer for each of those.
func (s Slots) Next(before, files []storage.Entry) Slots {
	next := Slots{s.series, make([]uint32, len(files))}
	if s.series == nil || s.series.used.Load() > int64(2*len(files)+spareSlots) {
		next.series, before = &series{}, nil
	}
	at := 0
	for i := range files {
		for at < len(before) && before[at].Path < files[i].Path {
			at++
		}
		if at < len(before) && before[at].Key() == files[i].Key() {
			next.of[i] = s.of[at]
		} else {
			next.of[i] = uint32(next.series.used.Add(1) - 1)
		}
	}
	return next
}
