package storage

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	spanBits = 22
	// maxSpan is the most that one request fetches in advance.
	maxSpan = 1 << spanBits
	// maxGap is the most unwanted bytes that are fetched to save a request.
	maxGap = 16 << 10
	// maxHeld bounds the memory in spans, for all of a store's files together.
	maxHeld = 256 << 20
)

// spanBuffers holds buffers of each power of two.
var spanBuffers [spanBits + 1]sync.Pool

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
	buffer      *[]byte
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

func (s *span) class() int { return bits.Len64(uint64(s.end - s.offset - 1)) }

// reserve gives the span its memory, if there is room.
func (s *span) reserve(held *atomic.Int64) bool {
	size := int64(1) << s.class()
	if held.Add(size) > maxHeld {
		held.Add(-size)
		return false
	}
	if s.buffer, _ = spanBuffers[s.class()].Get().(*[]byte); s.buffer == nil {
		s.buffer = new(make([]byte, size))
	}
	s.held, s.filled = held, make(chan struct{})
	s.users.Store(int32(len(s.parts)) + 1)
	return true
}

func (s *span) bytes() []byte { return (*s.buffer)[:s.end-s.offset] }

func (s *span) release() {
	if s.users.Add(-1) == 0 {
		s.held.Add(-int64(len(*s.buffer)))
		spanBuffers[s.class()].Put(s.buffer)
	}
}
