package engine

import (
	"regexp"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// codes maps the start of a DuckDB message, which names its kind, to a code.
// Other kinds are faults in the query.
var codes = map[string]pushdown.Code{
	"Catalog":         pushdown.NotFound,
	"Out of Range":    pushdown.OutOfRange,
	"Out of Memory":   pushdown.ResourceExhausted,
	"Permission":      pushdown.PermissionDenied,
	"Not implemented": pushdown.Unimplemented,
	"INTERRUPT":       pushdown.Canceled,
	"INTERNAL":        pushdown.Internal,
	"FATAL":           pushdown.Internal,
}

// Error gives a message of DuckDB's the code that fits it.
func Error(message string) error {
	kind, _, _ := strings.Cut(message, " Error: ")
	if kind == "IO" { // DuckDB has no file but those that it spills to, and names their paths
		cause := message[strings.LastIndex(message, ": ")+len(": "):]
		if strings.ContainsRune(cause, '/') {
			cause = "its disk failed"
		}
		return pushdown.Errorf(pushdown.ResourceExhausted, "the query cannot spill to the state folder: %s", pushdown.Public(cause))
	}
	code, ok := codes[kind]
	if !ok {
		code = pushdown.InvalidArgument
	}
	for _, advice := range []string{"\n\nStack Trace", "\n\nPossible solutions", "\nThis error signals"} {
		message, _, _ = strings.Cut(message, advice) // meant for people who run DuckDB themselves
	}
	if decimalOverflow.MatchString(message) {
		first, rest, _ := strings.Cut(message, "\n")
		message = strings.TrimSpace(first + " A DECIMAL has 38 digits; where rounding will do, cast a column to DOUBLE, or declare it so with the option types.\n" + rest)
	}
	return errorOf(code, message)
}

var decimalOverflow = regexp.MustCompile(`^Out of Range Error: (Needed scale|Overflow in \w+ of DECIMAL\(38)`)

// kindOfError is the start of DuckDB's messages, and all of them that quotes no value.
var kindOfError = regexp.MustCompile(`^([A-Za-z]+ ){1,3}Error: `)

func errorOf(code pushdown.Code, message string) error {
	kind := kindOfError.FindString(message)
	return pushdown.Errorf(code, "%s%s", pushdown.Public(kind), message[len(kind):])
}

// WithoutSQL drops the excerpt and the column name that DuckDB adds to an error,
// for when the SQL was not the user's own.
func WithoutSQL(err error) error {
	if err == nil {
		return nil
	}
	message, _, _ := strings.Cut(err.Error(), "\n\nLINE ")
	message, _, _ = strings.Cut(message, " when casting from source column ")
	if message == err.Error() {
		return err
	}
	return errorOf(pushdown.CodeOf(err), message)
}

// IsFailure reports whether err tells nothing of the SQL, because its worker or its time ran out.
func IsFailure(err error) bool {
	return err != nil && slices.Contains([]pushdown.Code{
		pushdown.Internal, pushdown.ResourceExhausted, pushdown.Unavailable, pushdown.Canceled, pushdown.DeadlineExceeded,
	}, pushdown.CodeOf(err))
}

// Exhausted reports whether err is an executor's want of memory, or of space to spill to.
func Exhausted(err error) (memory, spill bool) {
	if err == nil || !strings.HasPrefix(err.Error(), "Out of Memory Error") {
		return false, false
	}
	spill = strings.Contains(err.Error(), "failed to offload")
	return !spill, spill
}
