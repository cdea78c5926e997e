package gateway

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightgate/pushdown"
)

// maxErrorBytes keeps an error, even percent-encoded, within the 8 KiB of
// trailers that clients accept. Beyond that they report only the excess.
const maxErrorBytes = 2000

var grpcCodes = map[pushdown.Code]codes.Code{
	pushdown.Internal:           codes.Internal,
	pushdown.InvalidArgument:    codes.InvalidArgument,
	pushdown.NotFound:           codes.NotFound,
	pushdown.AlreadyExists:      codes.AlreadyExists,
	pushdown.PermissionDenied:   codes.PermissionDenied,
	pushdown.Unauthenticated:    codes.Unauthenticated,
	pushdown.FailedPrecondition: codes.FailedPrecondition,
	pushdown.Aborted:            codes.Aborted,
	pushdown.OutOfRange:         codes.OutOfRange,
	pushdown.ResourceExhausted:  codes.ResourceExhausted,
	pushdown.Unimplemented:      codes.Unimplemented,
	pushdown.Unavailable:        codes.Unavailable,
	pushdown.DataLoss:           codes.DataLoss,
	pushdown.Canceled:           codes.Canceled,
	pushdown.DeadlineExceeded:   codes.DeadlineExceeded,
}

// statusOf is the one place where an error becomes a gRPC status.
func statusOf(err error) *status.Status {
	if err == nil {
		return status.New(codes.OK, "")
	}
	code, known := grpcCodes[pushdown.CodeOf(err)]
	if !known {
		code = codes.Internal
	}
	var fromGRPC interface{ GRPCStatus() *status.Status }
	if code == codes.Internal && errors.As(err, &fromGRPC) && fromGRPC.GRPCStatus().Code() != codes.OK {
		return status.New(fromGRPC.GRPCStatus().Code(), shorten(fromGRPC.GRPCStatus().Message()))
	}
	return status.New(code, shorten(err.Error()))
}

// shorten cuts from the middle, because an error ends with what to do.
func shorten(text string) string {
	const gap, tail = " ... ", maxErrorBytes / 4
	if len(text) > maxErrorBytes {
		text = text[:maxErrorBytes-tail-len(gap)] + gap + text[len(text)-tail:]
	}
	return strings.ToValidUTF8(text, "?")
}

func (s *Server) intercept(method string, handle func() (any, error)) (any, error) {
	s.calls.Add(1)
	defer s.calls.Add(-1)
	response, err := pushdown.Recovering(handle)
	if err == nil {
		return response, nil
	}
	failure := statusOf(err)
	if failure.Code() == codes.Internal {
		s.service.log.Error().Str("method", method).Err(err).Msg("internal error")
	}
	return nil, failure.Err()
}

func (s *Server) interceptUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	return s.intercept(info.FullMethod, func() (any, error) { return handle(ctx, request) })
}

func (s *Server) interceptStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	_, err := s.intercept(info.FullMethod, func() (any, error) { return nil, handle(server, stream) })
	return err
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}
