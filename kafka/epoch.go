package kafka

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An offset names a record only within one leader's log. A leader that lacks some
// records gives their offsets to new ones, under a higher epoch. So whoever keeps an
// offset keeps the epoch too, and asks a new leader where that epoch ended (KIP-320).

// noEpoch is what brokers without leader epochs say.
const noEpoch = -1

// errNewLeader ends a read whose offsets its stream must check before it goes on.
var errNewLeader = errors.New("the partition has a new leader epoch")

// leadership is a leader epoch, and the offset at which it began.
type leadership struct {
	Epoch int32 `json:"epoch"`
	Start int64 `json:"start,omitempty"`
}

type partitionID struct {
	topic     uuid.UUID
	name      string
	partition int32
}

// leadersOf asks a broker only once for each epoch of a partition.
func (c *cluster) leadersOf(ctx context.Context, client *kgo.Client, t *topic, partitions iter.Seq[int32]) (map[int32]leadership, error) {
	leaders, previous := map[int32]leadership{}, map[int32]int32{}
	for partition := range partitions {
		now := leadership{Epoch: t.epochs[partition]}
		if known, ok := c.leaderships.Load(partitionID{t.id, t.name, partition}); ok && known.(leadership).Epoch == now.Epoch {
			now = known.(leadership)
		} else if now.Epoch > 0 {
			previous[partition] = now.Epoch - 1
		}
		leaders[partition] = now
	}
	ends, err := epochEnds(ctx, client, t, previous)
	for partition, end := range ends {
		leaders[partition] = leadership{t.epochs[partition], max(end.EndOffset, 0)}
		c.leaderships.Store(partitionID{t.id, t.name, partition}, leaders[partition])
	}
	return leaders, err
}

// epochEnd has a leader's last epoch up to the one asked about, and the offset after
// that epoch's records. Both are negative if it knows of none.
type epochEnd = kmsg.OffsetForLeaderEpochResponseTopicPartition

func epochEnds(ctx context.Context, client *kgo.Client, t *topic, epochs map[int32]int32) (map[int32]epochEnd, error) {
	return askLeaders(client, t, epochs, func(leader *kgo.Broker, partitions []int32) (replies []reply[epochEnd], _ error) {
		request := kmsg.NewPtrOffsetForLeaderEpochRequest()
		request.ReplicaID, request.Topics = -1, []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: t.name}} // -1 is a consumer
		for _, partition := range partitions {
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
				Partition: partition, CurrentLeaderEpoch: t.epochs[partition], LeaderEpoch: epochs[partition],
			})
		}
		response, err := request.RequestWith(ctx, leader)
		if err != nil {
			return nil, err
		}
		for _, answers := range response.Topics {
			for _, answer := range answers.Partitions {
				replies = append(replies, reply[epochEnd]{answer.Partition, answer.ErrorCode, answer})
			}
		}
		return replies, nil
	})
}

// keptOffsets returns the offsets up to which partitions' logs are still those that
// earlier leaders had.
func keptOffsets(ctx context.Context, client *kgo.Client, t *topic, earlier map[int32]leadership) (map[int32]int64, error) {
	epochs := make(map[int32]int32, len(earlier))
	for partition, leader := range earlier {
		if epochs[partition] = leader.Epoch; t.epochs[partition] < leader.Epoch { // a broker that has not heard of the last election
			return nil, fmt.Errorf("topic %s, partition %d is back at leader epoch %d from %d; if the cluster was restored from a backup, create any stream of it anew: %w",
				t.name, partition, t.epochs[partition], leader.Epoch, kerr.UnknownLeaderEpoch)
		}
	}
	ends, err := epochEnds(ctx, client, t, epochs)
	kept := make(map[int32]int64, len(ends))
	for partition, end := range ends {
		if end.LeaderEpoch < earlier[partition].Epoch { // this leader has none of that one's own records
			end.EndOffset = min(end.EndOffset, earlier[partition].Start)
		}
		kept[partition] = max(end.EndOffset, 0)
	}
	return kept, err
}
