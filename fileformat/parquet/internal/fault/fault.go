// Package fault is how Parquet decoding gives up: by a panic, which keeps error
// plumbing out of the inner loops. Every entry point runs under [Attempt], so that
// no such panic leaves the Parquet packages.
package fault

import (
	"fmt"
	"runtime"

	"flightgate/pushdown"
)

type failure struct{ error }

// ErrTooLarge may pass if the rows are read again in smaller batches.
var ErrTooLarge = pushdown.Errorf(pushdown.ResourceExhausted,
	"a row, page or dictionary decodes to more than the limit of 1 GiB")

// Raise gives up with an error.
func Raise(err error) { panic(failure{err}) }

// Fail gives up with a new error.
func Fail(code pushdown.Code, format string, args ...any) {
	Raise(pushdown.Errorf(code, format, args...))
}

// Damaged gives up on bytes that break the format's rules.
func Damaged(format string, args ...any) {
	Fail(pushdown.DataLoss, "damaged Parquet data: %s; restore or rewrite the file", fmt.Sprintf(format, args...))
}

// Attempt runs work and returns what it panicked with. Lengths and indexes
// come from the file, so a failed bounds check means damage.
func Attempt(work func()) (err error) {
	defer pushdown.Recover(&err)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		case runtime.Error:
			err = pushdown.Errorf(pushdown.DataLoss, "damaged Parquet data (%v); restore or rewrite the file", cause)
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}
