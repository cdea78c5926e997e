package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"flightgate/internal/parallel"
	"flightgate/internal/room"
	"flightgate/pushdown"
)

const (
	// Fetches start small and grow, so that a short read costs little.
	firstFetchBytes = 64 << 10
	maxFetchBytes   = 4 << 20
	fetchGrowth     = 8
	// fetchWait is how long a broker holds a fetch that finds nothing.
	fetchWait = time.Second
)

var errNoRecords = errors.New("the broker sends no records, though it has some")

// chunk is what one fetch gave: whole record batches, which cover the offsets up to end.
type chunk struct {
	batches []byte
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
	end     int64
	err     error // io.EOF after the last
}

// fetcher asks a partition's leader for a span, and moves From as it goes.
type fetcher struct {
	span
	cluster  *cluster
	name     string
	counters *pushdown.Counters

	client *kgo.Client
	topic  *topic // nil when the leader is in doubt
	bytes  int64  // to ask for next

	room *room.Share
	held int64
}

// run stays one chunk ahead of the reader, and closes the channel last of all.
func (f *fetcher) run(ctx context.Context, chunks chan<- chunk) {
	defer close(chunks)
	last := chunk{err: f.fetchAll(ctx, chunks)}
	select {
	case chunks <- last:
	case <-ctx.Done():
	}
}

func (f *fetcher) fetchAll(ctx context.Context, chunks chan<- chunk) (err error) {
	defer pushdown.Recover(&err)
	if f.client, err = f.cluster.borrow(); err != nil {
		return err
	}
	defer f.cluster.giveBack(f.client)
	if f.topic, f.bytes = f.cluster.lastSeen(f.name), firstFetchBytes; f.topic != nil && f.topic.id != f.TopicID {
		f.topic = nil
	}
	f.room = room.Of(ctx)
	defer f.hold(0)
	for given := int64(0); !f.isEmpty(); { // the size of the chunk that the reader has
		f.makeRoom(given)
		next, err := f.fetchPatiently(ctx)
		f.hold(given + int64(len(next.batches)))
		switch {
		case errors.Is(err, errNewLeader):
			return err
		case errors.As(err, new(loss)):
			return advised(err)
		case err != nil:
			return f.cluster.explain(ctx, err)
		case next.end <= f.From:
			f.bytes = firstFetchBytes
			continue
		}
		f.From, given = next.end, int64(len(next.batches))
		select {
		case chunks <- next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return io.EOF
}

// makeRoom keeps the next fetch small if the server's memory is short.
func (f *fetcher) makeRoom(given int64) {
	if f.room.Take(given + f.bytes - f.held) {
		f.held = given + f.bytes
	} else {
		f.bytes = firstFetchBytes
	}
}

func (f *fetcher) hold(bytes int64) {
	f.room.Add(bytes - f.held)
	f.held = bytes
}

// fetchPatiently outlasts a broken connection or a change of leader.
func (f *fetcher) fetchPatiently(ctx context.Context) (chunk, error) {
	for giveUp := time.Now().Add(readPatience); ; f.topic = nil {
		next, err := f.fetch(ctx)
		if err == nil || errors.Is(err, errNewLeader) || pushdown.CodeOf(f.cluster.explain(ctx, err)) != pushdown.Unavailable {
			return next, err
		}
		if time.Now().After(giveUp) && !errors.As(err, new(unknownTopic)) || parallel.Sleep(ctx, retryPause) != nil {
			return next, fmt.Errorf("%s: %w", place(f.name, f.Partition, f.From), err)
		}
	}
}

func (f *fetcher) fetch(ctx context.Context) (chunk, error) {
	if err := f.findLeader(ctx); err != nil {
		return chunk{}, err
	}
	response, err := f.request().RequestWith(ctx, f.client.Broker(int(f.topic.leaders[f.Partition])))
	if err != nil {
		return chunk{}, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return chunk{}, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		if response.ThrottleMillis > 0 { // the client waits before its next request
			return chunk{}, nil
		}
		return chunk{}, errNoRecords
	}
	answer := response.Topics[0].Partitions[0]
	if err := kerr.ErrorForCode(answer.ErrorCode); errors.Is(err, kerr.OffsetOutOfRange) {
		return chunk{}, f.outOfRange(ctx)
	} else if err != nil {
		return chunk{}, err
	}
	f.counters.Add(pushdown.BytesRead, int64(len(answer.RecordBatches)))
	whole, lastBytes, end := wholeBatches(answer.RecordBatches)
	if end <= f.From {
		// Compaction leaves the header of the last batch, so this is never a span's end.
		if f.To != endless || answer.LastStableOffset > f.From {
			return chunk{}, errNoRecords
		}
		return chunk{}, nil
	}
	f.resize(int64(len(whole)), int64(lastBytes), end)
	return chunk{batches: whole, aborted: answer.AbortedTransactions, end: end}, nil
}

func (f *fetcher) findLeader(ctx context.Context) (err error) {
	if f.topic == nil || int(f.Partition) < len(f.topic.epochs) && f.topic.epochs[f.Partition] != f.Leader.Epoch {
		f.topic, err = f.cluster.lookUp(ctx, f.client, f.name)
	}
	switch {
	case pushdown.CodeOf(err) == pushdown.NotFound, err == nil && f.topic.id != f.TopicID:
		return topicGone(f.name)
	case err != nil:
		return err
	case int(f.Partition) >= len(f.topic.leaders) || f.topic.leaders[f.Partition] < 0:
		return kerr.LeaderNotAvailable
	case f.topic.epochs[f.Partition] == f.Leader.Epoch:
		return nil
	case f.To == endless:
		return errNewLeader
	}
	return f.changeLeader(ctx)
}

// changeLeader goes on under a new leader only if that has all of the span.
func (f *fetcher) changeLeader(ctx context.Context) error {
	if f.Leader.Epoch != noEpoch && f.topic.epochs[f.Partition] != noEpoch {
		if kept, err := keptOffsets(ctx, f.client, f.topic, map[int32]leadership{f.Partition: f.Leader}); err != nil {
			return err
		} else if kept[f.Partition] < f.To {
			return truncated(f.name, f.Partition, kept[f.Partition], f.To)
		}
	}
	leaders, err := f.cluster.leadersOf(ctx, f.client, f.topic, slices.Values([]int32{f.Partition}))
	if err == nil {
		f.Leader = leaders[f.Partition]
	}
	return err
}

func (f *fetcher) request() *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = f.Partition, f.From, int32(f.bytes)
	partition.CurrentLeaderEpoch = f.Leader.Epoch // so that any other leader refuses
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(fetchWait.Milliseconds()), 1, int32(f.bytes)
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: f.name, TopicID: f.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return request
}

// resize asks for about what is left, in about whole batches: a broker fills a fetch
// with the start of a batch that must then be sent again.
func (f *fetcher) resize(got, batchBytes, end int64) {
	left := float64(f.To-end) * float64(got) / float64(end-f.From)
	wanted := int64(max(0, min(left, maxFetchBytes, float64(got*fetchGrowth))))
	f.bytes = max(firstFetchBytes, wanted/batchBytes*batchBytes+batchBytes/16)
}

// outOfRange explains an offset that the partition does not have.
func (f *fetcher) outOfRange(ctx context.Context) error {
	starts, err := marksOf(ctx, f.client, f.topic, map[int32]int64{f.Partition: logStart})
	if start := starts[f.Partition].offset; err != nil {
		return err
	} else if start > f.From {
		return expired(f.name, f.Partition, f.From, min(start, f.To), start)
	}
	ends, err := marksOf(ctx, f.client, f.topic, map[int32]int64{f.Partition: stableEnd})
	if err != nil {
		return err
	}
	return truncated(f.name, f.Partition, min(ends[f.Partition].offset, f.From-1), f.From)
}
