package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/google/uuid"

	"flightgate/pushdown"
)

const (
	historyVersion = 1
	// A position is an offset. Positions must only rise, so when a stream skips to a
	// topic that was created again, the bits above these count how often it has.
	offsetBits = 48
)

func positionOf(generation int, offset int64) int64 { return int64(generation)<<offsetBits + offset }

func splitPosition(position int64) (generation int, offset int64) {
	return int(position >> offsetBits), position & (1<<offsetBits - 1)
}

// history is the one entry of a stream's log.
type history struct {
	Version int `json:"version"`
	// TopicIDs has one for each generation.
	TopicIDs []uuid.UUID `json:"topicIds"`
	// Partitions is the most that any generation has had.
	Partitions int `json:"partitions"`
}

func (h *history) generation() int { return len(h.TopicIDs) - 1 }

type stream struct {
	table   *table // as last seen
	options pushdown.StreamOptions
	history atomic.Pointer[history] // which tails read too
}

func (t *table) OpenStream(ctx context.Context, options pushdown.StreamOptions) (pushdown.Stream, error) {
	entries, err := options.Log.Entries()
	if err != nil {
		return nil, err
	}
	s, past := &stream{table: t, options: options}, &history{Version: historyVersion}
	s.history.Store(past)
	if len(entries) == 0 {
		now, err := t.source.topic(ctx, t.name, 0)
		if err := s.notice(now, err); err != nil {
			return nil, err
		}
	} else if json.Unmarshal(entries[len(entries)-1], past) != nil || past.Version != historyVersion || len(past.TopicIDs) == 0 {
		return nil, pushdown.Errorf(pushdown.DataLoss, "the stream's log is not one that this Flightgate writes for a Kafka topic, as %s is", t.name)
	}
	return s, nil
}

// notice takes the outcome of looking up the topic, and logs what is new in it. It
// lets a topic be missing only if the stream skips what is lost.
func (s *stream) notice(now *topic, err error) error {
	next := *s.history.Load()
	isFirst := len(next.TopicIDs) == 0
	if err != nil && (isFirst || pushdown.CodeOf(err) != pushdown.NotFound) {
		return err
	}
	isSame := err == nil && !isFirst && now.id == next.TopicIDs[next.generation()]
	switch {
	case !isSame && !isFirst && !s.options.SkipLost:
		return topicGone(s.table.name)
	case err != nil, isSame && len(now.leaders) <= next.Partitions:
		return nil
	case !isSame && slices.Contains(next.TopicIDs, now.id):
		return pushdown.Errorf(pushdown.Unavailable, "the brokers do not yet agree that topic %s was created again", now.name)
	case !isSame:
		next.TopicIDs = append(slices.Clip(next.TopicIDs), now.id)
	}
	next.Partitions = max(next.Partitions, len(now.leaders))
	entry, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := s.options.Log.Replace([][]byte{entry}); err != nil {
		return err
	}
	s.history.Store(&next)
	return nil
}

func (s *stream) Initial(ctx context.Context) (pushdown.Offset, error) { return s.edge(ctx, logStart) }

func (s *stream) Latest(ctx context.Context) (pushdown.Offset, error) { return s.edge(ctx, stableEnd) }

// edge puts a partition that no longer exists past all that it ever held.
func (s *stream) edge(ctx context.Context, which int64) (pushdown.Offset, error) {
	now, marks, lookUpErr := s.table.source.edge(ctx, s.table.name, which)
	if err := cmp.Or(s.notice(now, lookUpErr), lookUpErr); err != nil {
		return nil, err
	}
	past := s.history.Load()
	offset := make(pushdown.Offset, past.Partitions)
	for partition := range past.Partitions {
		offset[strconv.Itoa(partition)] = positionOf(past.generation(), marks[int32(partition)].offset)
	}
	return offset, nil
}

func (s *stream) Between(ctx context.Context, start, end pushdown.Offset) (pushdown.Table, error) {
	// If the topic is gone, the readers report or skip the loss.
	if now, err := s.table.source.topic(ctx, s.table.name, trustTopicFor); err == nil {
		present, err := s.table.source.tableOf(ctx, now)
		if err != nil {
			return nil, err
		}
		s.table = present
	} else if pushdown.CodeOf(err) != pushdown.NotFound {
		return nil, err
	}
	batch, past := *s.table, s.history.Load()
	batch.isBatch, batch.batch = true, nil
	for partition := range past.Partitions {
		key := strconv.Itoa(partition)
		generation, to := splitPosition(end[key])
		from := max(0, start[key]-positionOf(generation, 0))
		if from >= to {
			continue
		} else if generation > past.generation() {
			return nil, pushdown.Errorf(pushdown.DataLoss, "the stream's log of topic %s is older than its offsets", batch.name)
		}
		batch.batch = append(batch.batch, span{past.TopicIDs[generation], int32(partition), from, to, s.options.SkipLost})
	}
	return &batch, nil
}

// Commit has nothing to do: retention alone decides what a topic keeps.
func (s *stream) Commit(context.Context, pushdown.Offset) error { return nil }

func (s *stream) Close() error { return nil }
