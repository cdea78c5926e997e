package flight

import (
	"fmt"
	"net/url"
	"slices"

	"flightgate/internal/app"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Replicas are the addresses at which any ticket can be redeemed.
type Replicas []*flight.Location

// NewReplicas checks addresses such as grpc://host:32010.
func NewReplicas(addresses []string) (all Replicas, _ error) {
	for i, address := range addresses {
		u, err := url.Parse(address)
		if err != nil || !slices.Contains([]string{"grpc", "grpc+tcp", "grpc+tls"}, u.Scheme) ||
			u.Hostname() == "" || u.Port() == "" || address != u.Scheme+"://"+u.Host {
			// Not quoted, since it may hold a password.
			return nil, fmt.Errorf("advertised address %d is not valid; write grpc://HOST:PORT or grpc+tls://HOST:PORT", i+1)
		}
		all = append(all, &flight.Location{Uri: address})
	}
	return all, nil
}

// endpointsOf starts each endpoint at the next replica, since clients try them in order.
func (r Replicas) endpointsOf(result app.Result) []*flight.FlightEndpoint {
	if result.IsLocal {
		r = nil
	}
	endpoints := make([]*flight.FlightEndpoint, len(result.Tickets))
	for i, ticket := range result.Tickets {
		first := i % max(len(r), 1)
		endpoints[i] = &flight.FlightEndpoint{
			Ticket:         &flight.Ticket{Ticket: ticket},
			Location:       slices.Concat(r[first:], r[:first]),
			ExpirationTime: timestamppb.New(result.Expiry), // also tells clients that they may retry
		}
	}
	return endpoints
}
