package kafka

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

func (s *stream) Partitions(ctx context.Context) (names []string, err error) {
	now, err := s.table.source.topic(ctx, s.table.name, 0)
	if err := s.notice(now, err); err != nil || now == nil {
		return nil, err
	}
	for partition := range now.leaders {
		names = append(names, strconv.Itoa(partition))
	}
	return names, nil
}

func (s *stream) Follow(ctx context.Context, partition string, from int64, options pushdown.ReadOptions) (pushdown.Tail, error) {
	number, err := strconv.ParseUint(partition, 10, 31)
	if err != nil {
		return nil, invalid("topic %s has no partition %q", s.table.name, partition)
	}
	return &tail{ctx: ctx, stream: s, scan: s.table.wholeScan(), options: options, partition: int32(number), position: from}, nil
}

// tail reads an endless span. That ends only if its topic is gone and the stream
// skips losses; the tail then tries again until the stream has noticed a new topic.
type tail struct {
	ctx     context.Context
	stream  *stream
	scan    scan
	options pushdown.ReadOptions

	partition  int32
	position   int64
	generation int // that is being read
	reader     *reader
}

func (t *tail) Next() (arrow.RecordBatch, int64, error) {
	for {
		if t.reader == nil && !t.open() {
			if !pause(t.ctx) {
				return nil, t.position, t.ctx.Err()
			}
			continue
		}
		batch, offset, err := t.reader.advance()
		if errors.Is(err, io.EOF) {
			err = t.Close()
			pause(t.ctx)
		} else if position := positionOf(t.generation, offset); err == nil && (batch != nil || position > t.position) {
			t.position = position
			return batch, position, nil
		}
		if err != nil {
			return nil, t.position, err
		}
	}
}

// open reports false while the partition does not exist.
func (t *tail) open() bool {
	past := t.stream.history.Load()
	if now := t.scan.table.source.lastSeen(t.scan.table.name); past.generation() > 0 && now != nil && int(t.partition) >= len(now.leaders) {
		return false
	}
	t.generation = past.generation()
	from := max(0, t.position-positionOf(t.generation, 0))
	t.reader = t.scan.read(t.ctx, span{past.TopicIDs[t.generation], t.partition, from, endless, t.stream.options.SkipLost}, t.options)
	return true
}

func (t *tail) Close() (err error) {
	if t.reader != nil {
		err, t.reader = t.reader.Close(), nil
	}
	return err
}
