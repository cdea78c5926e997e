package kafka

import (
	"fmt"

	"flightgate/pushdown"
)

// loss is an error for records that a read needs, and that the partition no longer has.
type loss struct {
	error
	// resume is where the partition's records go on, if retention took the others.
	resume int64
}

func (l loss) Unwrap() error { return l.error }

// advised adds what to do about a loss.
func advised(err error) error {
	return pushdown.Errorf(pushdown.DataLoss, "%w; a stream with on_data_loss = 'skip' goes on with the records that are left when it next reads", err)
}

func place(topic string, partition int32, offset int64) string {
	return fmt.Sprintf("topic %s, partition %d, offset %d", topic, partition, offset)
}

func topicGone(name string) loss {
	return loss{error: pushdown.Errorf(pushdown.DataLoss, "topic %s was deleted, and its records with it", name)}
}

func expired(name string, partition int32, from, to, resume int64) loss {
	return loss{pushdown.Errorf(pushdown.DataLoss, "topic %s, partition %d: offsets %d to %d were deleted before they were read", name, partition, from, to-1), resume}
}

func truncated(name string, partition int32, kept, reached int64) loss {
	return loss{error: pushdown.Errorf(pushdown.DataLoss,
		"topic %s, partition %d has been cut back to offset %d from offset %d or more, as by an unclean leader election, so those offsets may now name other records",
		name, partition, kept, reached)}
}
