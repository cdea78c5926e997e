package kafka

import (
	"context"
	"maps"
	"slices"

	"flightgate/pushdown"
)

// Cut counts offsets as rows, so markers and gaps make a batch smaller than its limit.
func (s *stream) Cut(ctx context.Context, start, end pushdown.Offset, limit pushdown.ReadLimit) (pushdown.Offset, error) {
	if limit.Files > 0 {
		return nil, invalid("max_files does not apply to the Kafka topic %s; use max_rows", s.table.name)
	}
	cut := pushdown.Offset{}
	maps.Copy(cut, start)
	var oldest pushdown.Offset
	if s.options.SkipLost && limit.Rows > 0 && !maps.Equal(start, end) { // or lost rows would use up the limit
		var err error
		if oldest, err = s.Initial(ctx); err != nil {
			return nil, err
		}
	}
	keys := slices.Sorted(maps.Keys(end))
	backlogs, turn := make([]int64, len(keys)), uint64(0)
	for i, key := range keys {
		cut[key] = max(s.startFor(key, start[key], end[key]), min(oldest[key], end[key]))
		backlogs[i], turn = max(0, end[key]-cut[key]), turn+uint64(start[key])
	}
	if limit.Rows > 0 {
		backlogs = share(limit.Rows, backlogs, turn)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, key := range keys {
		cut[key] += backlogs[i]
		s.reached[key] = max(s.reached[key], cut[key])
	}
	return cut, nil
}

// share divides rows equally, and what one backlog cannot use among the others. The
// last few go by turn, so that even a limit of one row starves no partition.
func share(rows int64, backlogs []int64, turn uint64) []int64 {
	shares := make([]int64, len(backlogs))
	for rows > 0 {
		var hungry []int
		for i, backlog := range backlogs {
			if shares[i] < backlog {
				hungry = append(hungry, i)
			}
		}
		if len(hungry) == 0 {
			break
		}
		each := max(1, rows/int64(len(hungry)))
		for n := range hungry {
			i := hungry[(turn+uint64(n))%uint64(len(hungry))]
			given := min(each, rows, backlogs[i]-shares[i])
			shares[i], rows = shares[i]+given, rows-given
		}
	}
	return shares
}
