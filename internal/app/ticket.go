package app

import (
	"encoding/binary"
	"time"

	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/session"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

const (
	// maxTicketBytes bounds a result's tickets in all, to keep FlightInfo within
	// the 4 MiB that clients accept.
	maxTicketBytes = 2 << 20
	// noQuery is in the ticket of a statement that was carried out when it was planned.
	noQuery limits.ID = 0
)

// Ticket is the right to read one endpoint of one query. Sealed, it has three
// parts: a header, the endpoint, and the name of a manifest in the state folder.
// One of the last two is empty.
type Ticket struct {
	Query       limits.ID
	Index       int
	Compression session.Compression

	owner    auth.Principal
	expiry   time.Time
	endpoint query.Endpoint
	manifest string
}

// ticketIssuer turns endpoints into tickets and back.
type ticketIssuer struct {
	seals    *sealer
	folder   *state.Folder
	lifetime time.Duration
}

func (o ticketIssuer) issue(who auth.Principal, id limits.ID, plan session.Plan) (Result, error) {
	result, total := Result{plan, make([][]byte, len(plan.Endpoints)), time.Now().Add(o.lifetime)}, 0
	seal := func(index int, endpoint, manifest []byte) []byte {
		header := binary.BigEndian.AppendUint64(nil, uint64(result.Expiry.UnixMilli()))
		header = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(header, uint64(id)), uint32(index))
		return o.seals.seal(sealedTicket, who, append(header, plan.Compression...), endpoint, manifest)
	}
	for i, endpoint := range plan.Endpoints {
		result.Tickets[i] = seal(i, endpoint, nil)
		total += len(result.Tickets[i])
	}
	if total <= maxTicketBytes {
		return result, nil
	}
	for i, endpoint := range plan.Endpoints {
		manifest, err := o.folder.PutManifest(endpoint, result.Expiry)
		if err != nil {
			return Result{}, err
		}
		result.Tickets[i] = seal(i, nil, []byte(manifest))
	}
	return result, nil
}

// open accepts an expired ticket too, and reads no manifest.
func (o ticketIssuer) open(who auth.Principal, sealed []byte) (Ticket, error) {
	parts, err := o.seals.open(sealedTicket, who, sealed)
	if err != nil {
		return Ticket{}, err
	}
	header := parts[0]
	return Ticket{
		expiry: time.UnixMilli(int64(binary.BigEndian.Uint64(header))),
		Query:  limits.ID(binary.BigEndian.Uint64(header[8:])), Index: int(binary.BigEndian.Uint32(header[16:])),
		Compression: session.Compression(header[20:]),
		owner:       who, endpoint: parts[1], manifest: string(parts[2]),
	}, nil
}

func (o ticketIssuer) redeem(who auth.Principal, sealed []byte) (Ticket, error) {
	ticket, err := o.open(who, sealed)
	switch {
	case err != nil:
	case time.Now().After(ticket.expiry):
		err = pushdown.Errorf(pushdown.FailedPrecondition,
			"the ticket expired at %s; %s", ticket.expiry.UTC().Format(time.RFC3339), sealedTicket.remedy)
	case ticket.manifest != "":
		ticket.endpoint, err = o.folder.Manifest(ticket.manifest)
	}
	return ticket, err
}
