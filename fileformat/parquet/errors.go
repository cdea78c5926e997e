package parquet

import (
	"fmt"
	"runtime"

	"flightgate/pushdown"
)

// failure is the panic by which decoding gives up. It keeps error plumbing out
// of the inner loops, and never leaves the package: see attempt.
type failure struct{ error }

var errTooLarge = pushdown.Errorf(pushdown.ResourceExhausted,
	"a row, page or dictionary decodes to more than the limit of 1 GiB")

func fail(code pushdown.Code, format string, args ...any) {
	panic(failure{pushdown.Errorf(code, format, args...)})
}

func damaged(format string, args ...any) {
	fail(pushdown.DataLoss, "damaged Parquet data: %s; restore or rewrite the file", fmt.Sprintf(format, args...))
}

// attempt runs work and returns what it panicked with. Lengths and indexes
// come from the file, so a failed bounds check means damage.
func attempt(work func()) (err error) {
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
