package streaming

import (
	"encoding/json"

	"flightgate/internal/state"
	"flightgate/pushdown"
)

// compactAfter is how many spent entries a log may hold.
const compactAfter = 256

// offsetEntry fixes a batch's input: from the end of the batch before, up to End.
// The log starts with a committed batch, or with batch -1 and the stream's start.
type offsetEntry struct {
	Batch int64           `json:"batch"`
	End   pushdown.Offset `json:"end"`
	// After repeats the last commit, so that a commit log which has lost its end
	// brings back no batch from before this one was begun.
	After commitEntry `json:"after"`
}

// commitEntry commits a batch and all before it, which gave Rows in all.
type commitEntry struct {
	Batch int64 `json:"batch"`
	Rows  int64 `json:"rows"`
	// Filled is the last batch that gave rows, if that is known.
	Filled int64 `json:"filled,omitempty"`
}

// lastWithRows is a batch that a sink must hold, or -1.
func (c commitEntry) lastWithRows() int64 {
	if c.Rows == 0 {
		return -1
	}
	return c.Filled
}

// Batch is a numbered range of a stream's input.
type Batch struct {
	ID         int64
	Start, End pushdown.Offset
}

// progress is what the offset and commit logs say.
type progress struct {
	offsets, commits *state.Log
	// begun is the last committed batch, then those that are not yet committed.
	begun     []offsetEntry
	committed commitEntry
	// These count the logs' entries.
	offsetCount, commitCount int
}

func startProgress(dir *state.StreamDir, start pushdown.Offset) error {
	nothing := commitEntry{Batch: -1}
	if err := replace(dir.Log(offsetLog), offsetEntry{-1, start, nothing}); err != nil {
		return err
	}
	return replace(dir.Log(commitLog), nothing)
}

func loadProgress(dir *state.StreamDir) (*progress, error) {
	p := &progress{offsets: dir.Log(offsetLog), commits: dir.Log(commitLog)}
	// Commits first: in a process that only looks on, both logs may be growing.
	commits, err := read[commitEntry](p.commits, commitLog)
	if err != nil {
		return nil, err
	}
	if p.begun, err = read[offsetEntry](p.offsets, offsetLog); err != nil {
		return nil, err
	}
	p.offsetCount, p.commitCount, p.committed = len(p.begun), len(commits), commits[len(commits)-1]
	first := p.begun[0].Batch
	for i, entry := range p.begun {
		if entry.Batch != first+int64(i) {
			return nil, pushdown.Errorf(pushdown.DataLoss, "its offset log lacks batch %d", first+int64(i))
		}
		if entry.After.Batch > p.committed.Batch {
			p.committed = entry.After
		}
	}
	if p.committed.Batch < first || p.committed.Batch >= p.next() {
		return nil, pushdown.Errorf(pushdown.DataLoss, "its offset log lacks batch %d, which is the last one committed", p.committed.Batch)
	}
	p.begun = p.begun[p.committed.Batch-first:]
	return p, nil
}

func read[Entry any](log *state.Log, name string) ([]Entry, error) {
	lines, err := log.Entries()
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, pushdown.Errorf(pushdown.DataLoss, "its log %q has lost all its entries", name)
	}
	entries := make([]Entry, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal(line, &entries[i]); err != nil {
			return nil, pushdown.Errorf(pushdown.DataLoss, "entry %d of its log %q cannot be read: %w", i+1, name, err)
		}
	}
	return entries, nil
}

func replace[Entry any](log *state.Log, entries ...Entry) (err error) {
	lines := make([][]byte, len(entries))
	for i, entry := range entries {
		if lines[i], err = json.Marshal(entry); err != nil {
			return err
		}
	}
	return log.Replace(lines)
}

func appendTo(log *state.Log, entry any) error {
	line, _ := json.Marshal(entry) // offsets and commits are numbers, which always encode
	return log.Append(line)
}

// next is the id of the next batch to begin, and end is where that starts.
func (p *progress) next() int64          { return p.begun[len(p.begun)-1].Batch + 1 }
func (p *progress) end() pushdown.Offset { return p.begun[len(p.begun)-1].End }

// done is where the committed input ends.
func (p *progress) done() pushdown.Offset { return p.begun[0].End }

func (p *progress) uncommitted() int { return len(p.begun) - 1 }

// batch returns nil unless the batch has begun and is not yet committed.
func (p *progress) batch(id int64) *Batch {
	if id <= p.committed.Batch || id >= p.next() {
		return nil
	}
	at := id - p.committed.Batch
	return &Batch{id, p.begun[at-1].End, p.begun[at].End}
}

func (p *progress) begin(end pushdown.Offset) (*Batch, error) {
	if p.offsetCount > 2*len(p.begun)+compactAfter {
		kept := append([]offsetEntry{{p.committed.Batch, p.done(), p.committed}}, p.begun[1:]...)
		if err := replace(p.offsets, kept...); err != nil {
			return nil, err
		}
		p.begun, p.offsetCount = kept, len(kept)
	}
	entry := offsetEntry{p.next(), end, p.committed}
	if err := appendTo(p.offsets, entry); err != nil {
		return nil, err
	}
	p.begun, p.offsetCount = append(p.begun, entry), p.offsetCount+1
	return p.batch(entry.Batch), nil
}

// commit takes a batch that has begun, and the rows that it and the uncommitted
// ones before it gave.
func (p *progress) commit(id, rows int64) error {
	if p.commitCount > compactAfter {
		if err := replace(p.commits, p.committed); err != nil {
			return err
		}
		p.commitCount = 1
	}
	entry := commitEntry{id, p.committed.Rows + rows, p.committed.Filled}
	if rows > 0 {
		entry.Filled = id
	}
	if err := appendTo(p.commits, entry); err != nil {
		return err
	}
	p.begun, p.committed, p.commitCount = p.begun[id-p.committed.Batch:], entry, p.commitCount+1
	return nil
}

// distance counts the files or records from one offset up to another.
func distance(from, to pushdown.Offset) (items int64) {
	for partition, position := range to {
		items += max(position-from[partition], 0)
	}
	return items
}
