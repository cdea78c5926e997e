package protocol

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"flightgate/gateway"
)

func (c client) withHeader(name, value string) client {
	c.ctx = metadata.AppendToOutgoingContext(c.ctx, name, value)
	return c
}

func TestSetReachesOnlyItsOwnClient(t *testing.T) {
	s := serveLake(t)
	c, other := s.login(t), s.login(t)
	const hour = "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00')"
	prepared := c.prepare(hour)
	c.wantQuery("SET TIME ZONE 'asia/tokyo'", "timezone,Asia/Tokyo")
	c.wantQuery(hour, "9")
	c.wantRows(c.all(prepared.Execute(c.ctx)), "9")
	other.wantQuery(hour, "0")
	s.dial(t).wantQuery(hour, "0")
	c.wantQuery("RESET timezone", "timezone,UTC")
	c.wantQuery(hour, "0")

	c.query("SET hugeint TO decimal")
	c.wantColumns(other.query("SELECT sum(id) AS s FROM events").schema, "s BIGINT")
	if field := c.query("SELECT sum(id) FROM events").schema.Field(0); field.Type.String() != "decimal(38, 0)" {
		t.Errorf("got %v", field)
	}
}

func TestUseWorksOnEveryPath(t *testing.T) {
	s := serveLake(t)
	const use = "USE lake.sales"
	for name, run := range map[string]func(client) (int64, error){
		"query":           func(c client) (int64, error) { _, err := c.Execute(c.ctx, use); return 0, err },
		"update":          func(c client) (int64, error) { return c.ExecuteUpdate(c.ctx, use) },
		"prepared query":  func(c client) (int64, error) { _, err := c.fetch(c.prepare(use).Execute(c.ctx)); return 0, err },
		"prepared update": func(c client) (int64, error) { return c.prepare(use).ExecuteUpdate(c.ctx) },
	} {
		t.Run(name, func(t *testing.T) {
			c := s.login(t)
			prepared := c.prepare(use)
			if isUpdate, _ := prepared.IsUpdate(); !isUpdate || prepared.DatasetSchema().NumFields() != 0 {
				t.Error("USE is not described as an update")
			}
			c.wantQuery("SHOW schema", "main")
			if rows, err := run(c); rows != 0 || err != nil {
				t.Fatalf("got %d, %v", rows, err)
			}
			c.wantQuery("SELECT id FROM orders", "100")
		})
	}
}

func TestSetWithoutSessionNamesTheHeader(t *testing.T) {
	c := serveLake(t).dial(t)
	c.wantFailure("SET pushdown = false", codes.FailedPrecondition, "flightgate-pushdown: off")
	c.withHeader("flightgate-pushdown", "off").wantQuery("SHOW pushdown", "off")
	c.wantQuery("SHOW pushdown", "on")
	for _, header := range []string{"flightgate-pushdown", "flightgate-timezone", "flightgate-misspelt"} {
		_, err := c.Execute(c.withHeader(header, "nonsense").ctx, "SELECT 1")
		c.wantError(err, codes.InvalidArgument, header)
	}
}

func TestBearerTokenCarriesTheSession(t *testing.T) {
	s := serveLake(t)
	c := s.dial(t)
	var err error
	c.ctx, err = c.Client.Client.AuthenticateBasicToken(c.ctx, "any", "thing")
	check(t, err)
	var response metadata.MD
	_, err = c.Execute(c.ctx, "SET endpoints = 2", grpc.Header(&response))
	check(t, err)
	c.wantQuery("SHOW endpoints", "2")

	elsewhere := serveLake(t).dial(t).withHeader("authorization", response.Get("authorization")[0])
	_, err = elsewhere.Execute(elsewhere.ctx, "SELECT 1")
	c.wantError(err, codes.FailedPrecondition, "settings are gone")
	s.dial(t).withHeader("authorization", "Bearer None").wantQuery("SHOW endpoints", "1")
}

func TestAClientThatKeepsItsFirstTokenNeverFallsBackToDefaults(t *testing.T) {
	lake, shared := newLake(t), gateway.Options{StateDir: t.TempDir()}
	first, restarted := serve(t, lake, shared).dial(t), serve(t, lake, shared).dial(t)
	var err error
	first.ctx, err = first.Client.Client.AuthenticateBasicToken(first.ctx, "any", "thing")
	check(t, err)
	restarted.ctx = first.ctx
	restarted.wantQuery("SHOW timezone", "UTC")
	first.query("SET timezone = 'Asia/Tokyo'")
	first.wantQuery("SHOW timezone", "Asia/Tokyo")
	_, err = restarted.Execute(restarted.ctx, "SHOW timezone")
	restarted.wantError(err, codes.FailedPrecondition, "settings are gone")
	_, err = first.CloseSession(first.ctx, &flight.CloseSessionRequest{})
	check(t, err)
	restarted.wantQuery("SHOW timezone", "UTC")
}

func TestSessionOptions(t *testing.T) {
	c := serveLake(t).dial(t)
	options, err := flight.NewSessionOptionValues(map[string]any{
		"catalog": "LAKE", "schema": "sales", "endpoints": int64(3), "pushdown": false, "hugeint": "huge", "threads": "1",
	})
	check(t, err)
	// arrow-go's cookie middleware sometimes misses the headers of a streaming call.
	var response metadata.MD
	set, err := c.SetSessionOptions(c.ctx, &flight.SetSessionOptionsRequest{SessionOptions: options}, grpc.Header(&response))
	check(t, err)
	withCookie := func() client { return c.withHeader("cookie", response.Get("set-cookie")[0]) }
	session := withCookie()
	if len(set.Errors) != 2 || set.Errors["hugeint"].GetValue() != flight.SetSessionOptionsResultErrorInvalidValue ||
		set.Errors["threads"].GetValue() != flight.SetSessionOptionsResultErrorInvalidName {
		t.Errorf("got errors %v", set.Errors)
	}
	got, err := c.GetSessionOptions(session.ctx, &flight.GetSessionOptionsRequest{})
	check(t, err)
	for name, want := range map[string]string{"catalog": "lake", "schema": "sales", "endpoints": "3", "pushdown": "off", "timezone": "UTC"} {
		if value := got.SessionOptions[name].GetStringValue(); value != want {
			t.Errorf("%s: got %q, want %q", name, value, want)
		}
	}
	session.wantQuery("SELECT id FROM orders", "100")
	_, err = c.CloseSession(session.ctx, &flight.CloseSessionRequest{}, grpc.Header(&response))
	check(t, err)
	withCookie().wantQuery("SHOW schema", "main")
	_, err = c.Execute(session.ctx, "SELECT 1")
	c.wantError(err, codes.FailedPrecondition, "settings are gone")
}
