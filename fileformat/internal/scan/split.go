package scan

import (
	"encoding/json"
	"fmt"
	"slices"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

const (
	splitBytes = 12 << 20 // compressed; one larger row group is still one split
	splitFiles = 32
	// For an executor, splits shrink until each thread has splitsPerThread, but not below splitRows.
	splitsPerThread, splitRows = 4, 64 << 10
	// rangeBytes is the size of a Group in a table without partitions.
	rangeBytes = 96 << 20
	// splitAnswers is how many partial rows from footers share a split.
	splitAnswers = 1024
	// footersGroup is the Group of such splits, which are listed last.
	footersGroup = "footers"
)

// splitData is a split as a ticket holds it.
type splitData struct {
	Parts []part `json:"parts,omitempty"`
	// Values are those of the parts' partition.
	Values []pushdown.Value `json:"values,omitempty"`
	// Answers are an aggregate's partial rows, taken from footers.
	Answers [][]pushdown.Value `json:"answers,omitempty"`
	// Ranked are the splits of a top-N, of which only the first rows are read.
	Ranked []json.RawMessage `json:"ranked,omitempty"`
	// Evaluated counts the filters that went to the evaluator when it was listed.
	Evaluated int `json:"evaluated,omitempty"`
}

// part is some row groups of one version of a file, or all of a file without a footer.
type part struct {
	filestore.Ref // with its time only if the scan uses it
	// Groups lists the row groups. Without it the part has those whose middle
	// lies from byte From up to To, where a zero To is the end of the file.
	Groups []int `json:"groups,omitempty"`
	From   int64 `json:"from,omitempty"`
	To     int64 `json:"to,omitempty"`
}

// rowGroups returns the part's row groups in a file with this footer.
func (p part) rowGroups(read format.Statistics) []int {
	if p.Groups != nil {
		return p.Groups
	}
	var groups []int
	for i, group := range read.Units() {
		if middle := max(0, group.Offset+group.Bytes/2); middle >= p.From && (p.To == 0 || middle < p.To) {
			groups = append(groups, i)
		}
	}
	return groups
}

// piece is the least that a split can hold: one row group, or one byte range.
type piece struct {
	file        tableformat.File
	groups      []int
	from, to    int64
	stored      int64 // its bytes in the file
	rows, bytes int64 // the estimate of what is read
}

// packer gathers consecutive pieces of a partition into splits.
type packer struct {
	withTimes bool
	share     int64 // of stored bytes, beyond which a split ends once it has enough rows
	data      splitData
	split     pushdown.Split
	last      tableformat.File
	stored    int64 // in the open split
	// ranges and inRange place the splits of a table without partitions.
	ranges, inRange int64
	ready           []pushdown.Split
}

func (p *packer) add(next piece) {
	file := next.file
	if file.Partition != p.last.Partition || p.stored+next.stored > splitBytes || len(p.data.Parts) == splitFiles ||
		p.share > 0 && p.stored+next.stored/2 > p.share && p.split.Rows >= splitRows {
		p.flush()
	}
	p.split.Group, p.data.Values, p.stored = file.Partition.Name, file.Partition.Values, p.stored+next.stored
	p.split.Rows, p.split.Bytes = p.split.Rows+next.rows, p.split.Bytes+next.bytes
	if n := len(p.data.Parts); n > 0 && next.groups != nil && file.Entry == p.last.Entry {
		p.data.Parts[n-1].Groups = append(p.data.Parts[n-1].Groups, next.groups...)
		return
	}
	added := part{Ref: filestore.RefOf(file.Object)}
	added.Changed, added.Groups, added.From, added.To = file.Changed, next.groups, next.from, next.to
	if p.withTimes {
		added.Modified = new(file.Modified.UnixMilli())
	}
	p.data.Parts, p.last = append(p.data.Parts, added), file
}

func (p *packer) addAnswers(rows [][]pushdown.Value, final bool) {
	for rows := range slices.Chunk(rows, splitAnswers) {
		data, _ := json.Marshal(splitData{Answers: rows, Evaluated: p.data.Evaluated}) // as in flush
		p.ready = append(p.ready, pushdown.Split{Group: footersGroup, Rows: int64(len(rows)), Final: final, Data: data})
	}
}

func (p *packer) flush() {
	if len(p.data.Parts) == 0 {
		return
	}
	if p.split.Group == "" {
		if p.inRange >= rangeBytes {
			p.ranges, p.inRange = p.ranges+1, 0
		}
		p.split.Group, p.inRange = fmt.Sprint("range ", p.ranges), p.inRange+p.stored
	}
	p.split.Data, _ = json.Marshal(p.data) // plain strings and numbers cannot fail
	p.ready = append(p.ready, p.split)
	p.split, p.data.Parts, p.stored = pushdown.Split{}, p.data.Parts[:0], 0
}

// drain yields the finished splits, and reports whether more are wanted.
func (p *packer) drain(yield func(pushdown.Split, error) bool) bool {
	ready := p.ready
	p.ready = nil
	for _, split := range ready {
		if !yield(split, nil) {
			return false
		}
	}
	return true
}
