package engine_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/engine"
	"flightgate/internal/engine/enginetest"
	"flightgate/internal/engine/worker"
	"flightgate/internal/limits"
	"flightgate/pushdown"
)

// compute returns the JSON of a statement's result over one batch.
func compute(t *testing.T, e engine.Engine, sql string, rows arrow.RecordBatch) (string, error) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	batches, err := engine.Compute(t.Context(), e, engine.Query{SQL: sql}, rows, allocator)
	defer batches.Release()
	var text bytes.Buffer
	for _, batch := range batches {
		err = errors.Join(err, array.RecordToJSON(batch, &text))
	}
	return text.String(), err
}

func batchOf(t *testing.T, field arrow.Field, values string) arrow.RecordBatch {
	column, _, err := array.FromJSON(memory.DefaultAllocator, field.Type, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{column}, int64(column.Len()))
}

func scalar(kind pushdown.Kind) arrow.Field { return pushdown.Type{Kind: kind}.Field("c0") }

func TestValuesComeBackAsTheyWentIn(t *testing.T) {
	e := enginetest.New(t)
	decimal := func(digits int32) arrow.Field {
		return pushdown.Type{Kind: pushdown.Decimal, Precision: digits, Scale: 2}.Field("c0")
	}
	nested := func(of arrow.DataType) arrow.Field { return arrow.Field{Name: "c0", Type: of, Nullable: true} }
	for values, field := range map[string]arrow.Field{
		`[true, null, false]`:                                scalar(pushdown.Boolean),
		`[-9223372036854775808, null, 1]`:                    scalar(pushdown.BigInt),
		`["", null, "twelve bytes", "thirteen bytes\u0000"]`: scalar(pushdown.Varchar),
		`["ffffffff-0000-0000-0000-000000000001", null]`:     scalar(pushdown.UUID),
		`["-99.99", null]`:                                   decimal(4),
		`["-9999999.99", null]`:                              decimal(9),
		`["-9999999999999999.99", null]`:                     decimal(18),
		`["-99999999999999999999.99", null]`:                 decimal(38),
		`[{"months": 1, "days": -2, "nanoseconds": 3000}]`:   scalar(pushdown.Interval),
		`[["a", null], null, []]`:                            nested(arrow.ListOf(arrow.BinaryTypes.String)),
		`[{"c0": 1}, null, {"c0": null}]`:                    nested(arrow.StructOf(scalar(pushdown.Integer))),
		`[[{"key": "a", "value": null}], null]`:              nested(arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32)),
	} {
		whole := batchOf(t, field, values)
		for _, rows := range []arrow.RecordBatch{whole, whole.NewSlice(1, whole.NumRows())} {
			var want bytes.Buffer
			wantErr := array.RecordToJSON(rows, &want)
			if got, err := compute(t, e, "FROM "+engine.Scan(0), rows); got != want.String() || err != nil || wantErr != nil {
				t.Errorf("got %s, %v; want %s, %v", got, err, &want, wantErr)
			}
		}
	}
}

func TestAnExecutorIsSealed(t *testing.T) {
	e, rows := enginetest.New(t), batchOf(t, scalar(pushdown.Integer), "[1]")
	if _, err := compute(t, e, "FROM read_text('engine_test.go')", rows); pushdown.CodeOf(err) != pushdown.PermissionDenied {
		t.Errorf("reading a file: %v", err)
	}
}

// failing is an input that gives its rows, and then an error.
type failing struct {
	engine.Batches
	pushdown.Reader
}

var errBroken = errors.New("broken")

func (f *failing) Open(ctx context.Context, input, part int) (_ pushdown.Reader, err error) {
	f.Reader, err = f.Batches.Open(ctx, input, part)
	return f, err
}

func (f *failing) Next() (arrow.RecordBatch, error) {
	if batch, err := f.Reader.Next(); err == nil {
		return batch, nil
	}
	return nil, errBroken
}

func TestAFailureIsNeverAResult(t *testing.T) {
	executor, err := enginetest.New(t).Borrow(t.Context(), engine.AllThreads)
	if err != nil {
		t.Fatal(err)
	}
	defer executor.Return()
	input := &failing{Batches: engine.Batches{batchOf(t, scalar(pushdown.Integer), "[1]")}}
	query := engine.Query{SQL: "SELECT count(*) FROM " + engine.Scan(0), Inputs: []engine.Input{input.Input()}}
	var result engine.Batches
	if err := executor.Run(t.Context(), query, input, &result, memory.DefaultAllocator); !errors.Is(err, errBroken) || len(result) > 0 {
		t.Errorf("a broken input gave %v, %v", result, err)
	}
	ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Millisecond, errBroken)
	defer cancel()
	query.SQL = "SELECT sum(i) FROM range(1000000000000) t(i)"
	if err := executor.Run(ctx, query, input, &result, memory.DefaultAllocator); !errors.Is(err, errBroken) || len(result) > 0 {
		t.Errorf("a cancelled query gave %v, %v", result, err)
	}
}

func TestExecutorsThatFillTheMemoryStillCompute(t *testing.T) {
	e, err := worker.New(limits.NewLive(limits.Limits{Memory: 1 << 20, QueryMemory: 100 << 20}), "")
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	for range 8 {
		executor, err := e.Borrow(t.Context(), engine.OneThread)
		if err != nil {
			t.Fatal(err)
		}
		defer executor.Return()
	}
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, errBroken)
	defer cancel()
	if _, err := e.Borrow(ctx, engine.OneThread); !errors.Is(err, errBroken) {
		t.Errorf("one more did not wait: %v", err)
	}
	if got, err := compute(t, e, "FROM "+engine.Scan(0), batchOf(t, scalar(pushdown.Integer), "[1]")); got != `{"c0":1}`+"\n" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTheMemoKeepsScopesAndMomentsApart(t *testing.T) {
	binder := engine.WithMemo(enginetest.New(t)).Binder("")
	for _, kind := range []pushdown.Kind{pushdown.Integer, pushdown.Date, pushdown.Integer} {
		scope := engine.Scope{Catalog: "c", Shadows: []engine.Shadow{{Catalog: "c", Schema: "main", Table: "t", Columns: []arrow.Field{scalar(kind)}}}}
		if shape, err := binder.Describe(t.Context(), scope, "FROM t"); err != nil || pushdown.TypeOf(shape.Columns[0]).Kind != kind {
			t.Errorf("a table of %s is described as %v, %v", kind, shape, err)
		}
	}
	first, err := binder.Regularize(t.Context(), engine.Scope{ReadsClock: true}, "SELECT now()")
	if second, _ := binder.Regularize(t.Context(), engine.Scope{ReadsClock: true}, "SELECT now()"); first == second || err != nil {
		t.Errorf("twice %s, %v", first, err)
	}
}
