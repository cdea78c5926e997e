package gateway

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"flightgate/internal/auth"
	"flightgate/internal/query"
	"flightgate/internal/session"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

func newOffice(t *testing.T) ticketOffice {
	folder := must(state.Open(t.TempDir()))
	t.Cleanup(func() { _ = folder.Close() })
	return ticketOffice{must(newSealer(folder.Key())), folder, time.Hour, nil}
}

func planOf(endpoints ...query.Endpoint) session.Plan {
	return session.Plan{Plan: query.Plan{Endpoints: endpoints}}
}

func TestTicketOpensOnlyUnchangedForItsOwner(t *testing.T) {
	office, owner := newOffice(t), auth.Principal{Name: "analyst"}
	ticket := must(office.issue(owner, 7, planOf([]byte("SELECT secret"))))[0].Ticket.Ticket
	if got, err := office.redeem(owner, ticket); err != nil || got.place != (place{query: 7}) || string(got.endpoint) != "SELECT secret" {
		t.Fatalf("got %v, %v", got, err)
	}
	if bytes.Contains(ticket, []byte("secret")) {
		t.Error("the ticket shows its content")
	}
	if _, err := office.redeem(auth.Principal{}, ticket); pushdown.CodeOf(err) != pushdown.PermissionDenied {
		t.Errorf("another principal: got %v", err)
	}
	relabelled := office.seals.seal(sealedHandle, owner, make([]byte, 16), []byte("SELECT secret"), nil)
	relabelled[kindAt] = sealedTicket.tag
	forged := [][]byte{relabelled, must(newOffice(t).issue(owner, 7, planOf([]byte{1})))[0].Ticket.Ticket}
	for i := range ticket {
		changed := slices.Clone(ticket)
		changed[i] ^= 1
		forged = append(forged, changed, ticket[:i])
	}
	for _, other := range forged {
		if _, err := office.redeem(owner, other); pushdown.CodeOf(err) != pushdown.InvalidArgument {
			t.Errorf("%x: got %v", other, err)
		}
	}
}

func TestLargeEndpointsGoToManifests(t *testing.T) {
	office := newOffice(t)
	endpoints := make([]query.Endpoint, 3)
	for i := range endpoints {
		endpoints[i] = make([]byte, 1<<20)
		must(rand.Read(endpoints[i]))
	}
	for i, issued := range must(office.issue(auth.Principal{}, 1, planOf(endpoints...))) {
		got, err := office.redeem(auth.Principal{}, issued.Ticket.Ticket)
		if err != nil || !bytes.Equal(got.endpoint, endpoints[i]) || len(issued.Ticket.Ticket) > 200 {
			t.Errorf("endpoint %d: a ticket of %d bytes gave %d bytes, %v", i, len(issued.Ticket.Ticket), len(got.endpoint), err)
		}
	}
}

func TestLongErrorKeepsBothEnds(t *testing.T) {
	text := statusOf(invalid("cause %s remedy", strings.Repeat("€", 9000))).Message()
	if len(text) > maxErrorBytes || !utf8.ValidString(text) || !strings.HasPrefix(text, "cause") || !strings.HasSuffix(text, "remedy") {
		t.Errorf("got %d bytes: %s", len(text), text)
	}
}
