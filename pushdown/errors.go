package pushdown

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
)

// Code says what kind of failure an error is. The gateway turns it into the
// gRPC status of the same name.
type Code int

// The kinds of failure.
const (
	Internal           Code = iota // a fault of the gateway's own
	InvalidArgument                // the request can never succeed as written
	NotFound                       // a name refers to nothing
	AlreadyExists                  // a name is taken
	PermissionDenied               // the principal may not do this
	Unauthenticated                // credentials are missing or wrong
	FailedPrecondition             // something changed or expired; plan again
	Aborted                        // a concurrent change won; retry
	OutOfRange                     // a value does not fit its type
	ResourceExhausted              // a stated limit was reached
	Unimplemented                  // a feature that is not supported
	Unavailable                    // a source cannot be reached now
	DataLoss                       // stored data is damaged
	Canceled                       // the caller gave up
	DeadlineExceeded               // time ran out
)

type codedError struct {
	error
	code     Code
	redacted string
}

func (e codedError) Unwrap() error { return e.error }

// Errorf is fmt.Errorf with a Code. Clients see the text, so it names what is
// at fault and holds no secret. The log gets the format (see [Redact]), so data
// goes only in the arguments.
func Errorf(code Code, format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), code, redactFormat(format, args)}
}

// Relayed restores an error of another process, from its code, its text and what [Redact] made of it.
func Relayed(code Code, text, redacted string) error {
	return codedError{errors.New(text), code, redacted}
}

// CodeOf returns the outermost Code in err's chain, or Internal.
func CodeOf(err error) Code {
	var coded codedError
	switch {
	case errors.As(err, &coded):
		return coded.code
	case errors.Is(err, context.Canceled):
		return Canceled
	case errors.Is(err, context.DeadlineExceeded):
		return DeadlineExceeded
	}
	return Internal
}

// Recover, when deferred, turns a panic into *err so that it fails one query.
// A panic with a coded error, as an allocator over its budget raises, keeps
// its code.
func Recover(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	if failure, ok := cause.(error); ok && errors.As(failure, new(codedError)) {
		*err = failure
		return
	}
	*err = Errorf(Internal, "internal error: %v (in %s)", cause, panicSite())
}

// panicSite names the function that panicked, since the log may not say with what.
func panicSite() Public {
	var callers [32]uintptr
	const toPanic = 3 // runtime.Callers, this function and Recover
	frames := runtime.CallersFrames(callers[:runtime.Callers(toPanic, callers[:])])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return Public(fmt.Sprintf("%s, line %d", frame.Function, frame.Line))
		}
	}
}

// Recovering calls work under [Recover].
func Recovering[T any](work func() (T, error)) (result T, err error) {
	defer Recover(&err)
	return work()
}
