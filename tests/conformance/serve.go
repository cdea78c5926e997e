package conformance

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"flightgate/catalog"
	"flightgate/gateway"
	"flightgate/pushdown"
)

// Serve mounts a source that holds native's rows in a gateway on loopback,
// until the test ends.
func Serve(t testing.TB, native *Native, source pushdown.Source, adjustments ...func(*gateway.Options)) *Gateway {
	t.Helper()
	t.Cleanup(func() { Must(t, source.Close()) })
	mounted, err := catalog.New(catalog.Mount{Name: CatalogName, Source: source})
	Must(t, err)
	options := gateway.Options{Catalog: mounted, StateDir: t.TempDir(), Log: zerolog.Nop()}
	for _, adjust := range adjustments {
		adjust(&options)
	}
	server, err := gateway.New(options)
	Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	client, err := flightsql.NewClient(listener.Addr().String(), nil, nil,
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	Must(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		Must(t, client.Close())
		Must(t, server.Shutdown(ctx))
		Must(t, <-served)
	})
	return &Gateway{native: native, client: client}
}
