package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"flightgate/pushdown"
)

// Times that ask a broker for a special offset.
const (
	stableEnd    = -1
	logStart     = -2
	greatestTime = -3

	greatestTimeSince = 7 // the version of ListOffsets
	readCommitted     = 1
)

// topic is what the cluster said of a topic at one moment.
type topic struct {
	name string
	id   uuid.UUID // another one means that it was deleted and created again
	// These are by partition.
	leaders, epochs []int32
	seen            time.Time
}

func (c *cluster) topicNames(ctx context.Context) (names []string, err error) {
	err = c.ask(ctx, func(ctx context.Context) error {
		response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.planner)
		if err != nil {
			return err
		}
		for _, each := range response.Topics {
			if each.Topic != nil && !each.IsInternal {
				names = append(names, *each.Topic)
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// lookUp asks once, past any cache. A topic that does not exist is a NotFound error.
func (c *cluster) lookUp(ctx context.Context, client *kgo.Client, name string) (*topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 {
		return nil, kerr.LeaderNotAvailable
	}
	answer := response.Topics[0]
	err = kerr.ErrorForCode(answer.ErrorCode)
	c.mu.Lock()
	defer c.mu.Unlock()
	isUnknown := errors.Is(err, kerr.UnknownTopicOrPartition)
	if isUnknown && c.mayReturn(name) {
		return nil, unknownTopic{pushdown.Errorf(pushdown.Unavailable, "the brokers of Kafka source %s no longer know topic %s: %w", c.name, name, err)}
	}
	if delete(c.missed, name); answer.IsInternal || isUnknown || errors.Is(err, kerr.InvalidTopicException) {
		delete(c.topics, name)
		return nil, c.noTopic(name)
	} else if err != nil {
		return nil, fmt.Errorf("topic %s: %w", name, err)
	}
	found := &topic{name, answer.TopicID, make([]int32, len(answer.Partitions)), make([]int32, len(answer.Partitions)), time.Now()}
	for _, partition := range answer.Partitions {
		if partition.Partition < 0 || int(partition.Partition) >= len(found.leaders) {
			return nil, kerr.LeaderNotAvailable
		}
		found.leaders[partition.Partition], found.epochs[partition.Partition] = partition.Leader, partition.LeaderEpoch
	}
	c.topics[name] = found
	return found, nil
}

// unknownTopic is an error for a topic that may be deleted, or only unknown to a
// broker that has just started.
type unknownTopic struct{ error }

func (u unknownTopic) Unwrap() error { return u.error }

// absence is a run of answers that a topic is unknown.
type absence struct{ first, last time.Time }

// mayReturn notes such an answer, and reports whether the topic was seen and has not
// been unknown for long. The caller holds mu.
func (c *cluster) mayReturn(name string) bool {
	run, now := c.missed[name], time.Now()
	if c.topics[name] == nil {
		return false
	} else if now.Sub(run.last) > readPatience {
		run.first = now
	}
	c.missed[name] = absence{run.first, now}
	return now.Sub(run.first) < readPatience
}

func (c *cluster) noTopic(name string) error {
	return pushdown.Errorf(pushdown.NotFound, "Kafka source %s has no topic %.250q", c.name, name)
}

func (c *cluster) lastSeen(name string) *topic {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.topics[name]
}

// withTopic asks a question about a topic as it is now.
func (c *cluster) withTopic(ctx context.Context, name string, question func(context.Context, *topic) error) error {
	return c.ask(ctx, func(ctx context.Context) error {
		found, err := c.lookUp(ctx, c.planner, name)
		if err != nil {
			return err
		}
		return question(ctx, found)
	})
}

func (c *cluster) topic(ctx context.Context, name string, maxAge time.Duration) (found *topic, err error) {
	if found = c.lastSeen(name); found != nil && time.Since(found.seen) < maxAge {
		return found, nil
	}
	err = c.withTopic(ctx, name, func(_ context.Context, now *topic) error {
		found = now
		return nil
	})
	return found, err
}

// everyPartition asks the same of all partitions.
func (t *topic) everyPartition(when int64) map[int32]int64 {
	times := make(map[int32]int64, len(t.leaders))
	for partition := range t.leaders {
		times[int32(partition)] = when
	}
	return times
}

// mark is a record's place. Its offset is negative if there is no such record.
type mark struct{ offset, millis int64 }

// marksOf finds, for each partition, the first record at or after a time.
func marksOf(ctx context.Context, client *kgo.Client, t *topic, times map[int32]int64) (map[int32]mark, error) {
	return askLeaders(client, t, times, func(leader *kgo.Broker, partitions []int32) (replies []reply[mark], _ error) {
		request := kmsg.NewPtrListOffsetsRequest()
		request.IsolationLevel, request.Topics = readCommitted, []kmsg.ListOffsetsRequestTopic{{Topic: t.name}}
		for _, partition := range partitions {
			wanted := kmsg.NewListOffsetsRequestTopicPartition()
			wanted.Partition, wanted.Timestamp, wanted.CurrentLeaderEpoch = partition, times[partition], t.epochs[partition]
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, wanted)
		}
		response, err := request.RequestWith(ctx, leader)
		if err != nil {
			return nil, err
		}
		for _, answers := range response.Topics {
			for _, answer := range answers.Partitions {
				if times[answer.Partition] == greatestTime && response.Version < greatestTimeSince {
					return nil, kerr.UnsupportedVersion
				}
				replies = append(replies, reply[mark]{answer.Partition, answer.ErrorCode, mark{answer.Offset, answer.Timestamp}})
			}
		}
		return replies, nil
	})
}

// reply is what a broker says of one partition.
type reply[Answer any] struct {
	partition int32
	code      int16
	answer    Answer
}

// askLeaders sends each leader one request about those of its partitions that have a
// question. It fails unless each of them gets an answer.
func askLeaders[Question, Answer any](
	client *kgo.Client, t *topic, questions map[int32]Question, ask func(leader *kgo.Broker, partitions []int32) ([]reply[Answer], error),
) (map[int32]Answer, error) {
	byLeader := map[int32][]int32{}
	for partition := range questions {
		if int(partition) >= len(t.leaders) || t.leaders[partition] < 0 {
			return nil, fmt.Errorf("topic %s, partition %d: %w", t.name, partition, kerr.LeaderNotAvailable)
		}
		byLeader[t.leaders[partition]] = append(byLeader[t.leaders[partition]], partition)
	}
	found := make(map[int32]Answer, len(questions))
	for leader, partitions := range byLeader {
		replies, err := ask(client.Broker(int(leader)), partitions)
		if err != nil {
			return nil, err
		}
		for _, each := range replies {
			if err := kerr.ErrorForCode(each.code); err != nil {
				return nil, fmt.Errorf("topic %s, partition %d: %w", t.name, each.partition, err)
			}
			if _, asked := questions[each.partition]; asked {
				found[each.partition] = each.answer
			}
		}
	}
	if len(found) != len(questions) {
		return nil, kerr.LeaderNotAvailable
	}
	return found, nil
}

// keepsRecords reports whether a topic is known not to be compacted.
func (c *cluster) keepsRecords(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, planPatience)
	defer cancel()
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{"cleanup.policy"}},
	}
	response, err := request.RequestWith(ctx, c.planner)
	if err != nil || len(response.Resources) != 1 || len(response.Resources[0].Configs) != 1 {
		return false
	}
	policy := response.Resources[0].Configs[0].Value
	return policy != nil && !strings.Contains(*policy, "compact")
}
