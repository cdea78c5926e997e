package gateway

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/util"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/pushdown"
)

// hangUp ends a gRPC call from outside. A stream whose client has stopped waits
// inside gRPC, which heeds no context but its own.
func hangUp(ctx context.Context) limits.HangUp {
	return func(cause error) {
		if call, ok := grpc.ServerTransportStreamFromContext(ctx).(interface{ WriteStatus(*status.Status) error }); ok {
			_ = call.WriteStatus(statusOf(cause)) // fails only when the call is over
		}
	}
}

func guardedWork(work limits.Work) limits.Work {
	return func(ctx context.Context, call *limits.Call) (err error) {
		defer pushdown.Recover(&err)
		return work(ctx, call)
	}
}

// watchedSink tells a query what it has sent, and when it waits for its client.
type watchedSink struct {
	sink query.Sink
	call *limits.Call
}

func (s watchedSink) Start(schema *arrow.Schema) error {
	return s.call.Wait(func() error { return s.sink.Start(schema) })
}

func (s watchedSink) Write(batch arrow.RecordBatch) error {
	return s.call.Wait(func() error {
		wire, isWire := s.sink.(wireSink)
		var bytes int64
		if isWire {
			bytes = -wire.sentBytes()
		}
		if err := s.sink.Write(batch); err != nil {
			return err
		}
		if isWire {
			bytes += wire.sentBytes()
		} else {
			bytes = util.TotalRecordSize(batch)
		}
		s.call.Count(batch.NumRows(), bytes)
		return nil
	})
}

func (s watchedSink) Mark(metadata []byte) error {
	marker, ok := s.sink.(query.Marker)
	if !ok {
		return nil
	}
	return s.call.Wait(func() error { return marker.Mark(metadata) })
}

// watchedUpload does the same for what a query receives.
type watchedUpload struct {
	stream flight.DataStreamReader
	call   *limits.Call
}

func (u watchedUpload) Recv() (data *flight.FlightData, err error) {
	err = u.call.Wait(func() (err error) {
		data, err = u.stream.Recv()
		return err
	})
	u.call.Count(0, int64(len(data.GetDataHeader())+len(data.GetDataBody())))
	return data, err
}

// messageOptions enforce the limit on a request's messages. gRPC's own refusal
// cannot name the setting, so it only stops what is far too large to read.
func (s *service) messageOptions() []grpc.ServerOption {
	const leastCeiling = 32 << 20
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(int(max(2*s.limits.Get().MessageSize, leastCeiling))),
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			if err := s.checkMessage(request); err != nil {
				return nil, err
			}
			return handle(ctx, request)
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(server, measuredStream{stream, s})
		}),
	}
}

func (s *service) checkMessage(message any) error {
	decoded, _ := message.(proto.Message)
	if size, limit := int64(proto.Size(decoded)), s.limits.Get().MessageSize; size > limit {
		s.metrics.refused(limits.MessageSize)
		return limits.MessageSize.Refuse("a message has %d bytes and the limit is %d; send smaller batches or statements", size, limit)
	}
	return nil
}

type measuredStream struct {
	grpc.ServerStream
	service *service
}

func (s measuredStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	return s.service.checkMessage(message)
}
