package kafka

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

func (s *stream) Partitions(ctx context.Context) (names []string, err error) {
	err = s.look(ctx, func(_ context.Context, now *topic) error {
		for partition := range int32(len(now.leaders)) {
			names = append(names, keyOf(partition))
		}
		return nil
	})
	if pushdown.CodeOf(err) == pushdown.NotFound { // it skips, and waits for a new topic
		return nil, nil
	}
	return names, err
}

func (s *stream) Follow(ctx context.Context, partition string, from int64, options pushdown.ReadOptions) (pushdown.Tail, error) {
	number, err := strconv.ParseUint(partition, 10, 31)
	if err != nil {
		return nil, invalid("topic %s has no partition %q", s.table.name, partition)
	}
	if err := s.updateTable(ctx); err != nil {
		return nil, err
	}
	return &tail{ctx: ctx, stream: s, scan: s.table.wholeScan(), options: options, partition: int32(number), position: from}, nil
}

// tail reads an endless span, for as long as the partition's leader is the one in
// its stream's history. It then has the stream look at the topic, and starts again.
type tail struct {
	ctx     context.Context
	stream  *stream
	scan    scan
	options pushdown.ReadOptions

	partition int32
	position  int64
	// past is the history that the reader started from.
	past   *history
	reader *reader
}

func (t *tail) Next() (arrow.RecordBatch, int64, error) {
	for {
		if t.reader == nil && !t.open() {
			if parallel.Sleep(t.ctx, retryPause) != nil {
				return nil, t.position, t.ctx.Err()
			}
			continue
		}
		batch, offset, err := t.reader.advance()
		generation := t.past.generationOf(t.partition)
		lost, isLoss := errors.AsType[loss](err)
		if isLoss && lost.resume > 0 && t.stream.options.SkipLost {
			from := t.past.offsetNow(t.partition, t.position)
			offset, err = lost.resume, errors.Join(t.Close(), t.stream.options.OnLoss([]pushdown.Loss{skipped(t.partition, generation, from, lost.resume, lost)}))
		}
		switch position := positionOf(generation, offset); {
		case errors.Is(err, errNewLeader), isLoss && err != nil && t.stream.options.SkipLost:
			err = errors.Join(t.Close(), t.review())
		case err != nil, batch == nil && position <= t.position:
		case t.reach(position):
			return batch, position, nil
		default:
			if err = t.Close(); batch != nil {
				batch.Release()
			}
		}
		if err != nil {
			return nil, t.position, err
		}
	}
}

// reach moves on, unless the stream has meanwhile checked another leader's log
// without knowing of this position.
func (t *tail) reach(position int64) bool {
	s, key := t.stream, keyOf(t.partition)
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.history.Load()
	if now != t.past && (now.leaderOf(t.partition) != t.past.leaderOf(t.partition) || now.generationOf(t.partition) != t.past.generationOf(t.partition)) {
		return false
	}
	t.position, s.reached[key] = position, max(s.reached[key], position)
	return true
}

// review is as patient as a read. Only a stream that skips finds its topic missing.
func (t *tail) review() error {
	for giveUp := time.Now().Add(readPatience); ; {
		if t.stream.history.Load() != t.past { // another tail has had it look
			return nil
		}
		_, err := t.stream.Latest(t.ctx)
		if t.stream.history.Load() == t.past && parallel.Sleep(t.ctx, retryPause) != nil {
			return t.ctx.Err()
		}
		if code := pushdown.CodeOf(err); code == pushdown.NotFound {
			return nil
		} else if code != pushdown.Unavailable || time.Now().After(giveUp) {
			return err
		}
	}
}

// open reports false while the partition does not exist.
func (t *tail) open() bool {
	t.past = t.stream.history.Load()
	if now := t.stream.cluster.lastSeen(t.stream.name); len(t.past.TopicIDs) > 1 && now != nil && int(t.partition) >= len(now.leaders) {
		return false
	}
	t.reader = t.scan.read(t.ctx, t.past.spanOf(t.partition, t.position, endless), t.options)
	return true
}

func (t *tail) Close() (err error) {
	if t.reader != nil {
		err, t.reader = t.reader.Close(), nil
	}
	return err
}
