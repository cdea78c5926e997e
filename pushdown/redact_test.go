package pushdown

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"testing"
)

func TestRedactKeepsThePlaceAndNoValue(t *testing.T) {
	const secret = "hunter2"
	bad := Errorf(InvalidArgument, "column %q: %q is not a number", "qty", secret)
	unordered := "%[2]s in table %[1]s"
	for want, err := range map[string]error{
		`column "qty": ? is not a number`:                           bad,
		`file "u=?/a.csv", line 7: column "qty": ? is not a number`: fmt.Errorf("file %q, line %d: %w", "u="+secret+"/a.csv", 7, bad),
		`?: column "qty": ? is not a number`:                        fmt.Errorf("table t, key %s: %w", secret, bad),
		`table t: ? (SQLSTATE 23505)`:                               Errorf(Aborted, "table %s: %v", "t", errors.New(secret+" (SQLSTATE 23505)")),
		`topic t, offset 3: ? is 100% wrong`:                        Errorf(DataLoss, "%s: %.20s is 100%% wrong", "topic t, offset 3", secret),
		`?: the line ? has ? fields`:                                Errorf(DataLoss, "%s: the line %q has %d fields", secret, secret, 4111),
		`column ? is new`:                                           Errorf(DataLoss, "column %s is new", secret),
		`open u=?/a: permission denied`:                             &fs.PathError{Op: "open", Path: "u=" + secret + "/a", Err: syscall.EACCES},
		`file "q/u=?", line 7: unexpected EOF`:                      fmt.Errorf("file %q, line %d: %w", `q/u=a", `+secret, 7, io.ErrUnexpectedEOF),
		`table "q/u=?" is empty`:                                    Errorf(NotFound, "table %q is empty", "q/u=a "+secret),
		`open q/u=?: permission denied`:                             &fs.PathError{Op: "open", Path: "q/u=a " + secret, Err: syscall.EACCES},
		`context canceled; ?; known`:                                errors.Join(context.Canceled, errors.New(secret), Public("known")),
		`?`:                                                         Errorf(DataLoss, unordered, "t", secret),
	} {
		if got := Redact(err); got != want {
			t.Errorf("%v\n got %s\nwant %s", err, got, want)
		}
	}
}

func TestAPanicIsLoggedByItsPlace(t *testing.T) {
	_, err := Recovering(func() (int, error) { panic("hunter2") })
	if got := Redact(err); !strings.HasPrefix(got, "internal error: ? (in flightgate/pushdown.TestAPanicIsLoggedByItsPlace.func1, line ") {
		t.Errorf("got %s", got)
	}
}
