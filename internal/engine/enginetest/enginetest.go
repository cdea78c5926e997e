// Package enginetest gives tests an engine.
package enginetest

import (
	"testing"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker"
	"flightgate/internal/limits"
)

// New returns an engine that closes with the test.
func New(t testing.TB) engine.Engine {
	e, err := worker.New(limits.NewLive(limits.Limits{QueryMemory: 100 << 20}), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}
