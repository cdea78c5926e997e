package worker

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/pushdown"
)

// run is a query in a worker, whose scans the server feeds.
type run struct {
	ctx       context.Context
	query     engine.Query
	inputs    engine.Inputs
	allocator memory.Allocator
	planning  sync.Once
	feeding   sync.WaitGroup

	mu    sync.Mutex
	ended bool
	// failures count only if the worker reads as far, since a scan is fed ahead.
	failures []error
}

func (x executor) Run(ctx context.Context, query engine.Query, inputs engine.Inputs, output engine.Output, allocator memory.Allocator) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	p := x.process
	r := &run{ctx: ctx, query: query, inputs: inputs, allocator: x.Allocator(allocator)}
	request := wire.Request{Number: p.requests.Add(1), Operation: wire.Run, Threads: x.threads, Query: wire.QueryOf(query)}
	p.runs.Store(request.Number, r)
	defer p.runs.Delete(request.Number)
	answer := wire.Receiver{Schema: query.Schema, Allocator: allocator, Planned: r.plan}
	err := p.call(ctx, request, &answer, func(batch arrow.RecordBatch) {
		defer batch.Release()
		if ctx.Err() != nil {
			return
		}
		if _, err := pushdown.Recovering(func() (any, error) { return nil, output.Write(batch) }); err != nil {
			fail(err)
		}
	})
	if profile := answer.Reply.Profile; profile != nil && query.Profile != nil {
		*query.Profile = *profile
	}
	r.mu.Lock()
	if failure := answer.Reply.Failure; err == nil && failure != nil && failure.Kept > 0 {
		err = r.failures[failure.Kept-1]
	} else if err == nil {
		err = errorOf(failure)
	}
	r.ended = true
	r.mu.Unlock()
	if err != nil {
		fail(err)
	}
	r.feeding.Wait()
	return err
}

func (r *run) plan(scans map[int]int) { r.planning.Do(func() { r.inputs.Planned(scans) }) }

// feed answers the scans that a worker asks for on a lane.
func (p *process) feed(lane *wire.Lane) {
	for {
		var scan wire.Scan
		if lane.Receive(&scan) != nil {
			return
		}
		// The worker may have abandoned the scan, and ended its query, before it was heard.
		found, ok := p.runs.Load(scan.Request)
		if !ok || !found.(*run).enter() {
			return
		}
		if _, err := pushdown.Recovering(func() (any, error) { return nil, p.feedScan(lane, found.(*run), scan) }); err != nil {
			return
		}
	}
}

func (r *run) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.ended {
		r.feeding.Add(1)
	}
	return !r.ended
}

func (p *process) feedScan(lane *wire.Lane, r *run, scan wire.Scan) error {
	defer r.feeding.Done()
	sender := wire.NewSender(lane, &p.memory.Arena, r.allocator, r.query.Inputs[scan.Input].Schema)
	defer sender.Release()
	sender.Gathers = true
	var reply wire.Reply
	if err := r.read(scan, sender); err != nil {
		r.mu.Lock()
		r.failures = append(r.failures, err)
		reply.Failure = &wire.Failure{Text: "a scan failed", Kept: len(r.failures)}
		r.mu.Unlock()
	}
	return sender.Finish(reply)
}

func (r *run) read(scan wire.Scan, to *wire.Sender) (err error) {
	defer pushdown.Recover(&err)
	ctx, abandon := context.WithCancelCause(r.ctx)
	defer abandon(nil)
	r.plan(scan.Planned)
	reader, err := r.inputs.Open(ctx, scan.Input, scan.Part)
	if err != nil {
		return err
	}
	defer func() {
		if failure := reader.Close(); err == nil {
			err = failure
		}
	}()
	if delegator, ok := reader.(pushdown.Delegator); ok {
		delegator.Delegate(func(chore pushdown.Chore) (pushdown.Report, error) {
			report, err := to.Delegate(chore)
			if err != nil {
				abandon(err) // so the source takes it for no fault of its file
			}
			return report, err
		})
	}
	for r.ctx.Err() == nil {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = write(to, batch)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(r.ctx)
}

func write(to engine.Output, batch arrow.RecordBatch) error {
	defer batch.Release()
	return to.Write(batch)
}
