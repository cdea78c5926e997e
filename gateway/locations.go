package gateway

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/flight"
)

// replicas are the addresses at which any ticket can be redeemed.
type replicas []*flight.Location

func newReplicas(addresses []string) (all replicas, _ error) {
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

// forEndpoint starts each endpoint at the next replica, since clients try them in order.
func (r replicas) forEndpoint(index int) []*flight.Location {
	if len(r) == 0 {
		return nil
	}
	first := index % len(r)
	return slices.Concat(r[first:], r[:first])
}
