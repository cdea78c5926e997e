package query

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// A query over follow is planned anew for each epoch, with that epoch's input in
// place of the stream's source. So it sees other tables as of each epoch.

// followSpec is what an endpoint needs to plan a query over follow.
type followSpec struct {
	Stream  string         `json:"stream"`
	SQL     string         `json:"sql"`
	Views   []catalog.View `json:"views,omitempty"`
	Markers bool           `json:"markers,omitempty"`
	// Parameters is an Arrow stream, or empty.
	Parameters []byte `json:"parameters,omitempty"`
	// Limit is how many rows end the endpoint.
	Limit int64 `json:"limit"`
}

// followSpec returns nil unless the query gives the rows of follow.
func (q *boundQuery) followSpec() (spec *followSpec, err error) {
	if q.follows == nil || q.request.epoch != nil {
		return nil, nil
	}
	request, root := q.request, q.tree.root()
	defer func(modifiers any) { root["modifiers"] = modifiers }(root["modifiers"]) // a LIMIT is left out of the check
	spec = &followSpec{Stream: q.follows.name, SQL: request.SQL, Views: request.Views, Markers: q.follows.markers, Limit: math.MaxInt64}
	if modifiers := root.nodes("modifiers"); len(modifiers) == 1 && modifiers[0].text("limit_type") == "ROW_COUNT" && modifiers[0]["offset"] == nil {
		if texts, _ := optionTexts(modifiers[0].child("limit")); len(texts) == 1 {
			if limit, err := strconv.ParseInt(texts[0], 10, 64); err == nil {
				spec.Limit, root["modifiers"] = limit, nil
			}
		}
	}
	f := flow{query: q, input: q.follows.shadow}
	switch {
	case f.uses(root, nil) == 0:
		return nil, nil
	case f.obstacle != "":
		return nil, f.refusal(q.follows.query.Source)
	case f.checkCorrelated(q.follows.query.Source) != nil:
		return nil, f.refusal(q.follows.query.Source)
	case request.writes:
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "follow never ends, so a write of it would never commit; use CREATE STREAM … INTO")
	case request.Mode == ExplainAnalyze:
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "follow never ends; use EXPLAIN, or EXPLAIN ANALYZE over read_batch")
	case request.hasParameters() && request.Parameters.NumRows() > 1:
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "follow never ends, so it takes one row of parameters")
	case request.hasParameters():
		spec.Parameters, err = encodeBatches(request.Parameters.Schema(), request.Parameters)
	}
	return spec, err
}

// Marker is a Sink that can tell its client something between two batches.
type Marker interface {
	Mark(metadata []byte) error
}

// Following is a client's endless read of a stream. One goroutine uses it.
type Following struct {
	reading
	spec    followSpec
	request Request
	sent    *countingSink
	// present is the client with the roles of its last login.
	present atomic.Pointer[auth.Principal]

	// live is the plan that arrivals go through.
	live      *queryPlan
	liveEpoch int64
	liveSince time.Time
	arrived   *arrivals
}

func (r reading) follow(ctx context.Context, spec followSpec, sent *countingSink) error {
	f := &Following{reading: r, spec: spec, sent: sent}
	f.request = Request{Settings: r.endpoint.Settings, SQL: spec.SQL, Views: spec.Views}
	f.request.Settings.MaxEndpoints = 1
	if len(spec.Parameters) > 0 {
		parameters, err := ipc.NewReader(bytes.NewReader(spec.Parameters))
		if err != nil {
			return err
		}
		defer parameters.Release()
		if f.request.Parameters, err = parameters.Read(); err != nil {
			return err
		}
	}
	if sent.limit = spec.Limit; spec.Limit == 0 {
		return nil
	}
	if err := r.service.streams.Follow(ctx, r.who, spec.Stream, f); !sent.isFull() {
		return err
	}
	return nil
}

// ReadOptions is what the stream's readers should use.
func (f *Following) ReadOptions() pushdown.ReadOptions {
	return pushdown.ReadOptions{Allocator: f.allocator, SpillDir: f.service.spillDir}
}

// ActFor has later plans made with these roles and claims. Any goroutine may call it.
func (f *Following) ActFor(who auth.Principal) { f.present.Store(&who) }

// Rows is how many have been sent.
func (f *Following) Rows() int64 { return f.sent.rows }

func (f *Following) plan(ctx context.Context, epoch streamUse) (*queryPlan, error) {
	if present := f.present.Load(); present != nil {
		f.who = *present
	}
	request := f.request
	request.Principal, request.epoch = f.who, &epoch
	plan, err := f.service.planRow(ctx, request, 0)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(plan.columns, f.columns.Fields(), func(a, b arrow.Field) bool { return a.Name == b.Name && sameType(a, b) }) {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the columns of stream %s have changed; follow it again", f.spec.Stream)
	}
	return plan, nil
}

func (f *Following) send(ctx context.Context, plan *queryPlan) error {
	for _, task := range plan.tasks {
		if err := f.run(ctx, task); err != nil {
			return err
		}
	}
	return f.output.flush()
}

// Send sends what the query makes of a whole epoch's input.
func (f *Following) Send(ctx context.Context, stream StreamQuery, epoch int64, input pushdown.Table) error {
	plan, err := f.plan(ctx, streamUse{query: stream, input: input, epoch: epoch})
	if err != nil {
		return err
	}
	return f.send(ctx, plan)
}

// Expect readies a plan for an epoch's arrivals, so that they need not wait for
// one. It keeps one that is younger than maxAge.
func (f *Following) Expect(ctx context.Context, stream StreamQuery, epoch int64, schema *arrow.Schema, maxAge time.Duration) (err error) {
	if f.live != nil && f.liveEpoch == epoch && time.Since(f.liveSince) < maxAge && f.arrived.schema.Equal(schema) {
		return nil
	}
	f.arrived = &arrivals{name: pushdown.TableName{Schema: stream.Source.Name[1], Table: stream.Source.Name[2]}, schema: schema}
	f.live, err = f.plan(ctx, streamUse{query: stream, input: f.arrived, epoch: epoch})
	f.liveEpoch, f.liveSince = epoch, time.Now()
	return err
}

// Feed sends what the expected epoch's query makes of some batches, which it borrows.
func (f *Following) Feed(ctx context.Context, batches []arrow.RecordBatch) error {
	f.arrived.rows = batches
	return f.send(ctx, f.live)
}

// Close tells the client that an epoch is complete. none gives an input without rows.
func (f *Following) Close(ctx context.Context, stream StreamQuery, epoch int64, none func() (pushdown.Table, error)) error {
	if marker, ok := f.sent.Sink.(Marker); ok && !f.spec.Markers {
		return marker.Mark(fmt.Appendf(nil, `{"epoch":%d}`, epoch))
	}
	if !f.spec.Markers {
		return errors.New("the client cannot be told that an epoch has closed")
	}
	input, err := none()
	if err != nil {
		return err
	}
	plan, err := f.plan(ctx, streamUse{query: stream, input: input, epoch: epoch, closing: true})
	if err != nil {
		return err
	}
	before := f.Rows()
	if err := f.send(ctx, plan); err != nil || f.Rows() > before {
		return err
	}
	return f.sendMarker(epoch)
}

// sendMarker makes up for a closing row that the query around follow has dropped,
// as a WHERE or a join does with its NULLs.
func (f *Following) sendMarker(epoch int64) error {
	marks := map[string]pushdown.Value{epochColumn: pushdown.IntValue(bigIntType, epoch), closedColumn: pushdown.IntValue(pushdown.Type{Kind: pushdown.Boolean}, 1)}
	marker, err := buildBatch(f.output.schema, 1, func(_ int, field arrow.Field) (arrow.Array, error) {
		name := pushdown.FoldName(field.Name)
		if mark, ok := marks[name]; ok && arrow.TypeEqual(field.Type, mark.Type.Field("").Type) {
			delete(marks, name)
			return repeated(f.allocator, mark, 1), nil
		}
		return array.MakeArrayOfNull(f.allocator, field.Type, 1), nil
	})
	if err != nil {
		return err
	}
	defer marker.Release()
	if _, missing := marks[closedColumn]; missing {
		return pushdown.Errorf(pushdown.InvalidArgument,
			"the query around follow drops the row that closes epoch %d; select %s and %s under those names", epoch, epochColumn, closedColumn)
	}
	return f.output.send(marker)
}

// arrivals is a table, and its own scan, of the rows that have just come.
type arrivals struct {
	name   pushdown.TableName
	schema *arrow.Schema
	rows   heldRows
}

func (a *arrivals) Name() pushdown.TableName { return a.name }
func (a *arrivals) Schema() *arrow.Schema    { return a.schema }
func (a *arrivals) Scan() pushdown.Scan      { return a }

func (a *arrivals) Splits(context.Context, pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return pushdown.OneSplit
}

func (a *arrivals) Open(ctx context.Context, _ pushdown.Split, _ pushdown.ReadOptions) (pushdown.Reader, error) {
	return a.rows.input().Open(ctx, 0)
}

// countingSink counts rows, and stops at a limit.
type countingSink struct {
	Sink
	rows, limit int64
}

func (s *countingSink) isFull() bool { return s.rows == s.limit }

var errFull = pushdown.Errorf(pushdown.Canceled, "the limit is reached")

func (s *countingSink) Write(batch arrow.RecordBatch) error {
	if room := s.limit - s.rows; batch.NumRows() > room {
		batch = batch.NewSlice(0, room)
		defer batch.Release()
	}
	if err := s.Sink.Write(batch); err != nil {
		return err
	}
	if s.rows += batch.NumRows(); s.isFull() {
		return errFull
	}
	return nil
}
