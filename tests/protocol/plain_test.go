package protocol

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
)

func TestPlainSQLAsATicket(t *testing.T) {
	c := serveLake(t).Dial(t, asADBC)
	got, err := c.Read(&flight.Ticket{Ticket: []byte("SELECT id FROM events")})
	harness.Must(t, err)
	got.Want(t, "1", "2", "3", "4", "5", "6", "7", "8")
	_, err = c.Read(&flight.Ticket{Ticket: []byte("FROM faults.fails")})
	harness.WantStatus(t, err, codes.Unavailable, "the disk went away")
}

func TestListedFlightsCanBeRead(t *testing.T) {
	c := serveLake(t).Dial(t)
	flights, err := c.Flight().ListFlights(c.Ctx, &flight.Criteria{Expression: []byte("ord%")})
	harness.Must(t, err)
	listed, err := flights.Recv()
	c.All(listed, err).Want(t, "100,order")
	c.All(c.Flight().GetFlightInfo(c.Ctx, listed.FlightDescriptor)).Want(t, "100,order")
	if _, err := flights.Recv(); !errors.Is(err, io.EOF) {
		t.Errorf("after the one flight, got %v", err)
	}
	_, err = c.Flight().GetFlightInfo(c.Ctx, &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{`events" --`}})
	harness.WantStatus(t, err, codes.NotFound, "events")
}

func TestLocationsRotate(t *testing.T) {
	options := harness.Options{Locations: []string{"grpc://127.0.0.1:1", "grpc+tls://127.0.0.1:2"}}
	c := serve(t, newLake(t), options).Dial(t, asADBC)
	for i, endpoint := range c.Endpoints("FROM events", 4) {
		if got := endpoint.Location; len(got) != 2 || got[0].Uri != options.Locations[i%2] || got[1].Uri != options.Locations[1-i%2] {
			t.Errorf("endpoint %d has %v", i, got)
		}
	}
	if got := serveLake(t).Dial(t).Plan("FROM events").Endpoint[0].Location; len(got) != 0 {
		t.Errorf("by default, got %v", got)
	}
	err := harness.Reserve(t, harness.Options{Locations: []string{"127.0.0.1:1"}}).Start()
	if fmt.Sprint(err) != "advertised address 1 is not valid; write grpc://HOST:PORT or grpc+tls://HOST:PORT" {
		t.Errorf("with no scheme, got %v", err)
	}
}
