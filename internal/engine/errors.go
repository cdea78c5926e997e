package engine

import (
	"errors"
	"regexp"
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
	"IO":              pushdown.Internal,
	"INTERNAL":        pushdown.Internal,
	"FATAL":           pushdown.Internal,
}

func classify(message string) error {
	kind, _, _ := strings.Cut(message, " Error: ")
	code, ok := codes[kind]
	if !ok {
		code = pushdown.InvalidArgument
	}
	for _, advice := range []string{"\n\nStack Trace", "\n\nPossible solutions", "\nThis error signals"} {
		message, _, _ = strings.Cut(message, advice) // meant for people who run DuckDB themselves
	}
	return errorOf(code, message)
}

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

// harmsInstance reports whether DuckDB may be unusable after err.
func harmsInstance(err error) bool {
	return err != nil && pushdown.CodeOf(err) == pushdown.Internal && !errors.As(err, new(scanError))
}
