package fileformat

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	splitBytes = 12 << 20 // compressed; one larger row group is still one split
	splitFiles = 32
	// rangeBytes is the size of a Group in a table without partitions.
	rangeBytes = 96 << 20
	// footerSplitFiles is how many files share a split when only their footers are read.
	footerSplitFiles = 1024
)

// splitData is a split as a ticket holds it.
type splitData struct {
	Parts []part `json:"parts"`
	// Evaluated counts the filters that went to the evaluator when it was listed.
	Evaluated int `json:"evaluated,omitempty"`
}

// part is some row groups of one version of a file. Its partition values are
// in its path.
type part struct {
	Path    string `json:"path,omitempty"`
	RawPath []byte `json:"raw,omitempty"` // in place of a path that JSON would mangle
	Size    int64  `json:"size"`
	Version string `json:"version"`
	// Groups lists the row groups. Without it the part has those whose middle
	// lies from byte From up to To, where a zero To is the end of the file.
	Groups []int `json:"groups,omitempty"`
	From   int64 `json:"from,omitempty"`
	To     int64 `json:"to,omitempty"`
}

func partOf(object storage.Object) part {
	if !utf8.ValidString(object.Path) {
		return part{RawPath: []byte(object.Path), Size: object.Size, Version: object.Version}
	}
	return part{Path: object.Path, Size: object.Size, Version: object.Version}
}

func (p part) object() storage.Object {
	return storage.Object{Path: p.Path + string(p.RawPath), Size: p.Size, Version: p.Version}
}

// rowGroups returns the part's row groups in a file with this footer.
func (p part) rowGroups(read *footer) []int {
	if p.Groups != nil {
		return p.Groups
	}
	var groups []int
	for i, group := range read.groups {
		if middle := max(0, group.Offset+group.Bytes/2); middle >= p.From && (p.To == 0 || middle < p.To) {
			groups = append(groups, i)
		}
	}
	return groups
}

// piece is the least that a split can hold: one row group or one byte range.
type piece struct {
	part
	stored      int64 // its bytes in the file
	rows, bytes int64 // the estimate of what is read
}

// packer gathers consecutive pieces into splits.
type packer struct {
	maxFiles int
	data     splitData
	split    pushdown.Split
	stored   int64 // in the open split
	// ranges and inRange place the splits of a table without partitions.
	ranges, inRange int64
	ready           []pushdown.Split
}

// add puts a piece in a group's splits. An empty group means numbered ranges.
func (p *packer) add(group string, next piece) {
	if p.split.Group != group || p.stored+next.stored > splitBytes || len(p.data.Parts) == p.maxFiles {
		p.flush()
	}
	p.split.Group, p.stored = group, p.stored+next.stored
	p.split.Rows, p.split.Bytes = p.split.Rows+next.rows, p.split.Bytes+next.bytes
	if n := len(p.data.Parts); n > 0 && next.Groups != nil && p.data.Parts[n-1].object() == next.object() {
		p.data.Parts[n-1].Groups = append(p.data.Parts[n-1].Groups, next.Groups...)
		return
	}
	p.data.Parts = append(p.data.Parts, next.part)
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
