// Package enginetest gives tests an embedded engine.
package enginetest

import (
	"testing"

	"flightgate/internal/engine"
	"flightgate/internal/engine/duck"
)

// New returns an engine that closes with the test.
func New(t testing.TB) engine.Engine {
	e := duck.New(duck.Options{Allowance: func() engine.Usage { return engine.Usage{Memory: 100 << 20} }})
	t.Cleanup(e.Close)
	return e
}
