package federation_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"flightgate/catalog"
	"flightgate/remote"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

// stranger is a Flight SQL server that says nothing of itself, and has one
// table, t, which it sends for any statement.
type stranger struct {
	flightsql.BaseServer
	rows     arrow.RecordBatch
	location string
	expired  bool
	asked    sync.Map
	reads    atomic.Int64
}

func batchOf(t *testing.T, rows string, fields ...arrow.Field) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	harness.Must(t, err)
	return batch
}

func newStranger(t *testing.T) *stranger {
	members := arrow.StructOf(arrow.Field{Name: "x", Type: arrow.BinaryTypes.LargeString, Nullable: true})
	return &stranger{rows: batchOf(t, `[{"n": 1, "s": {"x": "a"}}, {"n": 2, "s": null}]`,
		arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int32}, arrow.Field{Name: "s", Type: members, Nullable: true})}
}

func (s *stranger) serve(t *testing.T, middleware []flight.ServerMiddleware, options ...grpc.ServerOption) string {
	return serveFlightSQL(t, s, middleware, options...)
}

func serveFlightSQL(t *testing.T, s flightsql.Server, middleware []flight.ServerMiddleware, options ...grpc.ServerOption) string {
	server := flight.NewServerWithMiddleware(middleware, options...)
	server.RegisterFlightService(flightsql.NewFlightServer(s))
	harness.Must(t, server.Init("127.0.0.1:0"))
	go func() { _ = server.Serve() }()
	t.Cleanup(server.Shutdown)
	return server.Addr().String()
}

func only(batch arrow.RecordBatch) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	chunks := make(chan flight.StreamChunk, 1)
	batch.Retain()
	chunks <- flight.StreamChunk{Data: batch}
	close(chunks)
	return batch.Schema(), chunks, nil
}

func (s *stranger) GetFlightInfoTables(_ context.Context, _ flightsql.GetTables, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return &flight.FlightInfo{Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: d.Cmd}}}}, nil
}

func (s *stranger) DoGetTables(context.Context, flightsql.GetTables) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema_ref.TablesWithIncludedSchema)
	builder.Field(0).AppendNull()
	builder.Field(1).AppendNull()
	builder.Field(2).(*array.StringBuilder).Append("t")
	builder.Field(3).(*array.StringBuilder).Append("TABLE")
	builder.Field(4).(*array.BinaryBuilder).Append(flight.SerializeSchema(s.rows.Schema(), memory.DefaultAllocator))
	return only(builder.NewRecordBatch())
}

func (s *stranger) GetFlightInfoStatement(_ context.Context, q flightsql.StatementQuery, _ *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	s.asked.Store(q.GetQuery(), true)
	ticket, err := flightsql.CreateStatementQueryTicket([]byte("t"))
	endpoint := &flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: ticket}}
	if s.location != "" {
		endpoint.Location = []*flight.Location{{Uri: s.location}}
	}
	if s.expired {
		endpoint.ExpirationTime = timestamppb.New(time.Unix(1, 0))
	}
	return &flight.FlightInfo{Endpoint: []*flight.FlightEndpoint{endpoint}}, err
}

func (s *stranger) DoGetStatement(context.Context, flightsql.StatementQueryTicket) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	if s.reads.Add(1); s.expired {
		return nil, nil, status.Error(codes.NotFound, "no such ticket")
	}
	return only(s.rows)
}

func front(t *testing.T, url string, options remote.Options) *conformance.Gateway {
	options.Name = "up"
	return inFrontOf(t, nil, catalog.Mount{Name: "up", Source: open(t, url, options)})
}

func TestUnknownDialectGetsNoWork(t *testing.T) {
	up := newStranger(t)
	up.location = flight.LocationReuseConnection
	g := front(t, "grpc+tcp://"+up.serve(t, nil), remote.Options{})
	wantRows(t, g, "SELECT n FROM t WHERE s.x IS NULL LIMIT 5", "[[2]]")
	wantRows(t, g, "SELECT count(*) FROM t", "[[2]]")
	up.asked.Range(func(sql, _ any) bool {
		if sql != "SELECT * FROM t" {
			t.Errorf("the upstream was sent %s", sql)
		}
		return true
	})
}

func TestLocationsMustBeAllowed(t *testing.T) {
	up, worker := newStranger(t), newStranger(t)
	up.location = "grpc+tcp://" + worker.serve(t, nil)
	url := "grpc://" + up.serve(t, nil)
	harness.WantStatus(t, failure(front(t, url, remote.Options{}), "FROM t"), codes.PermissionDenied, up.location, "allow_locations")
	wantRows(t, front(t, url, remote.Options{AllowLocations: []string{up.location}}), "SELECT sum(n) FROM t", "[[3]]")
	if up.reads.Load() != 0 || worker.reads.Load() != 1 {
		t.Errorf("%d reads upstream and %d at its location, want 0 and 1", up.reads.Load(), worker.reads.Load())
	}
}

func TestExpiredEndpoint(t *testing.T) {
	up := newStranger(t)
	up.expired = true
	err := failure(front(t, "grpc://"+up.serve(t, nil), remote.Options{}), "FROM t")
	if err == nil {
		t.Fatal("an expired endpoint was read")
	}
	harness.WantText(t, err.Error(), "FailedPrecondition", "no such ticket", "expired")
}

// doorman accepts one password, and the token that it last issued.
type doorman struct{ token atomic.Value }

func (d *doorman) Validate(user, password string) (string, error) {
	if user != "me" || password != "sesame" {
		return "", status.Error(codes.Unauthenticated, "wrong password "+password)
	}
	return d.token.Load().(string), nil
}

func (d *doorman) IsValid(token string) (any, error) {
	if token != d.token.Load() {
		return nil, status.Error(codes.Unauthenticated, "wrong token "+token)
	}
	return "me", nil
}

func TestCredentialsOverTLS(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	defer issuer.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	harness.Must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600))
	door := new(doorman)
	door.token.Store("first")
	url := "grpc+tls://" + newStranger(t).serve(t, []flight.ServerMiddleware{flight.CreateServerBasicAuthMiddleware(door)},
		grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: issuer.TLS.Certificates, MinVersion: tls.VersionTLS12})))

	const query = "SELECT sum(n) FROM t"
	withPassword := front(t, url, remote.Options{CA: ca, User: "me", Password: "sesame"})
	wantRows(t, withPassword, query, "[[3]]")
	door.token.Store("second")
	wantRows(t, withPassword, query, "[[3]]")
	wantRows(t, front(t, url, remote.Options{CA: ca, Token: "second"}), query, "[[3]]")
	harness.WantStatus(t, failure(front(t, url, remote.Options{Token: "second"}), query), codes.Unavailable, "certificate")
	for _, options := range []remote.Options{{CA: ca, Token: "s3cr3t"}, {CA: ca, User: "me", Password: "s3cr3t"}} {
		err := failure(front(t, url, options), query)
		if harness.WantStatus(t, err, codes.Unauthenticated, "source up"); strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("the secret is in %v", err)
		}
	}
}
