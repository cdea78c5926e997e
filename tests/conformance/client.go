package conformance

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"flightgate/catalog"
	"flightgate/pushdown"
	"flightgate/tests/harness"
)

// Settings are the gateway's settings by name. They go out as headers.
type Settings map[string]string

// Gateway is a client of a running gateway, with the database to compare it to.
type Gateway struct {
	native *Native
	client harness.Client
	modes  []Settings
}

// Serve mounts a source that holds native's rows in a gateway on loopback,
// until the test ends.
func Serve(t testing.TB, native *Native, source pushdown.Source, adjustments ...func(*harness.Options)) *Gateway {
	t.Helper()
	options := harness.Options{Mounts: []catalog.Mount{{Name: CatalogName, Source: source}}, StateDir: t.TempDir()}
	for _, adjust := range adjustments {
		adjust(&options)
	}
	return &Gateway{native: native, client: harness.Serve(t, options).Dial(t), modes: modes}
}

// Client serves tests that plan and read in steps of their own.
func (g *Gateway) Client() harness.Client { return g.client }

// Query reads all of a case's endpoints in order, and counts them.
func (g *Gateway) Query(c Case) (result Result, endpoints int, err error) {
	client := g.client
	for name, value := range c.Settings {
		client = client.WithHeader("flightgate-"+name, value)
	}
	info, err := g.plan(client.Ctx, c)
	if err != nil {
		return result, 0, err
	}
	schema, err := client.Visit(info, func(batch arrow.RecordBatch) {
		for row := range int(batch.NumRows()) {
			result.Rows = append(result.Rows, listOf(int(batch.NumCols()), func(i int) any {
				return arrowValue(batch.Column(i), row)
			}))
		}
	})
	if err != nil {
		return result, 0, err
	}
	for _, field := range schema.Fields() {
		result.Names = append(result.Names, field.Name)
		result.Types = append(result.Types, arrowType(field.Type).String())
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

var bindersName = regexp.MustCompile(`\b(r\d+\.(c|column|grouped)\d+|scanned\.c\d+|__\w+)\b`)

// bindersName returns a name in the tree of operators that only regular SQL has, if there is one.
func (p Plan) bindersName() string {
	_, tree, _ := strings.Cut(p.String(), "remainder: ")
	return bindersName.FindString(tree)
}

func (p Plan) String() string { return strings.Join(p, "\n") }
