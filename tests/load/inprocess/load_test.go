// Package inprocess runs the load on a gateway in the test's own process, where
// the race detector and a checked allocator see it.
package inprocess

import (
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/jdbc"
	"flightgate/jdbc/postgres"
	"flightgate/tests/harness"
	"flightgate/tests/load"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestMixedClients(t *testing.T) {
	const orders, clients = 30_000, 24 // the detector makes everything ten times slower
	world := load.NewWorld(t, orders)
	lake, err := fileformat.Open(world.Lake, fileformat.Options{Writable: true})
	harness.Must(t, err)
	pg, err := postgres.Open(world.Postgres.URL, jdbc.Options{})
	harness.Must(t, err)
	server := harness.Serve(t, harness.Options{
		Mounts:   []catalog.Mount{{Name: "lake", Source: lake, Writable: true}, {Name: "pg", Source: pg, Writable: true}},
		StateDir: t.TempDir(), Memory: memory.NewCheckedAllocator(memory.NewGoAllocator()),
	})
	load.Prepare(t, world, server.Address, os.Getpid()).Load(clients)
}
