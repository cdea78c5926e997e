package journal

import (
	"context"
	"maps"

	"flightgate/pushdown"
)

// maxStreams bounds what every entry carries. None is ever forgotten, as its
// stream could then write a batch twice.
const maxStreams = 10_000

// Batch is the last of a stream's batches that a table holds.
type Batch struct {
	ID   int64 `json:"batch"`
	Rows int64 `json:"rows"`
}

// streams holds the last batch of each stream, by the stream's id.
type streams map[string]Batch

// admit refuses a batch that the table already holds.
func (s streams) admit(change Change) error {
	switch last, known := s[change.Stream]; {
	case change.Stream == "":
	case known && last.ID >= change.Batch.ID:
		return pushdown.Errorf(pushdown.Aborted, "it already holds batch %d of the stream, so batch %d was not written", last.ID, change.Batch.ID)
	case !known && len(s) >= maxStreams:
		return pushdown.Errorf(pushdown.ResourceExhausted, "at most %d streams may ever write to one table; copy it to a new one", maxStreams)
	}
	return nil
}

// after returns the streams as of a change's commit.
func (s streams) after(change Change) streams {
	switch {
	case change.Operation == Drop:
		return nil
	case change.Lineage != nil:
		s = change.Lineage.state.Streams
	}
	if change.Stream == "" {
		return s
	}
	next := streams{}
	maps.Copy(next, s)
	next[change.Stream] = change.Batch
	return next
}

// LastBatch waits for a commit that is under way, or undoes it if its writer is
// dead. The batch that it then returns is durable. With none, the ID is -1.
func (j Journal) LastBatch(ctx context.Context, stream string) (Batch, error) {
	none := Batch{ID: -1}
	unlock, err := j.lock(ctx, commitPatience)
	if err != nil {
		return none, err
	}
	defer unlock()
	var last head
	err = patiently(ctx, commitPatience, func() (err error) { last, err = j.settle(ctx, head{}); return err })
	batch, known := last.Streams[stream]
	if err != nil || !known {
		return none, err
	}
	return batch, j.store.Sync(ctx, j.own()) // its writer may have died before this
}
