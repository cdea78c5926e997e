package protocol

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"flightgate/catalog"
	"flightgate/gateway"
)

func TestPlainSQLAsATicket(t *testing.T) {
	c := serveLake(t).dial(t, asADBC)
	got, err := c.read(&flight.Ticket{Ticket: []byte("SELECT id FROM events")})
	check(t, err)
	c.wantRows(got, "1", "2", "3", "4", "5", "6", "7", "8")
	_, err = c.read(&flight.Ticket{Ticket: []byte("FROM faults.fails")})
	c.wantError(err, codes.Unavailable, "the disk went away")
}

func TestListedFlightsCanBeRead(t *testing.T) {
	c := serveLake(t).dial(t)
	flights, err := c.Client.Client.ListFlights(c.ctx, &flight.Criteria{Expression: []byte("ord%")})
	check(t, err)
	listed, err := flights.Recv()
	c.wantRows(c.all(listed, err), "100,order")
	c.wantRows(c.all(c.Client.Client.GetFlightInfo(c.ctx, listed.FlightDescriptor)), "100,order")
	if _, err := flights.Recv(); !errors.Is(err, io.EOF) {
		t.Errorf("after the one flight, got %v", err)
	}
	_, err = c.Client.Client.GetFlightInfo(c.ctx, &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{`events" --`}})
	c.wantError(err, codes.NotFound, "events")
}

func TestLocationsRotate(t *testing.T) {
	options := gateway.Options{Locations: []string{"grpc://127.0.0.1:1", "grpc+tls://127.0.0.1:2"}}
	c := serve(t, newLake(t), options).dial(t, asADBC)
	for i, endpoint := range c.endpoints("FROM events", 4) {
		if got := endpoint.Location; len(got) != 2 || got[0].Uri != options.Locations[i%2] || got[1].Uri != options.Locations[1-i%2] {
			t.Errorf("endpoint %d has %v", i, got)
		}
	}
	if got := serveLake(t).dial(t).plan("FROM events").Endpoint[0].Location; len(got) != 0 {
		t.Errorf("by default, got %v", got)
	}
	empty, err := catalog.New()
	check(t, err)
	_, err = gateway.New(gateway.Options{Catalog: empty, Locations: []string{"127.0.0.1:1"}})
	c.wantRows(result{rows: []string{fmt.Sprint(err)}}, "advertised address 1 is not valid; write grpc://HOST:PORT or grpc+tls://HOST:PORT")
}
