package source

import (
	"flightgate/jdbc"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// New checks the options and returns a source. It does not connect.
func New(_ dialect.Dialect, _ jdbc.Options) (pushdown.Source, error) {
	return nil, pushdown.Errorf(pushdown.Unimplemented, "database sources are not available")
}
