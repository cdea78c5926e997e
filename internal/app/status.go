package app

import (
	"errors"
	"strings"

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

// StatusOf is the one place where an error gets the code and text that a client
// sees. The console and the log use gRPC's names for the codes too.
func StatusOf(err error) *status.Status {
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

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}
