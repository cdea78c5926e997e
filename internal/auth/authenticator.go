package auth

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

// loginLifetime covers a working day, since JDBC cannot log in again by itself.
const loginLifetime = 24 * time.Hour

// Login is the outcome of showing credentials. Kept where the client cannot
// change it, it stands for them until [Authenticator.Resume] refuses it.
type Login struct {
	Principal Principal `json:"who"`
	Expires   time.Time `json:"expires"`
	Stamp     []byte    `json:"stamp"`
	// Renewable is set for an API token, which itself never expires.
	Renewable bool `json:"renewable,omitempty"`
}

// Authenticator turns credentials into principals. It is safe for concurrent use.
type Authenticator struct {
	current   atomic.Pointer[directory]
	passwords *passwordChecker
	badTokens *throttle
	now       func() time.Time
	sleep     func(context.Context, time.Duration)
}

// directory is one version of the settings, arranged for lookups.
type directory struct {
	users    map[string]User
	stamps   map[string][]byte
	tokens   []tokenOwner
	subjects map[string]string
	hashes   []string
	issuer   *issuer
	// streamLifetime is not the issuer's, which outlasts a reload.
	streamLifetime time.Duration
}

type tokenOwner struct {
	digest [sha256.Size]byte
	name   string
}

// NewAuthenticator contacts no issuer.
func NewAuthenticator(settings Settings) *Authenticator {
	a := &Authenticator{passwords: newPasswordChecker(), badTokens: newThrottle(0), now: time.Now}
	a.sleep = func(ctx context.Context, wait time.Duration) { _ = parallel.Sleep(ctx, wait) } // the refusal follows either way
	a.Replace(settings)
	return a
}

// Replace applies other settings to every later call.
func (a *Authenticator) Replace(settings Settings) {
	d := &directory{users: maps.Clone(settings.Users), stamps: map[string][]byte{}, subjects: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(d.users)) {
		user := d.users[name]
		d.stamps[name] = user.stamp()
		if user.Token != "" {
			d.tokens = append(d.tokens, tokenOwner{sha256.Sum256([]byte(user.Token)), name})
		}
		if user.Certificate != "" {
			d.subjects[user.Certificate] = name
		}
		if user.PasswordHash != "" {
			d.hashes = append(d.hashes, user.PasswordHash)
		}
	}
	if old := a.current.Load(); old != nil && old.issuer.serves(settings.OIDC) {
		d.issuer = old.issuer // its keys outlast a reload while the issuer is down
	} else if settings.OIDC != nil {
		d.issuer = newIssuer(*settings.OIDC)
	}
	if settings.OIDC != nil {
		d.streamLifetime = settings.OIDC.StreamLifetime
	}
	a.current.Store(d)
}

// Required reports whether callers have to log in: whether there is an
// authenticator, and it has users or an issuer.
func (a *Authenticator) Required() bool {
	if a == nil {
		return false
	}
	d := a.current.Load()
	return len(d.users) > 0 || d.issuer != nil
}

// Reach fetches the OIDC issuer's description and keys, if there is an issuer.
func (a *Authenticator) Reach(ctx context.Context) error {
	if issuer := a.current.Load().issuer; issuer != nil {
		return issuer.reach(ctx)
	}
	return nil
}

// Knows reports whether a user of this name is configured.
func (a *Authenticator) Knows(name string) bool {
	_, known := a.current.Load().users[name]
	return known
}

func (d *directory) loginOf(name string, now time.Time) Login {
	return Login{Principal: Principal{Name: name}, Expires: now.Add(loginLifetime), Stamp: d.stamps[name]}
}

func refused(format string, args ...any) error {
	return pushdown.Errorf(pushdown.Unauthenticated, format, args...)
}

// CheckToken accepts an API token or an OIDC token from a client at address.
// Only a refusal is ever delayed.
func (a *Authenticator) CheckToken(ctx context.Context, address, token string) (login Login, err error) {
	d, digest, owner := a.current.Load(), sha256.Sum256([]byte(token)), -1
	for i := range d.tokens {
		owner = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], d.tokens[i].digest[:]), i, owner)
	}
	switch {
	case owner >= 0:
		login = d.loginOf(d.tokens[owner].name, a.now())
		login.Renewable = true
	case d.issuer != nil && strings.Count(token, ".") == 2:
		login, err = d.issuer.check(ctx, token, digest, a.now())
	default:
		err = refused("the token is not valid; check that it is the one this server was given")
	}
	if pushdown.CodeOf(err) == pushdown.Unauthenticated {
		a.sleep(ctx, a.badTokens.fail(clientAt(address, ""), a.now()))
	}
	return login, err
}

// CheckCertificate finds the user whom a certificate names. TLS must have verified it.
func (a *Authenticator) CheckCertificate(certificate *x509.Certificate) (Principal, error) {
	if a.now().After(certificate.NotAfter) { // a connection can outlive it
		return Principal{}, refused("the client certificate has expired; connect with a new one")
	}
	// Certificate.Subject would reorder the attributes.
	var attributes pkix.RDNSequence
	if _, err := asn1.Unmarshal(certificate.RawSubject, &attributes); err != nil {
		return Principal{}, refused("the client certificate's subject cannot be read; connect with another")
	}
	subjects, subject := a.current.Load().subjects, attributes.String()
	name, found := subjects[subject]
	// A common name must not pass for a whole subject.
	if common := certificate.Subject.CommonName; !found && !strings.Contains(common, "=") {
		name, found = subjects[common]
	}
	if !found {
		return Principal{}, refused("no user has the certificate %.200q; send a password or a token as well", subject)
	}
	return Principal{Name: name}, nil
}

// Resume checks that an earlier login still holds. It reports whether it has
// also put off the expiry, so that the client should be given the login anew.
func (a *Authenticator) Resume(login *Login) (renewed bool, err error) {
	d, now := a.current.Load(), a.now()
	var stamp []byte
	if login.Principal.Issuer == "" {
		stamp = d.stamps[login.Principal.Name]
	} else if d.issuer != nil {
		stamp = d.issuer.stamp
	}
	switch {
	case !now.Before(login.Expires):
		return false, refused("the login has expired; connect again")
	case stamp == nil || !bytes.Equal(stamp, login.Stamp):
		return false, refused("the login has ended, because the user or its credentials were changed; connect again")
	case login.Renewable && login.Expires.Sub(now) < loginLifetime-time.Hour:
		login.Expires = now.Add(loginLifetime)
		return true, nil
	}
	return false, nil
}
