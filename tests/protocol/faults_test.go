package protocol

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

const (
	wideSplits  = 32
	wideBatches = 16 // in each split; more than a stalled stream holds
)

var (
	faultSchema = arrow.NewSchema([]arrow.Field{pushdown.Type{Kind: pushdown.BigInt}.Field("n")}, nil)
	faultTables = []string{"endless", "fails", "panics", "unopenable", "wide"}
)

// faultSource has tables that behave as they are named. Every value is 1.
type faultSource struct {
	down           atomic.Bool
	readers, given atomic.Int64
}

func (*faultSource) DefaultSchema() string { return "main" }
func (*faultSource) Close() error          { return nil }

func (s *faultSource) Tables(context.Context) (names []pushdown.TableName, _ error) {
	if s.down.Load() {
		return nil, pushdown.Errorf(pushdown.Unavailable, "the source is down")
	}
	for _, name := range faultTables {
		names = append(names, pushdown.TableName{Schema: "main", Table: name})
	}
	return names, nil
}

func (s *faultSource) Table(_ context.Context, name pushdown.TableName) (pushdown.Table, error) {
	if name.Schema != "main" || !slices.Contains(faultTables, name.Table) {
		return nil, pushdown.Errorf(pushdown.NotFound, "no table %q", name.Table)
	}
	if name.Table == "unopenable" {
		panic("boom on lookup")
	}
	return faultTable{s, name}, nil
}

type faultTable struct {
	source *faultSource
	name   pushdown.TableName
}

func (t faultTable) Name() pushdown.TableName { return t.name }
func (faultTable) Schema() *arrow.Schema      { return faultSchema }
func (t faultTable) Scan() pushdown.Scan      { return t }

func (t faultTable) Splits(context.Context, pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		for i := 0; i == 0 || t.name.Table == "wide" && i < wideSplits; i++ {
			if !yield(pushdown.Split{Group: strconv.Itoa(i), Data: json.RawMessage(strconv.Itoa(i))}, nil) {
				return
			}
		}
	}
}

func (t faultTable) Open(ctx context.Context, _ pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	t.source.readers.Add(1)
	return &faultReader{faultTable: t, ctx: ctx, allocator: options.Allocator}, nil
}

type faultReader struct {
	faultTable
	ctx       context.Context
	allocator memory.Allocator
	batches   int
}

var ones = slices.Repeat([]int64{1}, pushdown.BatchRows)

func (r *faultReader) Next() (arrow.RecordBatch, error) {
	r.batches++
	switch name := r.name.Table; {
	case r.ctx.Err() != nil:
		return nil, r.ctx.Err()
	case name == "fails" && r.batches > 3:
		return nil, pushdown.Errorf(pushdown.Unavailable, "the disk went away")
	case name == "panics" && r.batches > 3:
		panic("boom while reading")
	case name == "wide" && r.batches > wideBatches:
		return nil, io.EOF
	}
	builder := array.NewRecordBuilder(r.allocator, faultSchema)
	defer builder.Release()
	builder.Field(0).(*array.Int64Builder).AppendValues(ones, nil)
	r.source.given.Add(1)
	return builder.NewRecordBatch(), nil
}

func (r *faultReader) Close() error {
	r.source.readers.Add(-1)
	return nil
}
