package protocol

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/gateway"
	"flightgate/pushdown"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for what should be prompt.
const patience = 15 * time.Second

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type event struct {
	ID   int64  `parquet:"id"`
	Name string `parquet:"name"`
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func parquetOf(t testing.TB, rows ...event) string {
	t.Helper()
	var file strings.Builder
	check(t, parquet.Write(&file, rows))
	return file.String()
}

// newLake writes "events", with four partitions of two rows, and "sales.orders".
func newLake(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for path, rows := range map[string][]event{
		"events/part=1/a.parquet":   {{1, "a"}, {2, "b"}},
		"events/part=2/a.parquet":   {{3, "c"}, {4, "d"}},
		"events/part=3/a.parquet":   {{5, "e"}, {6, "f"}},
		"events/part=4/a.parquet":   {{7, "g"}, {8, "it's"}},
		"sales.db/orders/a.parquet": {{100, "order"}},
	} {
		writeFile(t, filepath.Join(dir, path), parquetOf(t, rows...))
	}
	return dir
}

type server struct {
	*gateway.Server
	address string
	memory  *memory.CheckedAllocator
	faults  *faultSource
}

// serve mounts dir as "lake" and a faultSource as "faults".
func serve(t testing.TB, dir string, options gateway.Options) *server {
	t.Helper()
	lake, err := fileformat.Open(dir, fileformat.Options{Refresh: time.Hour})
	check(t, err)
	t.Cleanup(func() { check(t, lake.Close()) })
	s := &server{memory: memory.NewCheckedAllocator(memory.NewGoAllocator()), faults: &faultSource{}}
	options.Catalog, err = catalog.New(catalog.Mount{Name: "lake", Source: lake}, catalog.Mount{Name: "faults", Source: s.faults})
	check(t, err)
	options.Allocator, options.Version = s.memory, "1.2.3"
	s.Server, err = gateway.New(options)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s.address = listener.Addr().String()
	served := make(chan error, 1)
	go func() { served <- s.Serve(listener) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		check(t, s.Shutdown(ctx))
		check(t, <-served)
		s.memory.AssertSize(t, 0)
	})
	return s
}

func serveLake(t testing.TB) *server { return serve(t, newLake(t), gateway.Options{}) }

type client struct {
	*flightsql.Client
	t   testing.TB
	ctx context.Context
}

// dial connects a client that keeps no session.
func (s *server) dial(t testing.TB, options ...grpc.DialOption) client {
	return s.dialWith(t, nil, options...)
}

// login connects a client that keeps cookies, and has one.
func (s *server) login(t testing.TB) client {
	c := s.dialWith(t, []flight.ClientMiddleware{flight.NewClientCookieMiddleware()})
	_, err := c.GetCatalogs(c.ctx)
	check(t, err)
	return c
}

func (s *server) dialWith(t testing.TB, middleware []flight.ClientMiddleware, options ...grpc.DialOption) client {
	t.Helper()
	sql, err := flightsql.NewClient(s.address, nil, middleware, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(func() {
		cancel()
		_ = sql.Close()
	})
	return client{sql, t, ctx}
}

// result has each row's values joined by commas.
type result struct {
	schema *arrow.Schema
	rows   []string
}

func (c client) read(ticket *flight.Ticket) (result, error) {
	reader, err := c.DoGet(c.ctx, ticket)
	if err != nil {
		return result{}, err
	}
	defer reader.Release()
	got := result{schema: reader.Schema()}
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := range int(batch.NumRows()) {
			values := make([]string, batch.NumCols())
			for j, column := range batch.Columns() {
				values[j] = column.ValueStr(i)
			}
			got.rows = append(got.rows, strings.Join(values, ","))
		}
	}
	return got, reader.Err()
}

func (c client) schemaIn(serialized []byte) *arrow.Schema {
	c.t.Helper()
	schema, err := flight.DeserializeSchema(serialized, memory.DefaultAllocator)
	check(c.t, err)
	return schema
}

// fetch reads every endpoint, and checks each one's schema against the promised one.
func (c client) fetch(info *flight.FlightInfo, err error) (result, error) {
	c.t.Helper()
	if err != nil {
		return result{}, err
	}
	whole := result{schema: c.schemaIn(info.Schema)}
	for _, endpoint := range info.Endpoint {
		part, err := c.read(endpoint.Ticket)
		if err != nil {
			return whole, err
		}
		if !part.schema.Equal(whole.schema) {
			c.t.Errorf("a stream has %v, but FlightInfo has %v", part.schema, whole.schema)
		}
		whole.rows = append(whole.rows, part.rows...)
	}
	return whole, nil
}

func (c client) all(info *flight.FlightInfo, err error) result {
	c.t.Helper()
	got, err := c.fetch(info, err)
	check(c.t, err)
	return got
}

func (c client) plan(sql string) *flight.FlightInfo {
	c.t.Helper()
	info, err := c.Execute(c.ctx, sql)
	check(c.t, err)
	return info
}

func (c client) query(sql string) result {
	c.t.Helper()
	return c.all(c.plan(sql), nil)
}

func (c client) wantRows(got result, want ...string) {
	c.t.Helper()
	if !slices.Equal(got.rows, want) {
		c.t.Errorf("got %q, want %q", got.rows, want)
	}
}

func (c client) wantQuery(sql string, want ...string) {
	c.t.Helper()
	c.wantRows(c.query(sql), want...)
}

func (c client) wantColumns(schema *arrow.Schema, want string) {
	c.t.Helper()
	var columns []string
	for _, field := range schema.Fields() {
		columns = append(columns, field.Name+" "+pushdown.TypeOf(field).String())
	}
	if got := strings.Join(columns, ", "); got != want {
		c.t.Errorf("got columns %q, want %q", got, want)
	}
}

func (c client) wantError(err error, code codes.Code, text string) {
	c.t.Helper()
	if status.Code(err) != code || !strings.Contains(status.Convert(err).Message(), text) {
		c.t.Errorf("got %.300v; want %s with %q", err, code, text)
	}
}

// wantFailure also checks that the server goes on serving.
func (c client) wantFailure(sql string, code codes.Code, text string) {
	c.t.Helper()
	_, err := c.fetch(c.Execute(c.ctx, sql))
	if err == nil {
		c.t.Errorf("%.100s: succeeded", sql)
	}
	c.wantError(err, code, text)
	c.wantQuery("SELECT 1", "1")
}
