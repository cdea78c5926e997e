package inference

import (
	"strings"

	"flightgate/pushdown"
)

const runAgain = "; the table has been widened, so run the query again"

// Outgrown is the error of a query that met data beyond its table's types. The text
// names the column and what was met.
func Outgrown(format string, args ...any) error {
	return pushdown.Errorf(pushdown.FailedPrecondition, format+runAgain, args...)
}

// IsOutgrown goes by the text, which is all that crosses a connection.
func IsOutgrown(err error) bool { return err != nil && strings.Contains(err.Error(), runAgain) }
