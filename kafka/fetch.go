package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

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

var (
	errTopicGone = errors.New("the topic is gone")
	errNoRecords = errors.New("the broker sends no records, though it has some")
)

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
	for !f.isEmpty() {
		next, err := f.fetchPatiently(ctx)
		switch {
		case errors.Is(err, errTopicGone) && f.SkipLost:
			return io.EOF
		case errors.Is(err, errTopicGone):
			return topicGone(f.name)
		case err != nil:
			return f.cluster.explain(ctx, err)
		case next.end <= f.From:
			continue
		}
		f.From = next.end
		select {
		case chunks <- next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return io.EOF
}

// fetchPatiently outlasts a broken connection or a change of leader.
func (f *fetcher) fetchPatiently(ctx context.Context) (chunk, error) {
	for giveUp := time.Now().Add(readPatience); ; f.topic = nil {
		next, err := f.fetch(ctx)
		if err == nil || errors.Is(err, errTopicGone) || pushdown.CodeOf(f.cluster.explain(ctx, err)) != pushdown.Unavailable {
			return next, err
		}
		if time.Now().After(giveUp) || !pause(ctx) {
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
		return f.passLoss(ctx)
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
	if f.topic == nil {
		f.topic, err = f.cluster.lookUp(ctx, f.client, f.name)
	}
	switch {
	case pushdown.CodeOf(err) == pushdown.NotFound, err == nil && f.topic.id != f.TopicID:
		return errTopicGone
	case err != nil:
		return err
	case int(f.Partition) >= len(f.topic.leaders) || f.topic.leaders[f.Partition] < 0:
		return kerr.LeaderNotAvailable
	}
	return nil
}

func (f *fetcher) request() *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = f.Partition, f.From, int32(f.bytes)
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
	wanted := int64(max(0, min(left, maxFetchBytes, float64(max(f.bytes, got)*fetchGrowth))))
	f.bytes = max(firstFetchBytes, wanted/batchBytes*batchBytes+batchBytes/16)
}

// passLoss handles an offset that the partition does not have.
func (f *fetcher) passLoss(ctx context.Context) (chunk, error) {
	starts, err := f.cluster.marks(ctx, f.client, f.topic, map[int32]int64{f.Partition: logStart})
	if err != nil {
		return chunk{}, err
	}
	switch start := starts[f.Partition].offset; {
	case start > f.From && f.SkipLost:
		return chunk{end: start}, nil
	case start > f.From:
		return chunk{}, lost("topic %s, partition %d: offsets %d to %d were deleted before they were read", f.name, f.Partition, f.From, min(start, f.To)-1)
	case !f.SkipLost:
		return chunk{}, truncated(f.name, f.Partition, f.From)
	case f.To != endless:
		return chunk{end: f.To}, nil
	}
	pause(ctx) // until the log has grown back
	return chunk{}, nil
}

func place(topic string, partition int32, offset int64) string {
	return fmt.Sprintf("topic %s, partition %d, offset %d", topic, partition, offset)
}

func topicGone(name string) error {
	return lost("topic %s was deleted, and its records with it", name)
}

func truncated(name string, partition int32, offset int64) error {
	return lost("%s: the partition has been cut back to before this offset", place(name, partition, offset))
}

func lost(format string, args ...any) error {
	return pushdown.Errorf(pushdown.DataLoss, format+"; a stream passes over lost records if it is created WITH (on_data_loss = 'skip')", args...)
}
