package app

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

func newIssuer(t *testing.T) ticketIssuer {
	folder := must(state.Open(t.TempDir()))
	t.Cleanup(func() { _ = folder.Close() })
	return ticketIssuer{must(newSealer(folder.Key())), folder, time.Hour}
}

func planOf(endpoints ...query.Endpoint) session.Plan {
	return session.Plan{Plan: query.Plan{Endpoints: endpoints}}
}

func TestTicketOpensOnlyUnchangedForItsOwner(t *testing.T) {
	issuer, owner := newIssuer(t), auth.Principal{Name: "analyst"}
	ticket := must(issuer.issue(owner, 7, planOf([]byte("SELECT secret")))).Tickets[0]
	if got, err := issuer.redeem(owner, ticket); err != nil || got.Query != 7 || got.Index != 0 || string(got.endpoint) != "SELECT secret" {
		t.Fatalf("got %v, %v", got, err)
	}
	if bytes.Contains(ticket, []byte("secret")) {
		t.Error("the ticket shows its content")
	}
	if _, err := issuer.redeem(auth.Principal{}, ticket); pushdown.CodeOf(err) != pushdown.PermissionDenied {
		t.Errorf("another principal: got %v", err)
	}
	relabelled := issuer.seals.seal(sealedHandle, owner, make([]byte, 16), []byte("SELECT secret"), nil)
	relabelled[kindAt] = sealedTicket.tag
	forged := [][]byte{relabelled, must(newIssuer(t).issue(owner, 7, planOf([]byte{1}))).Tickets[0]}
	for i := range ticket {
		changed := slices.Clone(ticket)
		changed[i] ^= 1
		forged = append(forged, changed, ticket[:i])
	}
	for _, other := range forged {
		if _, err := issuer.redeem(owner, other); pushdown.CodeOf(err) != pushdown.InvalidArgument {
			t.Errorf("%x: got %v", other, err)
		}
	}
}

func TestLargeEndpointsGoToManifests(t *testing.T) {
	issuer := newIssuer(t)
	endpoints := make([]query.Endpoint, 3)
	for i := range endpoints {
		endpoints[i] = make([]byte, 1<<20)
		must(rand.Read(endpoints[i]))
	}
	for i, issued := range must(issuer.issue(auth.Principal{}, 1, planOf(endpoints...))).Tickets {
		got, err := issuer.redeem(auth.Principal{}, issued)
		if err != nil || !bytes.Equal(got.endpoint, endpoints[i]) || len(issued) > 200 {
			t.Errorf("endpoint %d: a ticket of %d bytes gave %d bytes, %v", i, len(issued), len(got.endpoint), err)
		}
	}
}

func TestLongErrorKeepsBothEnds(t *testing.T) {
	text := StatusOf(invalid("cause %s remedy", strings.Repeat("€", 9000))).Message()
	if len(text) > maxErrorBytes || !utf8.ValidString(text) || !strings.HasPrefix(text, "cause") || !strings.HasSuffix(text, "remedy") {
		t.Errorf("got %d bytes: %s", len(text), text)
	}
}
