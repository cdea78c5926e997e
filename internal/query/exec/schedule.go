package exec

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/parallel"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// A stream may hold batches from later splits up to half of what its client has
// taken, within these bounds. So one that is opened and left waiting holds
// little.
const (
	leastAhead = 4 << 20
	mostAhead  = 8 << 20
)

// splitRead is one split's reader, and the batches read ahead from it.
type splitRead struct {
	part    int
	reader  pushdown.Reader
	batches []arrow.RecordBatch
	err     error // io.EOF once the split is complete
	// A worker owns the read until it closes idle. yield asks it to.
	idle  chan struct{}
	yield atomic.Bool
}

// orderedRead emits an input's splits in order.
//
// The caller's goroutine reads the first unfinished split and never waits for a
// worker to be free, so no stream can block another. While the client is
// faster than the source, shared workers start on the splits after it. A worker
// leaves when the buffer is full, so a stalled stream holds none.
type orderedRead struct {
	ctx     context.Context
	input   engine.Inputs // of which the first is read
	parts   int
	workers chan struct{}

	started          []*splitRead // the first is the caller's
	next             int
	buffered, sent   atomic.Int64 // bytes
	reading, sending time.Duration
}

func readInOrder(ctx context.Context, workers chan struct{}, input engine.Inputs, parts int, eager bool, emit func(arrow.RecordBatch) error) error {
	ctx, cancel := context.WithCancel(ctx)
	r := &orderedRead{ctx: ctx, input: input, parts: parts, workers: workers}
	defer r.close()
	defer cancel()
	for part := range parts {
		if len(r.started) == 0 {
			r.started, r.next = []*splitRead{{part: part}}, part+1
		}
		if err := r.drain(r.started[0], eager || part > 0, emit); err != nil {
			return err
		}
		r.started = r.started[1:]
	}
	return nil
}

func (r *orderedRead) drain(split *splitRead, eager bool, emit func(arrow.RecordBatch) error) error {
	for {
		if (eager || r.sent.Load() > mostAhead) && r.reading >= r.sending {
			r.startWorkers()
		}
		began := time.Now()
		split.takeOver()
		if len(split.batches) == 0 && split.err == nil {
			r.step(split)
		}
		if len(split.batches) == 0 {
			if errors.Is(split.err, io.EOF) {
				return nil
			}
			return split.err
		}
		batch := split.batches[0]
		split.batches = split.batches[1:]
		size, read := result.Bytes(batch), time.Now()
		r.buffered.Add(-size)
		r.sent.Add(size)
		err := func() error {
			defer batch.Release()
			return emit(batch)
		}()
		if err != nil {
			return err
		}
		// Older times fade, since a client turns from one endpoint to the next.
		r.reading += read.Sub(began) - r.reading/8
		r.sending += min(time.Since(read), 4*r.reading) - r.sending/8
	}
}

// step reads one batch of a split, or finds its end.
func (r *orderedRead) step(split *splitRead) {
	defer pushdown.Recover(&split.err)
	if split.err = context.Cause(r.ctx); split.err != nil {
		return
	}
	if split.reader == nil {
		if split.reader, split.err = r.input.Open(r.ctx, 0, split.part); split.err != nil {
			return
		}
	}
	batch, err := split.reader.Next()
	if err == nil {
		split.batches = append(split.batches, batch)
		r.buffered.Add(result.Bytes(batch))
		return
	}
	split.err = err
	if failure := split.closeReader(); failure != nil && errors.Is(err, io.EOF) {
		split.err = failure
	}
}

func (r *orderedRead) hasRoom() bool {
	return r.buffered.Load() < min(mostAhead, max(leastAhead, r.sent.Load()/2))
}

func (r *orderedRead) startWorkers() {
	for r.next < r.parts && len(r.started) <= parallel.Cores && r.hasRoom() {
		select {
		case r.workers <- struct{}{}:
		default:
			return
		}
		split := &splitRead{part: r.next, idle: make(chan struct{})}
		r.started, r.next = append(r.started, split), r.next+1
		go func() {
			defer close(split.idle)
			defer func() { <-r.workers }()
			for split.err == nil && !split.yield.Load() && r.hasRoom() {
				r.step(split)
			}
		}()
	}
}

func (s *splitRead) takeOver() {
	if s.idle != nil {
		s.yield.Store(true)
		<-s.idle
	}
}

func (s *splitRead) closeReader() (err error) {
	defer pushdown.Recover(&err)
	reader := s.reader
	if reader == nil {
		return nil
	}
	s.reader = nil
	return reader.Close()
}

func (r *orderedRead) close() {
	for _, split := range r.started {
		split.takeOver()
		_ = split.closeReader() // the read has already failed or been cut short
		for _, batch := range split.batches {
			batch.Release()
		}
	}
}
