package storage

import (
	"cmp"
	"slices"
	"sync/atomic"

	"flightgate/internal/buffers"
	"flightgate/internal/room"
)

const (
	// maxSpan is the most that one request fetches in advance.
	maxSpan = 4 << 20
	// maxGap is the most unwanted bytes that are fetched to save a request.
	maxGap = 16 << 10
	// maxHeld bounds the memory in spans, for all of a store's files together.
	maxHeld = 256 << 20
)

// part is an announced range.
type part struct {
	offset, end, unread int64
	span                *span
}

// span is neighboring parts that one request fetches.
type span struct {
	offset, end int64
	parts       []*part
	held        *atomic.Int64
	share       *room.Share
	buffer      []byte
	users       atomic.Int32  // its request, its unread parts, and reads in progress
	filled      chan struct{} // closed once buffer or err is final
	err         error
}

// coalesce groups the ranges within a file into spans, in order of offset.
func coalesce(ranges [][2]int64, size int64) (spans []*span) {
	ranges = slices.SortedFunc(slices.Values(ranges), func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	var last *span
	for _, r := range ranges {
		for offset, limit := max(r[0], 0), min(r[0]+r[1], size); offset < limit; offset += maxSpan {
			end := min(offset+maxSpan, limit)
			if last == nil || offset < last.offset || offset > last.end+maxGap || end-last.offset > maxSpan {
				last = &span{offset: offset}
				spans = append(spans, last)
			}
			last.end = max(last.end, end)
			last.parts = append(last.parts, &part{offset: offset, end: end, unread: end - offset, span: last})
		}
	}
	return spans
}

func (s *span) size() int64 { return int64(buffers.Capacity(int(s.end - s.offset))) }

// reserve gives the span its memory, if there is room.
func (s *span) reserve(held *atomic.Int64, share *room.Share) bool {
	if held.Add(s.size()) > maxHeld || !share.Take(s.size()) {
		held.Add(-s.size())
		return false
	}
	s.buffer = buffers.Get(int(s.end - s.offset))
	s.held, s.share, s.filled = held, share, make(chan struct{})
	s.users.Store(int32(len(s.parts)) + 1)
	return true
}

func (s *span) release() {
	if s.users.Add(-1) == 0 {
		s.held.Add(-s.size())
		s.share.Add(-s.size())
		buffers.Put(s.buffer)
	}
}
