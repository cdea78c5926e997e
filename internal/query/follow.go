package query

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/exec"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// A query over follow is planned anew for each epoch, with that epoch's input in
// place of the stream's source. So it sees other tables as of each epoch, and holds
// no snapshot between them.

// planFollow gives the one endpoint of a query that never ends.
func (s *Service) planFollow(ctx context.Context, p *planner.Plan) (_ Plan, err error) {
	if q := p.Query; q.HasParameters() {
		if q.Parameters.NumRows() > 1 {
			return Plan{}, pushdown.Errorf(pushdown.InvalidArgument, "follow never ends, so it takes one row of parameters")
		}
		if p.Follow.Parameters, err = plan.EncodeBatches(q.Parameters.Schema(), q.Parameters); err != nil {
			return Plan{}, err
		}
	}
	if err := s.split(ctx, p, planner.SplitOptions{}); err != nil { // for its errors and warnings
		return Plan{}, err
	}
	return s.publish(ctx, p, [][]plan.Task{nil})
}

// Following is a client's endless read of a stream. One goroutine uses it.
type Following struct {
	service *Service
	reading *exec.Reading
	spec    plan.Follow
	request bind.Request
	sent    *countingSink
	// present is the client with the roles of its last login.
	present atomic.Pointer[auth.Principal]

	// live is the plan that arrivals go through.
	live      *planner.Plan
	liveEpoch int64
	liveSince time.Time
	arrived   *plan.Held
}

func (s *Service) follow(ctx context.Context, who auth.Principal, streams Streams, e plan.Endpoint, sink result.Sink) error {
	if call := limits.CallOf(ctx); call != nil {
		if err := call.Follow(); err != nil {
			return err
		}
	}
	f := &Following{service: s, spec: *e.Follow, sent: &countingSink{Sink: sink, limit: e.Follow.Limit}}
	f.request = bind.Request{Settings: e.Settings, SQL: f.spec.SQL, Views: f.spec.Views, Streams: streams}
	f.request.Settings.MaxEndpoints = 1
	f.ActFor(who)
	if len(f.spec.Parameters) > 0 {
		parameters, err := ipc.NewReader(bytes.NewReader(f.spec.Parameters))
		if err != nil {
			return err
		}
		defer parameters.Release()
		if f.request.Parameters, err = parameters.Read(); err != nil {
			return err
		}
	}
	return s.runner.Read(ctx, e, f.sent, func(ctx context.Context, reading *exec.Reading) (err error) {
		if f.reading = reading; !f.sent.isFull() {
			err = streams.Follow(ctx, who, f.spec.Stream, f)
		}
		if f.sent.isFull() {
			return nil
		}
		return err
	})
}

// ReadOptions is what the stream's readers should use.
func (f *Following) ReadOptions() pushdown.ReadOptions { return f.reading.Options }

// ActFor has later plans made with these roles and claims. Any goroutine may call it.
func (f *Following) ActFor(who auth.Principal) { f.present.Store(&who) }

// Rows is how many have been sent.
func (f *Following) Rows() int64 { return f.sent.rows }

func (f *Following) plan(ctx context.Context, epoch bind.Epoch) (*planner.Plan, error) {
	request := f.request
	request.Principal, request.Epoch = *f.present.Load(), &epoch
	p, err := planner.Prepare(ctx, f.service.binder, request)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(p.Query.Columns, f.reading.Columns.Fields(), func(a, b arrow.Field) bool { return a.Name == b.Name && pushdown.SameType(a, b) }) {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the columns of stream %s have changed; follow it again", f.spec.Stream)
	}
	return p, f.service.split(ctx, p, planner.SplitOptions{})
}

// Send sends what the query makes of a whole epoch's input.
func (f *Following) Send(ctx context.Context, epoch bind.Epoch) error {
	p, err := f.plan(ctx, epoch)
	if err != nil {
		return err
	}
	return f.reading.Run(ctx, p.Query.Principal, p.Tasks)
}

// Expect readies a plan for an epoch's arrivals, so that they need not wait for
// one. It keeps one that is younger than maxAge.
func (f *Following) Expect(ctx context.Context, stream bind.StreamQuery, epoch int64, schema *arrow.Schema, maxAge time.Duration) (err error) {
	if f.live != nil && f.liveEpoch == epoch && time.Since(f.liveSince) < maxAge && f.arrived.Columns.Equal(schema) {
		return nil
	}
	f.arrived = &plan.Held{Title: pushdown.TableName{Schema: stream.Source.Name[1], Table: stream.Source.Name[2]}, Columns: schema}
	f.live, err = f.plan(ctx, bind.Epoch{Query: stream, Input: f.arrived, Number: epoch})
	f.liveEpoch, f.liveSince = epoch, time.Now()
	return err
}

// Feed sends what the expected epoch's query makes of some batches, which it borrows.
func (f *Following) Feed(ctx context.Context, batches []arrow.RecordBatch) error {
	f.arrived.Rows = batches
	return f.reading.Run(ctx, f.live.Query.Principal, f.live.Tasks)
}

// Close tells the client that an epoch is complete. none gives an input without rows.
func (f *Following) Close(ctx context.Context, stream bind.StreamQuery, epoch int64, none func() (pushdown.Table, error)) error {
	if marker, ok := f.sent.Sink.(result.Marker); ok && !f.spec.Markers {
		return marker.Mark(fmt.Appendf(nil, `{"epoch":%d}`, epoch))
	}
	if !f.spec.Markers {
		return errors.New("the client cannot be told that an epoch has closed")
	}
	input, err := none()
	if err != nil {
		return err
	}
	before := f.Rows()
	if err := f.Send(ctx, bind.Epoch{Query: stream, Input: input, Number: epoch, Closing: true}); err != nil || f.Rows() > before {
		return err
	}
	return f.sendMarker(epoch)
}

// sendMarker makes up for a closing row that the query around follow has dropped,
// as a WHERE or a join does with its NULLs.
func (f *Following) sendMarker(epoch int64) error {
	marks := map[string]pushdown.Value{
		bind.EpochColumn: pushdown.IntValue(bigIntType, epoch), bind.ClosedColumn: pushdown.IntValue(pushdown.Type{Kind: pushdown.Boolean}, 1),
	}
	allocator := f.reading.Options.Allocator
	marker, err := result.Build(result.Schema(f.reading.Columns.Fields(), f.request.Settings.Types), 1, func(_ int, field arrow.Field) (arrow.Array, error) {
		name := pushdown.FoldName(field.Name)
		if mark, ok := marks[name]; ok && arrow.TypeEqual(field.Type, mark.Type.Field("").Type) {
			delete(marks, name)
			return result.Repeat(allocator, mark, 1), nil
		}
		return array.MakeArrayOfNull(allocator, field.Type, 1), nil
	})
	if err != nil {
		return err
	}
	defer marker.Release()
	if _, missing := marks[bind.ClosedColumn]; missing {
		return pushdown.Errorf(pushdown.InvalidArgument,
			"the query around follow drops the row that closes epoch %d; select %s and %s under those names", epoch, bind.EpochColumn, bind.ClosedColumn)
	}
	return f.sent.Write(marker)
}
