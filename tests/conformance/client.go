package conformance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/metadata"
)

// Settings are the gateway's settings by name. They go out as headers.
type Settings map[string]string

// Gateway is a client of a running gateway, with the database to compare it to.
type Gateway struct {
	native  *Native
	client  *flightsql.Client
	oneMode bool
}

// Client serves tests that plan and read in steps of their own.
func (g *Gateway) Client() *flightsql.Client { return g.client }

// hangLimit turns a deadlock into a failure that names its query.
const hangLimit = time.Minute

// Query reads all of a case's endpoints in order, and counts them.
func (g *Gateway) Query(c Case) (result Result, endpoints int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), hangLimit)
	defer cancel()
	for name, value := range c.Settings {
		ctx = metadata.AppendToOutgoingContext(ctx, "flightgate-"+name, value)
	}
	info, err := g.plan(ctx, c)
	if err != nil {
		return result, 0, err
	}
	schema, err := flight.DeserializeSchema(info.Schema, g.client.Alloc)
	if err != nil {
		return result, 0, err
	}
	for _, field := range schema.Fields() {
		result.Names = append(result.Names, field.Name)
		result.Types = append(result.Types, arrowType(field.Type).String())
	}
	for _, endpoint := range info.Endpoint {
		if err := g.read(ctx, endpoint.Ticket, schema, &result); err != nil {
			return result, 0, err
		}
	}
	return result, len(info.Endpoint), nil
}

func (g *Gateway) plan(ctx context.Context, c Case) (*flight.FlightInfo, error) {
	if c.Parameters == nil {
		return g.client.Execute(ctx, c.SQL)
	}
	statement, err := g.client.Prepare(ctx, c.SQL)
	if err != nil {
		return nil, err
	}
	statement.SetParameters(c.Parameters)
	info, err := statement.Execute(ctx)
	return info, errors.Join(err, statement.Close(ctx))
}

func (g *Gateway) read(ctx context.Context, ticket *flight.Ticket, schema *arrow.Schema, into *Result) error {
	reader, err := g.client.DoGet(ctx, ticket)
	if err != nil {
		return err
	}
	defer reader.Release()
	if !reader.Schema().Equal(schema) {
		return fmt.Errorf("the stream has %v, but the plan promised %v", reader.Schema(), schema)
	}
	for reader.Next() {
		batch := reader.RecordBatch()
		for row := range int(batch.NumRows()) {
			into.Rows = append(into.Rows, listOf(schema.NumFields(), func(i int) any {
				return arrowValue(batch.Column(i), row)
			}))
		}
	}
	return reader.Err()
}

// Rows returns the rows of a query that must succeed.
func (g *Gateway) Rows(t testing.TB, query string, settings Settings) []Row {
	t.Helper()
	result, _, err := g.Query(Case{SQL: query, Settings: settings})
	if err != nil {
		t.Fatalf("%.500s\n%v: %v", query, settings, err)
	}
	return result.Rows
}

// Plan is the output of EXPLAIN, a line in each element.
type Plan []string

// Explain returns a query's plan.
func (g *Gateway) Explain(t testing.TB, query string) Plan {
	t.Helper()
	return firstColumn(g.Rows(t, "EXPLAIN "+query, Settings{"endpoints": "auto"}))
}

// Get returns what follows "name:" on its first line, or "" for nothing.
func (p Plan) Get(name string) string {
	for _, line := range p {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), name+": "); ok && text != "none" {
			return text
		}
	}
	return ""
}

func (p Plan) usesFallback() bool { return strings.HasPrefix(p.Get("binder"), "fallback") }

func (p Plan) String() string { return strings.Join(p, "\n") }
