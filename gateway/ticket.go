package gateway

import (
	"encoding/binary"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/protobuf/types/known/timestamppb"

	"flightgate/internal/auth"
	"flightgate/internal/query"
	"flightgate/internal/session"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// maxTicketBytes bounds a result's tickets in all, to keep FlightInfo within
// the 4 MiB that clients accept.
const maxTicketBytes = 2 << 20

// ticketOffice turns endpoints into tickets and back. A ticket has three
// parts: its stamp; the endpoint; or else the manifest that holds it.
type ticketOffice struct {
	seals    *sealer
	folder   *state.Folder
	lifetime time.Duration
	replicas replicas
}

// place says which endpoint of which query a ticket is for.
type place struct {
	query uint64
	index int
}

// stamp is what a ticket says besides its endpoint.
type stamp struct {
	place
	expiry      time.Time
	compression session.Compression
}

func (s stamp) encode() []byte {
	encoded := binary.BigEndian.AppendUint64(nil, uint64(s.expiry.UnixMilli()))
	encoded = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(encoded, s.query), uint32(s.index))
	return append(encoded, s.compression...)
}

func decodeStamp(encoded []byte) stamp {
	return stamp{
		expiry:      time.UnixMilli(int64(binary.BigEndian.Uint64(encoded))),
		place:       place{binary.BigEndian.Uint64(encoded[8:]), int(binary.BigEndian.Uint32(encoded[16:]))},
		compression: session.Compression(encoded[20:]),
	}
}

func (o ticketOffice) issue(who auth.Principal, queryID uint64, plan session.Plan) ([]*flight.FlightEndpoint, error) {
	expiry := time.Now().Add(o.lifetime)
	stampFor := func(index int) []byte { return stamp{place{queryID, index}, expiry, plan.Compression}.encode() }
	issued, total := make([]*flight.FlightEndpoint, len(plan.Endpoints)), 0
	for i, endpoint := range plan.Endpoints {
		issued[i] = &flight.FlightEndpoint{
			Ticket:         &flight.Ticket{Ticket: o.seals.seal(sealedTicket, who, stampFor(i), endpoint, nil)},
			Location:       o.replicas.forEndpoint(i),
			ExpirationTime: timestamppb.New(expiry), // also tells clients that they may retry
		}
		total += len(issued[i].Ticket.Ticket)
	}
	if total <= maxTicketBytes {
		return issued, nil
	}
	for i, endpoint := range plan.Endpoints {
		manifest, err := o.folder.PutManifest(endpoint, expiry)
		if err != nil {
			return nil, err
		}
		issued[i].Ticket.Ticket = o.seals.seal(sealedTicket, who, stampFor(i), nil, []byte(manifest))
	}
	return issued, nil
}

// openedTicket has either an endpoint or a manifest.
type openedTicket struct {
	stamp
	endpoint query.Endpoint
	manifest string
}

// open accepts an expired ticket too, since its stream may still be running.
func (o ticketOffice) open(who auth.Principal, ticket []byte) (openedTicket, error) {
	parts, err := o.seals.open(sealedTicket, who, ticket)
	if err != nil {
		return openedTicket{}, err
	}
	return openedTicket{decodeStamp(parts[0]), parts[1], string(parts[2])}, nil
}

func (o ticketOffice) redeem(who auth.Principal, ticket []byte) (openedTicket, error) {
	opened, err := o.open(who, ticket)
	switch {
	case err != nil:
	case time.Now().After(opened.expiry):
		err = pushdown.Errorf(pushdown.FailedPrecondition,
			"the ticket expired at %s; %s", opened.expiry.UTC().Format(time.RFC3339), sealedTicket.remedy)
	case opened.manifest != "":
		opened.endpoint, err = o.folder.Manifest(opened.manifest)
	}
	return opened, err
}
