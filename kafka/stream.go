package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"flightgate/pushdown"
)

type stream struct {
	table   *table // as last seen
	options pushdown.StreamOptions
	// These do not change, so tails may use them.
	cluster *cluster
	name    string
	history atomic.Pointer[history]
	// looking is held for a look at the topic, so that an older one never follows a newer.
	looking chan struct{}

	// mu is held to change the history or these.
	mu sync.Mutex
	// reached is the furthest that any batch or tail has gone.
	reached pushdown.Offset
	closed  bool
}

func keyOf(partition int32) string { return strconv.Itoa(int(partition)) }

func partitionOf(key string) int32 {
	partition, _ := strconv.ParseInt(key, 10, 32) // a key that Latest gave
	return int32(partition)
}

func (t *table) OpenStream(ctx context.Context, options pushdown.StreamOptions) (pushdown.Stream, error) {
	entries, err := options.Log.Entries()
	if err != nil {
		return nil, err
	}
	s, past := &stream{table: t, options: options, cluster: t.source.cluster, name: t.name, looking: make(chan struct{}, 1), reached: pushdown.Offset{}}, &history{}
	maps.Copy(s.reached, options.Reached)
	s.history.Store(past)
	if len(entries) == 0 {
		if err := s.look(ctx, nil); err != nil {
			return nil, err
		}
	} else if json.Unmarshal(entries[len(entries)-1], past) != nil || past.Version < 1 || past.Version > historyVersion || len(past.TopicIDs) == 0 {
		return nil, pushdown.Errorf(pushdown.DataLoss, "the stream's log is not one that this Flightgate writes for a Kafka topic, as %s is", t.name)
	}
	return s, nil
}

// look logs what is new in the topic, and then asks any question of it. A missing
// topic is a NotFound error if the stream skips what is lost.
func (s *stream) look(ctx context.Context, question func(context.Context, *topic) error) error {
	select {
	case s.looking <- struct{}{}:
		defer func() { <-s.looking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := s.cluster.withTopic(ctx, s.name, func(ctx context.Context, now *topic) error {
		if err := s.notice(now); err != nil || question == nil {
			return err
		}
		return question(ctx, now)
	})
	if pushdown.CodeOf(err) == pushdown.NotFound && !s.options.SkipLost && len(s.history.Load().TopicIDs) > 0 {
		return advised(topicGone(s.name))
	}
	return err
}

// notice logs new partitions, and a topic that was created again.
func (s *stream) notice(now *topic) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	past := s.history.Load()
	isFirst := len(past.TopicIDs) == 0
	isSame := !isFirst && now.id == past.topicID()
	var losses []pushdown.Loss
	switch {
	case isSame && len(now.leaders) <= past.Partitions:
		return nil
	case isSame, isFirst:
	case slices.Contains(past.TopicIDs, now.id):
		return pushdown.Errorf(pushdown.Unavailable, "the brokers do not yet agree that topic %s was created again", now.name)
	case !s.options.SkipLost:
		return advised(topicGone(s.name))
	default:
		losses = []pushdown.Loss{{Reason: fmt.Sprintf("topic %s was deleted, with any records that were not read, and created again", s.name)}}
	}
	next := past.clone()
	if next.Partitions = max(next.Partitions, len(now.leaders)); !isSame {
		next.TopicIDs, next.Leaders = append(next.TopicIDs, now.id), nil
	}
	return s.save(next, losses)
}

// save reports first, so that a crash hides no loss. The caller holds mu.
func (s *stream) save(next *history, losses []pushdown.Loss) error {
	entry, err := json.Marshal(next)
	if s.closed { // a tail can outlast its stream, whose log is then another's
		return context.Canceled
	}
	if err == nil && len(losses) > 0 {
		err = s.options.OnLoss(losses)
	}
	if err == nil {
		err = s.options.Log.Replace([][]byte{entry})
	}
	if err != nil {
		return pushdown.Errorf(pushdown.Unavailable, "cannot write the stream's log: %w", err)
	}
	s.history.Store(next)
	return nil
}

// review makes sure that the partitions still hold all that the stream has reached,
// and logs their leaders. short has the ends of those that seem not to.
func (s *stream) review(ctx context.Context, now *topic, short map[int32]int64) error {
	leaders, err := s.cluster.leadersOf(ctx, s.cluster.planner, now, maps.Keys(now.everyPartition(0)))
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	past := s.history.Load()
	reachedIn := func(partition int32) int64 { return past.offsetNow(partition, s.reached[keyOf(partition)]) }
	doubted := map[int32]leadership{}
	for partition, leader := range leaders {
		earlier := past.leaderOf(partition)
		if earlier.Epoch == noEpoch {
			earlier = leader
		}
		if _, isShort := short[partition]; reachedIn(partition) > 0 && leader.Epoch != noEpoch && (isShort || leader.Epoch != earlier.Epoch) {
			doubted[partition] = earlier
		}
	}
	proven, err := keptOffsets(ctx, s.cluster.planner, now, doubted)
	if err != nil {
		return err
	}
	maps.Copy(short, proven) // a stable end may lag after an election, so the end of an epoch overrules it
	next := past.clone()
	maps.Copy(next.Leaders, leaders)
	var losses []pushdown.Loss
	for _, partition := range slices.Sorted(maps.Keys(short)) {
		kept := short[partition]
		if kept >= reachedIn(partition) {
			continue
		}
		cause := truncated(s.name, partition, kept, reachedIn(partition))
		if !s.options.SkipLost {
			return advised(cause)
		}
		next.Cuts[len(next.TopicIDs)] = cutBack{partition, kept}
		next.TopicIDs = append(next.TopicIDs, now.id)
		losses = append(losses, pushdown.Loss{Reason: cause.Error()})
	}
	if len(losses) == 0 && maps.Equal(next.Leaders, past.Leaders) {
		return nil
	}
	return s.save(next, losses)
}

func (s *stream) Initial(ctx context.Context) (pushdown.Offset, error) { return s.edge(ctx, logStart) }

func (s *stream) Latest(ctx context.Context) (pushdown.Offset, error) { return s.edge(ctx, stableEnd) }

// edge puts a partition that no longer exists past all that it ever held.
func (s *stream) edge(ctx context.Context, which int64) (offset pushdown.Offset, err error) {
	err = s.look(ctx, func(ctx context.Context, now *topic) error {
		s.mu.Lock()
		reached := maps.Clone(s.reached) // before the ends are known, since tails move on
		s.mu.Unlock()
		marks, err := marksOf(ctx, s.cluster.planner, now, now.everyPartition(which))
		if err != nil {
			return err
		}
		short := map[int32]int64{}
		for partition, end := range marks {
			if which == stableEnd && end.offset < s.history.Load().offsetNow(partition, reached[keyOf(partition)]) {
				short[partition] = end.offset
			}
		}
		if err := s.review(ctx, now, short); err != nil {
			return err
		}
		past := s.history.Load()
		offset = make(pushdown.Offset, past.Partitions)
		for partition := range int32(past.Partitions) {
			offset[keyOf(partition)] = positionOf(past.generationOf(partition), marks[partition].offset)
		}
		return nil
	})
	return offset, err
}

// Distance implements [pushdown.SparseStream].
func (s *stream) Distance(from, to pushdown.Offset) (records int64) {
	for key, position := range to {
		records += max(0, position-s.startFor(key, from[key], position))
	}
	return records
}

// startFor restates a range's start in the generation of its end.
func (s *stream) startFor(key string, start, end int64) int64 {
	generation, _ := splitPosition(end)
	return max(start, positionOf(generation, s.history.Load().offsetIn(generation, partitionOf(key), start)))
}

// updateTable takes up columns that have widened. If the topic is gone, the readers report the loss.
func (s *stream) updateTable(ctx context.Context) error {
	now, err := s.cluster.topic(ctx, s.name, trustTopicFor)
	if pushdown.CodeOf(err) == pushdown.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	present, err := s.table.source.tableOf(ctx, now)
	if err == nil {
		s.table = present
	}
	return err
}

func (s *stream) Between(ctx context.Context, start, end pushdown.Offset) (_ pushdown.Table, err error) {
	if err := s.updateTable(ctx); err != nil {
		return nil, err
	}
	batch := *s.table
	batch.isBatch = true
	if batch.batch, err = s.spansBetween(ctx, start, end); err != nil {
		return nil, err
	}
	return &batch, nil
}

// spansBetween leaves out what a stream that skips has lost. Readers never skip,
// since they may be in a process that cannot count it.
func (s *stream) spansBetween(ctx context.Context, start, end pushdown.Offset) (spans []span, err error) {
	var oldest pushdown.Offset
	var isGone bool
	if s.options.SkipLost && s.Distance(start, end) > 0 {
		oldest, err = s.Initial(ctx)
		if isGone = pushdown.CodeOf(err) == pushdown.NotFound; err != nil && !isGone {
			return nil, err
		}
	}
	past := s.history.Load()
	var losses []pushdown.Loss
	for partition := range int32(past.Partitions) {
		key := keyOf(partition)
		first := s.startFor(key, start[key], end[key])
		generation, to := splitPosition(end[key])
		if first >= end[key] {
			continue
		} else if generation >= len(past.TopicIDs) {
			return nil, pushdown.Errorf(pushdown.DataLoss, "the stream's log of topic %s is older than its offsets", s.name)
		}
		_, from := splitPosition(first)
		left := past.spanOf(partition, first, past.offsetNow(partition, end[key]))
		cause := truncated(s.name, partition, left.To, to)
		if isGone || past.TopicIDs[generation] != past.topicID() {
			left.To, cause = 0, topicGone(s.name)
		}
		if left.To < to && !s.options.SkipLost {
			return nil, advised(cause)
		} else if left.To < to {
			losses = append(losses, skipped(partition, generation, max(from, left.To), to, cause))
		}
		if _, resume := splitPosition(oldest[key]); !left.isEmpty() && resume > left.From {
			left.From = min(resume, left.To)
			losses = append(losses, skipped(partition, generation, from, left.From, expired(s.name, partition, from, left.From, resume)))
		}
		if !left.isEmpty() {
			spans = append(spans, left)
		}
	}
	if len(losses) > 0 {
		return spans, s.options.OnLoss(losses)
	}
	return spans, nil
}

func skipped(partition int32, generation int, from, to int64, cause error) pushdown.Loss {
	return pushdown.Loss{Of: keyOf(partition), From: positionOf(generation, from), To: positionOf(generation, to), Reason: cause.Error()}
}

// Commit has nothing to do: retention alone decides what a topic keeps.
func (s *stream) Commit(context.Context, pushdown.Offset) error { return nil }

func (s *stream) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return nil
}
