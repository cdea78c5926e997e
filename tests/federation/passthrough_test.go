package federation_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

func passed(statement string) string {
	return "FROM remote_query('up', " + conformance.Literal(statement) + ")"
}

func TestRemoteQueryOnAGateway(t *testing.T) {
	native := conformance.NewNative(t)
	native.Exec(t, "CREATE TABLE people AS SELECT i AS id, 'p' || i AS name FROM range(50) r(i)")
	up := reserve(t).start(lake(t, native, conformance.Table{Name: "people"}))
	front := mount(t, "up", up.URL())
	front.RemoteQuery = true
	g := inFrontOf(t, native, front)
	for _, statement := range []string{
		"SELECT median(id) AS m, list(id ORDER BY id)[:2] AS l, sum(id) AS s, ';' AS t FROM people -- a comment", "SELECT name FROM people ORDER BY id DESC LIMIT 3;",
	} {
		want := native.Strings(t, "SELECT q::VARCHAR FROM ("+strings.TrimSuffix(statement, ";")+"\n) q")
		wantRows(t, g, "SELECT q::VARCHAR "+passed(statement)+" q", "[["+strings.Join(want, "] [")+"]]")
	}
	for _, statement := range []string{
		"CREATE VIEW made AS SELECT 1", "SET timezone = 'Asia/Tokyo'", "SELECT 1; CREATE VIEW made AS SELECT 1", "SELECT 1) a; CREATE VIEW made AS FROM (SELECT 1",
		"WITH gone AS (DELETE FROM people RETURNING id) FROM gone",
	} {
		if err := failure(g, passed(statement)); !strings.Contains(fmt.Sprint(err), "source up") {
			t.Errorf("%s: got %v, want the upstream's refusal", statement, err)
		}
	}
	harness.WantStatus(t, failure(g, passed("FROM made")), codes.NotFound)
}

// A statement can name any catalog of its server, whichever one the source serves.
func TestRemoteQueryNeedsEverySourceOnItsServer(t *testing.T) {
	up := reserve(t).start(folder(t, "open", t.TempDir()), folder(t, "secret", t.TempDir()))
	var mounts []catalog.Mount
	for _, name := range []string{"open", "secret"} {
		m := mount(t, name, up.URL()+"/"+name)
		defer func() { harness.Must(t, m.Source.Close()) }()
		m.RemoteQuery, m.Address = true, up.URL()+"/"+name
		mounts = append(mounts, m)
	}
	tables, err := catalog.New()
	harness.Must(t, err)
	harness.Must(t, tables.Replace(&auth.Policy{
		Members: map[string]auth.Member{"some": {Roles: []string{"some"}}, "all": {Roles: []string{"all"}}},
		Roles:   map[string][]auth.Grant{"some": {{Privilege: auth.Read, On: []string{"open"}}}, "all": {{Privilege: auth.Read}}},
	}, mounts...))
	statement := pushdown.Definition{Statement: "SELECT 1 AS a"}
	if _, err := tables.DefineIn(t.Context(), auth.Principal{Name: "some"}, "open", statement); pushdown.CodeOf(err) != pushdown.PermissionDenied {
		t.Errorf("got %v, want it denied", err)
	}
	_, err = tables.DefineIn(t.Context(), auth.Principal{Name: "all"}, "open", statement)
	harness.Must(t, err)
}

// describer is a stranger that also tells a statement's columns.
type describer struct{ *stranger }

func (d describer) GetSchemaStatement(context.Context, flightsql.StatementQuery, *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	return &flight.SchemaResult{Schema: flight.SerializeSchema(d.rows.Schema(), memory.DefaultAllocator)}, nil
}

func TestRemoteQueryOnAnUnknownServer(t *testing.T) {
	up := newStranger(t)
	serve := func(server flightsql.Server) *conformance.Gateway {
		front := mount(t, "up", "grpc://"+serveFlightSQL(t, server, nil))
		front.RemoteQuery = true
		return inFrontOf(t, nil, front)
	}
	harness.WantStatus(t, failure(serve(up), passed("its own SQL")), codes.Unimplemented, "without running it")
	g := serve(describer{up})
	harness.WantStatus(t, failure(g, passed("SELECT 1) a; DROP TABLE t; SELECT * FROM (SELECT 1")), codes.InvalidArgument, "no semicolon")
	wantRows(t, g, "SELECT n "+passed("its own SQL;")+" WHERE s.x IS NULL", "[[2]]")
	up.asked.Range(func(sql, _ any) bool {
		if sql != "SELECT * FROM (\nSELECT * FROM (\nits own SQL\n) AS q\n) AS q" {
			t.Errorf("the upstream was sent %q", sql)
		}
		return true
	})
	if reads := up.reads.Load(); reads != 1 {
		t.Errorf("the statement was read %d times", reads)
	}
}
