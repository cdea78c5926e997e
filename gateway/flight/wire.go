package flight

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"flightgate/internal/session"
	"flightgate/pushdown"
)

// codec passes on messages that are already encoded, and leaves the rest to protobuf.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	encoded, ok := message.(mem.BufferSlice)
	if !ok {
		return c.CodecV2.Marshal(message)
	}
	encoded.Ref() // gRPC frees what Marshal returns
	return encoded, nil
}

// The fields of FlightData.
const (
	dataHeaderField  = 2
	appMetadataField = 3
	dataBodyField    = 1000
)

// bodyAlignment suits every Arrow type, so that a client which receives a
// message into one buffer can use its columns in place.
const bodyAlignment = 16

// frame is one FlightData message in pieces. The first is the protobuf framing
// with the IPC metadata; the others are the batch's own buffers and padding.
type frame struct {
	pieces [][]byte
	body   int
}

func frameOf(payload *ipc.Payload, columns int) (*frame, error) {
	f := &frame{pieces: make([][]byte, 1, 1+4*columns)}
	if err := payload.SerializeBody(f); err != nil {
		return nil, err
	}
	metadata := payload.Meta()
	defer metadata.Release()
	f.pieces[0] = framing(metadata.Bytes(), f.body)
	return f, nil
}

// Write keeps piece itself. SerializeBody passes only buffers of the batch, of
// [heap], and constant padding.
func (f *frame) Write(piece []byte) (int, error) {
	f.pieces = append(f.pieces, piece)
	f.body += len(piece)
	return len(piece), nil
}

// framing is all that precedes the body. Zeros after the metadata, which
// FlatBuffers ignores, align it.
func framing(metadata []byte, body int) []byte {
	var bodyTag []byte
	if body > 0 {
		bodyTag = protowire.AppendVarint(protowire.AppendTag(nil, dataBodyField, protowire.BytesType), uint64(body))
	}
	sizeWith := func(header int) int {
		return protowire.SizeTag(dataHeaderField) + protowire.SizeBytes(header) + len(bodyTag)
	}
	padded := len(metadata)
	for body > 0 && sizeWith(padded)%bodyAlignment != 0 {
		padded++
	}
	head := protowire.AppendTag(make([]byte, 0, sizeWith(padded)), dataHeaderField, protowire.BytesType)
	head = append(protowire.AppendVarint(head, uint64(padded)), metadata...)
	return append(head[:len(head)+padded-len(metadata)], bodyTag...)
}

var compressors = map[session.Compression][]ipc.Option{session.LZ4: {ipc.WithLZ4()}, session.Zstandard: {ipc.WithZstd()}}

// copyUpTo is the size up to which copying a body is cheaper than tracking it in flight.
const copyUpTo = 16 << 10

// streamSink writes a result to a DoGet stream. It sends no dictionaries,
// which JDBC would show as their indexes.
//
// gRPC takes a message only when under 64 KiB is queued, so a stalled stream
// holds little more than two batches.
type streamSink struct {
	stream      grpc.ServerStream
	schema      *arrow.Schema
	inFlight    *inFlight
	compression session.Compression
	bytes       int64
}

func newStreamSink(stream grpc.ServerStream) *streamSink {
	return &streamSink{stream: stream, inFlight: inFlightOf(stream.Context())}
}

func (s *streamSink) SentBytes() int64 { return s.bytes }

// Start sends the schema at once: JDBC waits for it before opening the next endpoint.
// Further endpoints on the same stream send no other.
func (s *streamSink) Start(schema *arrow.Schema) error {
	if s.schema != nil {
		return nil
	}
	s.schema = schema
	payload := ipc.GetSchemaPayload(schema, heap)
	return s.send(&payload, nil)
}

// Mark sends a batch of no rows that carries metadata.
func (s *streamSink) Mark(metadata []byte) error {
	builder := array.NewRecordBuilder(heap, s.schema)
	defer builder.Release()
	empty := builder.NewRecordBatch()
	defer empty.Release()
	payload, err := ipc.GetRecordBatchPayload(empty, ipc.WithAllocator(heap))
	if err != nil {
		return err
	}
	defer payload.Release()
	f, err := frameOf(&payload, s.schema.NumFields())
	if err != nil {
		return err
	}
	message := protowire.AppendTag(bytes.Join(f.pieces, nil), appMetadataField, protowire.BytesType)
	return s.stream.SendMsg(mem.BufferSlice{mem.SliceBuffer(protowire.AppendBytes(message, metadata))})
}

// Write queues a batch, and keeps it for as long as gRPC needs its buffers.
func (s *streamSink) Write(batch arrow.RecordBatch) error {
	// A client would read the wrong type's bytes without complaint.
	if !batch.Schema().Equal(s.schema) {
		return pushdown.Errorf(pushdown.Internal, "internal error: a batch has %v, but the result has %v", batch.Schema(), s.schema)
	}
	payload, err := ipc.GetRecordBatchPayload(batch, append(compressors[s.compression], ipc.WithAllocator(heap))...)
	if err != nil {
		return err
	}
	return s.send(&payload, batch)
}

func (s *streamSink) send(payload *ipc.Payload, batch arrow.RecordBatch) error {
	defer payload.Release()
	f, err := frameOf(payload, s.schema.NumFields())
	if err != nil {
		return err
	}
	s.bytes += int64(len(f.pieces[0]) + f.body)
	if f.body <= copyUpTo {
		return s.stream.SendMsg(mem.BufferSlice{mem.SliceBuffer(bytes.Join(f.pieces, nil))})
	}
	message, id := s.inFlight.add(batch, f.pieces)
	defer message.Free()
	err = s.stream.SendMsg(message)
	if err == nil && s.stream.Context().Err() != nil {
		s.inFlight.collectSoon(id)
	}
	return err
}
