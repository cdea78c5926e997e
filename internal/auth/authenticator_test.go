package auth

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
)

const here, elsewhere = "192.0.2.1:1000", "192.0.2.2:1000"

var longPassword = strings.Repeat("p", maxPasswordBytes)

// rig has a clock that only sleeping and the test move.
type rig struct {
	*Authenticator
	mu    sync.Mutex
	clock time.Time
}

func newRig(t *testing.T) *rig {
	hash := func(password string) string {
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
		if err != nil {
			t.Fatal(err)
		}
		return string(hash)
	}
	r := &rig{clock: time.Unix(1e9, 0), Authenticator: NewAuthenticator(Settings{Users: map[string]User{
		"pat": {PasswordHash: hash("right")}, "len": {PasswordHash: hash(longPassword)}, "tom": {Token: "token"},
		"cat": {Certificate: "CN=cat,O=Example"}, "bot": {Certificate: "bot"},
	}})}
	r.now = func() time.Time {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.clock
	}
	r.sleep = func(ctx context.Context, duration time.Duration) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if ctx.Value(hangsUp{}) == nil {
			r.clock = r.clock.Add(duration)
		}
	}
	return r
}

// hangsUp marks a client that does not wait for a refusal.
type hangsUp struct{}

func (r *rig) password(ctx context.Context, address, name, password string) (time.Duration, error) {
	start := r.now()
	_, err := r.CheckPassword(ctx, address, name, password)
	return r.now().Sub(start), err
}

func TestOnlyAUsersOwnPasswordIsAccepted(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"pat", "len", "tom", "nobody", ""} {
		for _, password := range []string{"right", longPassword, longPassword + "x", "token", ""} {
			_, err := r.password(t.Context(), here, name, password)
			if right := name == "pat" && password == "right" || name == "len" && password == longPassword; right && err != nil || !right && !errors.Is(err, errWrongPassword) {
				t.Errorf("%q with %q: %v", name, password, err)
			}
		}
	}
}

func TestFailuresAreSlowedAndOthersAreNot(t *testing.T) {
	for _, name := range []string{"pat", "nobody"} {
		r := newRig(t)
		var passwords, tokens []int64
		for i := range 6 {
			took, _ := r.password(t.Context(), fmt.Sprintf("192.0.2.1:%d", i), name, "wrong")
			start := r.now()
			_, _ = r.CheckToken(t.Context(), here, "wrong")
			passwords, tokens = append(passwords, took.Milliseconds()), append(tokens, r.now().Sub(start).Milliseconds())
		}
		if want := []int64{125, 250, 500, 1000, 2000, 2000}; !slices.Equal(passwords, want) || !slices.Equal(tokens, want) {
			t.Errorf("%s waited %v and %v ms", name, passwords, tokens)
		}
		start := r.now()
		_, byToken := r.CheckToken(t.Context(), here, "token")
		_, fromElsewhere := r.password(t.Context(), elsewhere, "pat", "right")
		_, asAnother := r.password(t.Context(), here, "len", longPassword)
		_, atLast := r.password(t.Context(), here, "pat", "right")
		if err := errors.Join(byToken, fromElsewhere, asAnother, atLast); err != nil || r.now() != start {
			t.Errorf("rightful users waited %s: %v", r.now().Sub(start), err)
		}
	}
}

func TestHangingUpSavesAGuesserNothing(t *testing.T) {
	r, impatient := newRig(t), context.WithValue(t.Context(), hangsUp{}, true)
	_, _ = r.password(t.Context(), here, "pat", "right")
	for i := range 10 {
		_, _ = r.password(impatient, here, "pat", fmt.Sprint(i))
	}
	if took, err := r.password(impatient, here, "pat", "right"); took != maxDelay || err != nil {
		t.Errorf("a right guess is known after %s: %v", took, err)
	}
	var took time.Duration
	for i := range 2 * freeFailuresPerAddress {
		took, _ = r.password(impatient, elsewhere, fmt.Sprint("user", i), "common")
	}
	if took != maxDelay {
		t.Errorf("one guess at each of many users takes %s", took)
	}
}

func TestRememberedPasswordNeedsNoHashing(t *testing.T) {
	r := newRig(t)
	_, _ = r.password(t.Context(), here, "pat", "right")
	for range cap(r.passwords.slots) {
		r.passwords.slots <- struct{}{}
	}
	if _, err := r.password(t.Context(), here, "pat", "right"); err != nil {
		t.Error(err)
	}
}

func TestThrottleIsBounded(t *testing.T) {
	throttle, now := newThrottle(0), time.Now()
	for i := range 2 * maxRemembered {
		throttle.fail(clientAt(here, fmt.Sprint(i)), now)
	}
	if size := len(throttle.records.entries); size != maxRemembered {
		t.Errorf("%d clients are remembered", size)
	}
	throttle.fail(clientAt("[2001:db8::1]:1", ""), now)
	neighbour, queued := clientAt("[2001:db8::2]:2", ""), 0
	for ; queued < 1000; queued++ {
		if _, ok := throttle.reserve(neighbour, now); !ok {
			break
		}
	}
	if queued != int(maxWait/firstDelay) {
		t.Errorf("%d attempts are queued", queued)
	}
	if wait, ok := throttle.reserve(neighbour, now.Add(rememberFailures)); wait != 0 || !ok {
		t.Error("old failures still count")
	}
}

func TestOnlyATokensLoginIsRenewed(t *testing.T) {
	r := newRig(t)
	byPassword, _ := r.CheckPassword(t.Context(), here, "pat", "right")
	byToken, _ := r.CheckToken(t.Context(), here, "token")
	unused := byToken
	resume := func() (outcomes string) {
		for _, login := range []*Login{&byPassword, &byToken} {
			renewed, err := r.Resume(login)
			outcomes += fmt.Sprintf("[valid %t renewed %t]", err == nil, renewed)
		}
		return outcomes
	}
	r.sleep(t.Context(), loginLifetime-time.Second)
	if got := resume(); got != "[valid true renewed false][valid true renewed true]" {
		t.Error(got)
	}
	r.sleep(t.Context(), time.Second)
	if got := resume(); got != "[valid false renewed false][valid true renewed false]" {
		t.Error(got)
	}
	if _, err := r.Resume(&unused); err == nil {
		t.Error("an unused login does not expire")
	}
}

func TestCertificateSubjects(t *testing.T) {
	r := newRig(t)
	for _, each := range []struct {
		common, organization string
		life                 time.Duration
		want                 string
	}{
		{"cat", "Example", time.Hour, "cat"},
		{"bot", "Any", time.Hour, "bot"},
		{"cat", "Other", time.Hour, ""},
		{"CN=cat,O=Example", "Other", time.Hour, ""},
		{"", "Example", time.Hour, ""},
		{"cat", "Example", -time.Second, ""},
	} {
		subject := pkix.Name{CommonName: each.common, Organization: []string{each.organization}}
		raw, _ := asn1.Marshal(subject.ToRDNSequence())
		who, err := r.CheckCertificate(&x509.Certificate{Subject: subject, RawSubject: raw, NotAfter: r.now().Add(each.life)})
		if who.Name != each.want || (err == nil) != (each.want != "") {
			t.Errorf("%+v is %q: %v", each, who.Name, err)
		}
	}
}
