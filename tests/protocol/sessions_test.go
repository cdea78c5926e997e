package protocol

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"flightgate/tests/harness"
)

func TestSetReachesOnlyItsOwnClient(t *testing.T) {
	s := serveLake(t)
	c, other := s.login(t), s.login(t)
	const hour = "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00')"
	prepared := prepare(c, hour)
	c.Want("SET TIME ZONE 'asia/tokyo'", "timezone,Asia/Tokyo")
	c.Want(hour, "9")
	c.All(prepared.Execute(c.Ctx)).Want(t, "9")
	other.Want(hour, "0")
	s.Dial(t).Want(hour, "0")
	c.Want("RESET timezone", "timezone,UTC")
	c.Want(hour, "0")

	c.Query("SET hugeint TO decimal")
	wantColumns(t, other.Query("SELECT sum(id) AS s FROM events").Schema, "s BIGINT")
	if field := c.Query("SELECT sum(id) FROM events").Schema.Field(0); field.Type.String() != "decimal(38, 0)" {
		t.Errorf("got %v", field)
	}
}

func TestUseWorksOnEveryPath(t *testing.T) {
	s := serveLake(t)
	const use = "USE lake.sales"
	for name, run := range map[string]func(harness.Client) (int64, error){
		"query":  func(c harness.Client) (int64, error) { _, err := c.Execute(c.Ctx, use); return 0, err },
		"update": func(c harness.Client) (int64, error) { return c.ExecuteUpdate(c.Ctx, use) },
		"prepared query": func(c harness.Client) (int64, error) {
			_, err := c.Fetch(prepare(c, use).Execute(c.Ctx))
			return 0, err
		},
		"prepared update": func(c harness.Client) (int64, error) { return prepare(c, use).ExecuteUpdate(c.Ctx) },
	} {
		t.Run(name, func(t *testing.T) {
			c := s.login(t)
			prepared := prepare(c, use)
			if isUpdate, _ := prepared.IsUpdate(); !isUpdate || prepared.DatasetSchema().NumFields() != 0 {
				t.Error("USE is not described as an update")
			}
			c.Want("SHOW schema", "main")
			if rows, err := run(c); rows != 0 || err != nil {
				t.Fatalf("got %d, %v", rows, err)
			}
			c.Want("SELECT id FROM orders", "100")
		})
	}
}

func TestSetWithoutSessionNamesTheHeader(t *testing.T) {
	c := serveLake(t).Dial(t)
	failsAlone(c, "SET pushdown = false", codes.FailedPrecondition, "flightgate-pushdown: off")
	c.WithHeader("flightgate-pushdown", "off").Want("SHOW pushdown", "off")
	c.Want("SHOW pushdown", "on")
	for _, header := range []string{"flightgate-pushdown", "flightgate-timezone", "flightgate-misspelt"} {
		_, err := c.Execute(c.WithHeader(header, "nonsense").Ctx, "SELECT 1")
		harness.WantStatus(t, err, codes.InvalidArgument, header)
	}
}

func TestBearerTokenCarriesTheSession(t *testing.T) {
	s := serveLake(t)
	c := s.Dial(t)
	var err error
	c.Ctx, err = c.Flight().AuthenticateBasicToken(c.Ctx, "any", "thing")
	harness.Must(t, err)
	var response metadata.MD
	_, err = c.Execute(c.Ctx, "SET endpoints = 2", grpc.Header(&response))
	harness.Must(t, err)
	c.Want("SHOW endpoints", "2")

	elsewhere := serveLake(t).Dial(t).WithHeader("authorization", response.Get("authorization")[0])
	_, err = elsewhere.Execute(elsewhere.Ctx, "SELECT 1")
	harness.WantStatus(t, err, codes.FailedPrecondition, "settings are gone")
	s.Dial(t).WithHeader("authorization", "Bearer None").Want("SHOW endpoints", "1")
}

func TestAClientThatKeepsItsFirstTokenNeverFallsBackToDefaults(t *testing.T) {
	lake, shared := newLake(t), harness.Options{StateDir: t.TempDir()}
	first, restarted := serve(t, lake, shared).Dial(t), serve(t, lake, shared).Dial(t)
	var err error
	first.Ctx, err = first.Flight().AuthenticateBasicToken(first.Ctx, "any", "thing")
	harness.Must(t, err)
	restarted.Ctx = first.Ctx
	restarted.Want("SHOW timezone", "UTC")
	first.Query("SET timezone = 'Asia/Tokyo'")
	first.Want("SHOW timezone", "Asia/Tokyo")
	_, err = restarted.Execute(restarted.Ctx, "SHOW timezone")
	harness.WantStatus(t, err, codes.FailedPrecondition, "settings are gone")
	_, err = first.CloseSession(first.Ctx, &flight.CloseSessionRequest{})
	harness.Must(t, err)
	restarted.Want("SHOW timezone", "UTC")
}

func TestSessionOptions(t *testing.T) {
	c := serveLake(t).Dial(t)
	options, err := flight.NewSessionOptionValues(map[string]any{
		"catalog": "LAKE", "schema": "sales", "endpoints": int64(3), "pushdown": false, "hugeint": "huge", "threads": "1",
	})
	harness.Must(t, err)
	// arrow-go's cookie middleware sometimes misses the headers of a streaming call.
	var response metadata.MD
	set, err := c.SetSessionOptions(c.Ctx, &flight.SetSessionOptionsRequest{SessionOptions: options}, grpc.Header(&response))
	harness.Must(t, err)
	withCookie := func() harness.Client { return c.WithHeader("cookie", response.Get("set-cookie")[0]) }
	session := withCookie()
	if len(set.Errors) != 2 || set.Errors["hugeint"].GetValue() != flight.SetSessionOptionsResultErrorInvalidValue ||
		set.Errors["threads"].GetValue() != flight.SetSessionOptionsResultErrorInvalidName {
		t.Errorf("got errors %v", set.Errors)
	}
	got, err := c.GetSessionOptions(session.Ctx, &flight.GetSessionOptionsRequest{})
	harness.Must(t, err)
	for name, want := range map[string]string{"catalog": "lake", "schema": "sales", "endpoints": "3", "pushdown": "off", "timezone": "UTC"} {
		if value := got.SessionOptions[name].GetStringValue(); value != want {
			t.Errorf("%s: got %q, want %q", name, value, want)
		}
	}
	session.Want("SELECT id FROM orders", "100")
	_, err = c.CloseSession(session.Ctx, &flight.CloseSessionRequest{}, grpc.Header(&response))
	harness.Must(t, err)
	withCookie().Want("SHOW schema", "main")
	_, err = c.Execute(session.Ctx, "SELECT 1")
	harness.WantStatus(t, err, codes.FailedPrecondition, "settings are gone")
}
