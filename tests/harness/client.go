package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

// FixedWindow keeps a client from buffering more and more of a stream that it does
// not read, so that the stream soon stalls.
var FixedWindow = grpc.WithStaticStreamWindowSize(64 << 10)

// callTimeout turns a deadlock into the failure of one call.
var callTimeout = grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "timeout": "90s"}]}`)

// An Address is the host and port of a Flight SQL server without TLS.
type Address string

// URL returns the address as a source or a client names it.
func (a Address) URL() string { return "grpc://" + string(a) }

// Dial connects a client that keeps no session.
func (a Address) Dial(t testing.TB, options ...grpc.DialOption) Client {
	t.Helper()
	return a.dial(t, nil, options)
}

// DialSession connects a client that keeps cookies, and so a session.
func (a Address) DialSession(t testing.TB, options ...grpc.DialOption) Client {
	t.Helper()
	return a.dial(t, []flight.ClientMiddleware{flight.NewClientCookieMiddleware()}, options)
}

func (a Address) dial(t testing.TB, middleware []flight.ClientMiddleware, options []grpc.DialOption) Client {
	t.Helper()
	options = append(slices.Clip(options), callTimeout, grpc.WithTransportCredentials(insecure.NewCredentials()))
	client, err := flightsql.NewClient(string(a), nil, middleware, options...)
	Must(t, err)
	t.Cleanup(func() { _ = client.Close() }) // the test may have closed it
	return Client{client, t, t.Context()}
}

// A Client is a connection with a context for its calls. Copies share the
// connection. Methods that return no error fail the test T instead.
type Client struct {
	*flightsql.Client
	T   testing.TB
	Ctx context.Context
}

// Flight returns the client of plain Flight calls on the same connection.
func (c Client) Flight() flight.Client { return c.Client.Client }

// WithContext returns a client whose calls have another context.
func (c Client) WithContext(ctx context.Context) Client {
	c.Ctx = ctx
	return c
}

// WithHeader returns a client that sends one more header.
func (c Client) WithHeader(name, value string) Client {
	return c.WithContext(metadata.AppendToOutgoingContext(c.Ctx, name, value))
}

// Plan returns a query's schema and endpoints.
func (c Client) Plan(sql string) *flight.FlightInfo {
	c.T.Helper()
	info, err := c.Execute(c.Ctx, sql)
	if err != nil {
		c.T.Fatalf("%.200s: %v", sql, err)
	}
	return info
}

// Endpoints plans a query that must have so many endpoints.
func (c Client) Endpoints(sql string, want int) []*flight.FlightEndpoint {
	c.T.Helper()
	endpoints := c.Plan(sql).Endpoint
	if len(endpoints) != want {
		c.T.Fatalf("%s: got %d endpoints, want %d", sql, len(endpoints), want)
	}
	return endpoints
}

// Open starts every endpoint's stream before any is read, as ADBC and JDBC do.
// It takes the results of a call that plans.
func (c Client) Open(info *flight.FlightInfo, err error) ([]*flight.Reader, error) {
	if err != nil {
		return nil, err
	}
	readers := make([]*flight.Reader, len(info.Endpoint))
	for i, endpoint := range info.Endpoint {
		if readers[i], err = c.DoGet(c.Ctx, endpoint.Ticket); err != nil {
			return nil, err
		}
		c.T.Cleanup(readers[i].Release)
	}
	return readers, nil
}

// Stall opens a query's streams, and leaves them unread.
func (c Client) Stall(sql string) []*flight.Reader {
	c.T.Helper()
	readers, err := c.Open(c.Plan(sql), nil)
	Must(c.T, err)
	return readers
}

// Begin opens a query of one endpoint, and reads its first batch.
func (c Client) Begin(sql string) *flight.Reader {
	c.T.Helper()
	readers := c.Stall(sql)
	if len(readers) != 1 {
		c.T.Fatalf("%s: got %d endpoints, want 1", sql, len(readers))
	}
	if !readers[0].Next() {
		c.T.Fatalf("%s gave no rows: %v", sql, readers[0].Err())
	}
	return readers[0]
}

// Drain reads streams to their ends, one after another, and counts the rows.
func Drain(readers ...*flight.Reader) (rows int64, err error) {
	for _, reader := range readers {
		for reader.Next() {
			rows += reader.RecordBatch().NumRows()
		}
		if reader.Err() != nil {
			return rows, reader.Err()
		}
	}
	return rows, nil
}

// Visit reads the endpoints in turn, and lends each batch to visit. It returns the
// schema that the plan promised, and fails if a stream has another.
func (c Client) Visit(info *flight.FlightInfo, visit func(arrow.RecordBatch)) (*arrow.Schema, error) {
	promised, err := flight.DeserializeSchema(info.Schema, c.Alloc)
	if err != nil {
		return nil, err
	}
	for _, endpoint := range info.Endpoint {
		schema, err := c.visitTicket(endpoint.Ticket, visit)
		if err != nil {
			return promised, err
		}
		if !schema.Equal(promised) {
			return promised, fmt.Errorf("a stream has %v, but the plan promised %v", schema, promised)
		}
	}
	return promised, nil
}

func (c Client) visitTicket(ticket *flight.Ticket, visit func(arrow.RecordBatch)) (*arrow.Schema, error) {
	reader, err := c.DoGet(c.Ctx, ticket)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		visit(reader.RecordBatch())
	}
	return reader.Schema(), reader.Err()
}

// Read redeems one ticket.
func (c Client) Read(ticket *flight.Ticket) (got Result, err error) {
	schema, err := c.visitTicket(ticket, got.Add)
	got.Schema = schema
	return got, err
}

// Fetch reads a whole result. It takes the results of a call that plans.
func (c Client) Fetch(info *flight.FlightInfo, err error) (Result, error) {
	var got Result
	if err != nil {
		return got, err
	}
	schema, err := c.Visit(info, got.Add)
	got.Schema = schema
	return got, err
}

// All is Fetch for a call that must succeed.
func (c Client) All(info *flight.FlightInfo, err error) Result {
	c.T.Helper()
	got, err := c.Fetch(info, err)
	Must(c.T, err)
	return got
}

// Try runs a statement that may fail.
func (c Client) Try(sql string) (Result, error) { return c.Fetch(c.Execute(c.Ctx, sql)) }

// Query runs a statement that must succeed.
func (c Client) Query(sql string) Result {
	c.T.Helper()
	got, err := c.Try(sql)
	if err != nil {
		c.T.Fatalf("%.200s: %v", sql, err)
	}
	return got
}

// Want checks a query's rows, each written as its values joined by commas.
func (c Client) Want(sql string, rows ...string) {
	c.T.Helper()
	if got := c.Query(sql).Rows(); !slices.Equal(got, rows) {
		c.T.Errorf("%.200s: got %q, want %q", sql, got, rows)
	}
}

// WantFailure checks that a statement fails with a code and each text.
func (c Client) WantFailure(sql string, code codes.Code, texts ...string) {
	c.T.Helper()
	if _, err := c.Try(sql); err == nil {
		c.T.Errorf("%.200s: succeeded; want %s with %q", sql, code, texts)
	} else {
		WantStatus(c.T, err, code, texts...)
	}
}

// A Result holds rows as text.
type Result struct {
	Schema *arrow.Schema
	cells  [][]string
}

// Add copies a batch's rows.
func (r *Result) Add(batch arrow.RecordBatch) {
	for row := range int(batch.NumRows()) {
		cells := make([]string, batch.NumCols())
		for i, column := range batch.Columns() {
			cells[i] = strings.Clone(column.ValueStr(row))
		}
		r.cells = append(r.cells, cells)
	}
}

// Rows returns each row's values joined by commas.
func (r Result) Rows() (rows []string) {
	for _, cells := range r.cells {
		rows = append(rows, strings.Join(cells, ","))
	}
	return rows
}

// Records returns each row's values by column name.
func (r Result) Records() (records []map[string]string) {
	for _, cells := range r.cells {
		record := map[string]string{}
		for i, cell := range cells {
			record[r.Schema.Field(i).Name] = cell
		}
		records = append(records, record)
	}
	return records
}

// Want checks the rows, written as Rows gives them.
func (r Result) Want(t testing.TB, rows ...string) {
	t.Helper()
	if got := r.Rows(); !slices.Equal(got, rows) {
		t.Errorf("got %q, want %q", got, rows)
	}
}
