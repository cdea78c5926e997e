// Package inprocess runs the load on a gateway in the test's own process, where
// the race detector and a checked allocator see it.
package inprocess

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/gateway"
	"flightgate/jdbc"
	"flightgate/jdbc/postgres"
	"flightgate/tests/conformance"
	"flightgate/tests/load"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestMixedClients(t *testing.T) {
	const orders, clients = 30_000, 24 // the detector makes everything ten times slower
	world := load.NewWorld(t, orders)
	lake, err := fileformat.Open(world.Lake, fileformat.Options{Writable: true})
	conformance.Must(t, err)
	defer func() { conformance.Must(t, lake.Close()) }()
	pg, err := postgres.Open(world.Postgres.URL, jdbc.Options{})
	conformance.Must(t, err)
	defer func() { conformance.Must(t, pg.Close()) }()
	sources, err := catalog.New(catalog.Mount{Name: "lake", Source: lake, Writable: true}, catalog.Mount{Name: "pg", Source: pg, Writable: true})
	conformance.Must(t, err)

	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	server, err := gateway.New(gateway.Options{Catalog: sources, StateDir: t.TempDir(), Allocator: allocator})
	conformance.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	conformance.Must(t, err)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		conformance.Must(t, server.Shutdown(ctx))
		conformance.Must(t, <-served)
		allocator.AssertSize(t, 0)
	}()

	load.Prepare(t, world, listener.Addr().String()).Load(clients)
}
