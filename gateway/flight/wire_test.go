package flight

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/stats"
	"google.golang.org/protobuf/proto"
)

// queueingStream keeps messages unread, as gRPC does for a slow client.
type queueingStream struct {
	grpc.ServerStream
	ctx    context.Context
	queued []mem.BufferSlice
}

func newQueueingStream(ctx context.Context) *queueingStream {
	return &queueingStream{ctx: connectionWatcher{}.TagConn(ctx, nil)}
}

func (q *queueingStream) Context() context.Context { return q.ctx }

func (q *queueingStream) SendMsg(message any) error {
	q.queued = append(q.queued, must(newCodec().Marshal(message)))
	return nil
}

func (q *queueingStream) Send(data *flight.FlightData) error { return q.SendMsg(data) }

// scribbler overwrites what is freed, as a pool's next user would.
type scribbler struct{ memory.GoAllocator }

func (*scribbler) Free(b []byte) { copy(b, bytes.Repeat([]byte{0xAA}, len(b))) }

func mixedBatch(allocator memory.Allocator, rows int) arrow.RecordBatch {
	text, number := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: number, Nullable: true},
		{Name: "s", Type: text, Nullable: true},
		{Name: "b", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
		{Name: "l", Type: arrow.ListOf(arrow.StructOf(arrow.Field{Name: "x", Type: text, Nullable: true})), Nullable: true},
		{Name: "m", Type: arrow.MapOf(text, number), Nullable: true},
		{Name: "absent", Type: number, Nullable: true},
	}, nil)
	lines := make([]string, rows)
	for i := range lines {
		if lines[i] = "{}"; i%7 != 0 {
			lines[i] = fmt.Sprintf(`{"n":%[1]d,"s":"s%[1]d","b":%[2]v,"l":[{"x":"%[1]d"},null],"m":[{"key":"k","value":%[1]d}]}`, i, i%3 == 0)
		}
	}
	batch, _, err := array.RecordFromJSON(allocator, schema, strings.NewReader("["+strings.Join(lines, ",")+"]"))
	return must(batch, err)
}

func TestWireMatchesStockWriter(t *testing.T) {
	sliced := func(from, to int64) func(memory.Allocator) arrow.RecordBatch {
		return func(allocator memory.Allocator) arrow.RecordBatch {
			whole := mixedBatch(allocator, 3000)
			defer whole.Release()
			return whole.NewSlice(from, to)
		}
	}
	for name, build := range map[string]func(memory.Allocator) arrow.RecordBatch{
		"whole": sliced(0, 3000), "head": sliced(0, 1001), "middle": sliced(13, 2900), "small": sliced(5, 9), "empty slice": sliced(4, 4),
		"empty":      func(allocator memory.Allocator) arrow.RecordBatch { return mixedBatch(allocator, 0) },
		"no columns": func(memory.Allocator) arrow.RecordBatch { return array.NewRecordBatch(orEmpty(nil), nil, 5) },
	} {
		t.Run(name, func(t *testing.T) {
			allocator := memory.NewCheckedAllocator(&scribbler{})
			defer allocator.AssertSize(t, 0)
			batch, ours, stock := build(allocator), newQueueingStream(t.Context()), newQueueingStream(t.Context())
			sink, writer := newStreamSink(ours), flight.NewRecordWriter(stock, ipc.WithSchema(batch.Schema()))
			for _, err := range []error{sink.Start(batch.Schema()), sink.Write(batch), writer.Write(batch), writer.Close()} {
				must(0, err)
			}
			batch.Release()
			if len(ours.queued) != len(stock.queued) {
				t.Fatalf("got %d messages, want %d", len(ours.queued), len(stock.queued))
			}
			for i, message := range ours.queued {
				compareMessages(t, message.Materialize(), stock.queued[i].Materialize())
				message.Free()
			}
		})
	}
}

func compareMessages(t *testing.T, ours, stock []byte) {
	t.Helper()
	var got, want flight.FlightData
	must(0, proto.Unmarshal(ours, &got))
	must(0, proto.Unmarshal(stock, &want))
	padding, sameHeader := bytes.CutPrefix(got.DataHeader, want.DataHeader)
	if !sameHeader || len(bytes.Trim(padding, "\x00")) > 0 || !bytes.Equal(got.DataBody, want.DataBody) {
		t.Errorf("the message differs from the stock writer's")
	}
	if start := len(ours) - len(got.DataBody); len(got.DataBody) > 0 && start%bodyAlignment != 0 {
		t.Errorf("the body starts at %d", start)
	}
}

func TestBatchInFlightIsReleasedOnce(t *testing.T) {
	endConnection := func(q *queueingStream) { connectionWatcher{}.HandleConn(q.ctx, &stats.ConnEnd{}) }
	for name, finish := range map[string]func(*queueingStream){
		"freed":            func(q *queueingStream) { q.queued[1].Free() },
		"connection ended": endConnection,
		"ended and freed":  func(q *queueingStream) { endConnection(q); q.queued[1].Free() },
		"dropped":          func(q *queueingStream) { q.queued = nil },
	} {
		t.Run(name, func(t *testing.T) {
			cancelled, cancel := context.WithCancel(t.Context())
			cancel()
			batch, stream := &countedBatch{RecordBatch: mixedBatch(heap, 3000)}, newQueueingStream(cancelled)
			sink := newStreamSink(stream)
			must(0, sink.Start(batch.Schema()))
			must(0, sink.Write(batch))
			runtime.GC()
			if held := batch.held.Load(); held != 1 {
				t.Fatalf("a queued batch is held %d times", held)
			}
			finish(stream)
			for deadline := time.Now().Add(20 * collectAfter); batch.held.Load() > 0 && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
			if held := batch.held.Load(); held != 0 {
				t.Errorf("the batch is held %d times", held)
			}
			runtime.KeepAlive(stream)
		})
	}
}

type countedBatch struct {
	arrow.RecordBatch
	held atomic.Int32
}

func (b *countedBatch) Retain()  { b.held.Add(1) }
func (b *countedBatch) Release() { b.held.Add(-1) }

// repeater answers any DoGet with one batch many times.
type repeater struct {
	flight.BaseFlightServer
	batch arrow.RecordBatch
	times int
	stock bool
}

func (r *repeater) DoGet(_ *flight.Ticket, stream flight.FlightService_DoGetServer) (err error) {
	write := flight.NewRecordWriter(stream, ipc.WithSchema(r.batch.Schema())).Write
	if !r.stock {
		sink := newStreamSink(stream)
		write, err = sink.Write, sink.Start(r.batch.Schema())
	}
	for i := 0; i < r.times && err == nil; i++ {
		err = write(r.batch)
	}
	return err
}

// discarding spares the benchmark's client the decoding.
type discarding struct{ codec }

func (discarding) Unmarshal(mem.BufferSlice, any) error { return nil }

func BenchmarkWire(b *testing.B) {
	b.Run("stock", func(b *testing.B) { benchmarkWire(b, true) })
	for _, size := range []int{32 << 10, 128 << 10, 256 << 10, 512 << 10, 1 << 20} {
		b.Run(fmt.Sprintf("buffer=%dKiB", size>>10), func(b *testing.B) {
			benchmarkWire(b, false, append(transportOptions(), grpc.WriteBufferSize(size))...)
		})
	}
}

func benchmarkWire(b *testing.B, stock bool, options ...grpc.ServerOption) {
	batch := mixedBatch(heap, 20_000)
	server, listener := grpc.NewServer(options...), must(net.Listen("tcp", "127.0.0.1:0"))
	flight.RegisterFlightServiceServer(server, &repeater{batch: batch, times: b.N, stock: stock})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	client := must(flight.NewClientWithMiddleware(listener.Addr().String(), nil, nil,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithReadBufferSize(1<<20)))
	defer func() { _ = client.Close() }()
	payload := must(ipc.GetRecordBatchPayload(batch))
	b.SetBytes(int64(must(frameOf(&payload, 0)).body))
	b.ResetTimer()
	stream := must(client.DoGet(b.Context(), &flight.Ticket{}, grpc.ForceCodecV2(discarding{newCodec()})))
	for {
		if _, err := stream.Recv(); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			b.Fatal(err)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
