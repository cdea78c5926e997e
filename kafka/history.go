package kafka

import (
	"maps"
	"slices"

	"github.com/google/uuid"
)

const (
	// historyVersion 1 lacks Cuts and Leaders.
	historyVersion = 2
	// A position is an offset. Positions must only rise, so when a stream goes back to
	// a lower offset, the bits above these number a new generation of the topic.
	offsetBits = 48
)

func positionOf(generation int, offset int64) int64 { return int64(generation)<<offsetBits + offset }

func splitPosition(position int64) (generation int, offset int64) {
	return int(position >> offsetBits), position & (1<<offsetBits - 1)
}

// history is the one entry of a stream's log. It is replaced, never changed.
type history struct {
	Version int `json:"version"`
	// TopicIDs has one for each generation.
	TopicIDs []uuid.UUID `json:"topicIds"`
	// Cuts has the generations in which one partition was cut back. In any other, the
	// topic was created.
	Cuts map[int]cutBack `json:"cuts,omitempty"`
	// Partitions is the most that any generation has had.
	Partitions int `json:"partitions"`
	// Leaders has, for each partition, the last leader whose log was seen to hold all
	// that the stream has reached.
	Leaders map[int32]leadership `json:"leaders,omitempty"`
}

type cutBack struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

func (h *history) clone() *history {
	next := &history{historyVersion, slices.Clone(h.TopicIDs), map[int]cutBack{}, h.Partitions, map[int32]leadership{}}
	maps.Copy(next.Cuts, h.Cuts)
	maps.Copy(next.Leaders, h.Leaders)
	return next
}

func (h *history) topicID() uuid.UUID { return h.TopicIDs[len(h.TopicIDs)-1] }

// generationOf returns the last generation that changed a partition.
func (h *history) generationOf(partition int32) int {
	generation := len(h.TopicIDs) - 1
	for cut, ok := h.Cuts[generation]; ok && cut.Partition != partition; cut, ok = h.Cuts[generation] {
		generation--
	}
	return generation
}

// offsetIn returns how much of the log before a position a later generation still has.
func (h *history) offsetIn(generation int, partition int32, position int64) int64 {
	since, offset := splitPosition(position)
	for later := since + 1; later <= generation; later++ {
		if cut, ok := h.Cuts[later]; !ok {
			offset = 0
		} else if cut.Partition == partition {
			offset = min(offset, cut.Offset)
		}
	}
	return offset
}

// offsetNow is offsetIn the last generation.
func (h *history) offsetNow(partition int32, position int64) int64 {
	return h.offsetIn(len(h.TopicIDs)-1, partition, position)
}

func (h *history) leaderOf(partition int32) leadership {
	if leader, ok := h.Leaders[partition]; ok {
		return leader
	}
	return leadership{Epoch: noEpoch}
}

// spanOf is of the last generation.
func (h *history) spanOf(partition int32, from, to int64) span {
	return span{TopicID: h.topicID(), Partition: partition, From: h.offsetNow(partition, from), To: to, Leader: h.leaderOf(partition)}
}
