package streaming

import (
	"maps"

	"flightgate/internal/query/plan"
)

// maxTallied bounds the endpoints that are counted for one batch.
const maxTallied = 4096

// tally holds, for each batch that is not yet committed, the rows that each
// endpoint sent. A batch may be read many times, and its largest reading counts.
type tally struct {
	// from is the first batch that is still counted.
	from    int64
	batches map[int64]map[plan.BatchRead]int64
}

func (s *stream) count(read plan.BatchRead, rows int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if read.Batch < s.output.from {
		return
	}
	if s.output.batches[read.Batch] == nil {
		s.output.batches[read.Batch] = map[plan.BatchRead]int64{}
	}
	if reads := s.output.batches[read.Batch]; len(reads) < maxTallied {
		reads[read] = rows
	}
}

func (s *stream) rowsUpTo(id int64) (rows int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for batch := s.output.from; batch <= id; batch++ {
		byQuery, most := map[string]int64{}, int64(0)
		for read, sent := range s.output.batches[batch] {
			byQuery[read.Query] += sent
			most = max(most, byQuery[read.Query])
		}
		rows += most
	}
	return rows
}

func (s *stream) forgetUpTo(id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output.from = id + 1
	maps.DeleteFunc(s.output.batches, func(batch int64, _ map[plan.BatchRead]int64) bool { return batch <= id })
}

// Delivered implements [query.Streams].
func (m *Manager) Delivered(read plan.BatchRead, rows int64, err error) {
	if s := m.opened(read.Stream); s != nil && s.note(err) == nil {
		s.count(read, rows)
	}
}
