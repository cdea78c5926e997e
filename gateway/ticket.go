package gateway

import (
	"encoding/binary"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/protobuf/types/known/timestamppb"

	"flightgate/internal/auth"
	"flightgate/internal/query"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// maxTicketBytes bounds a result's tickets in all, to keep FlightInfo within
// the 4 MiB that clients accept.
const maxTicketBytes = 2 << 20

// ticketOffice turns endpoints into tickets and back. A ticket has three
// parts: its expiry and place; the endpoint; or else the manifest that holds it.
type ticketOffice struct {
	seals    *sealer
	folder   *state.Folder
	lifetime time.Duration
}

// place says which endpoint of which query a ticket is for.
type place struct {
	query uint64
	index int
}

func (o ticketOffice) issue(who auth.Principal, queryID uint64, endpoints []query.Endpoint) ([]*flight.FlightEndpoint, error) {
	expiry := time.Now().Add(o.lifetime)
	stamp := func(index int) []byte {
		stamp := binary.BigEndian.AppendUint64(nil, uint64(expiry.UnixMilli()))
		return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(stamp, queryID), uint32(index))
	}
	issued, total := make([]*flight.FlightEndpoint, len(endpoints)), 0
	for i, endpoint := range endpoints {
		ticket := o.seals.seal(sealedTicket, who, stamp(i), endpoint, nil)
		// An expiration time also tells clients that they may retry.
		issued[i] = &flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: ticket}, ExpirationTime: timestamppb.New(expiry)}
		total += len(ticket)
	}
	if total <= maxTicketBytes {
		return issued, nil
	}
	for i, endpoint := range endpoints {
		manifest, err := o.folder.PutManifest(endpoint, expiry)
		if err != nil {
			return nil, err
		}
		issued[i].Ticket.Ticket = o.seals.seal(sealedTicket, who, stamp(i), nil, []byte(manifest))
	}
	return issued, nil
}

func (o ticketOffice) redeem(who auth.Principal, ticket []byte) (at place, endpoint query.Endpoint, err error) {
	parts, err := o.seals.open(sealedTicket, who, ticket)
	if err != nil {
		return at, nil, err
	}
	stamp, endpoint, manifest := parts[0], parts[1], string(parts[2])
	expiry := time.UnixMilli(int64(binary.BigEndian.Uint64(stamp)))
	at = place{binary.BigEndian.Uint64(stamp[8:]), int(binary.BigEndian.Uint32(stamp[16:]))}
	if time.Now().After(expiry) {
		return at, nil, pushdown.Errorf(pushdown.FailedPrecondition,
			"the ticket expired at %s; %s", expiry.UTC().Format(time.RFC3339), sealedTicket.remedy)
	}
	if manifest != "" {
		endpoint, err = o.folder.Manifest(manifest)
	}
	return at, endpoint, err
}
