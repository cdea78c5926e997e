package auth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"flightgate/pushdown"
)

const (
	issuerTimeout  = 5 * time.Second
	retryDiscovery = time.Second
	// rediscoverAfter is how long a key that the issuer has withdrawn may still be trusted.
	rediscoverAfter = 15 * time.Minute
	rememberToken   = time.Minute
)

// issuer checks the tokens of one OIDC provider.
type issuer struct {
	settings OIDC
	stamp    []byte
	client   *http.Client
	recent   expiring[[sha256.Size]byte, Login]

	mu          sync.Mutex
	verifier    *oidc.IDTokenVerifier
	failure     error
	due         time.Time
	discovering chan struct{}
}

func newIssuer(settings OIDC) *issuer {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{RootCAs: settings.Roots, MinVersion: tls.VersionTLS12},
	}
	return &issuer{settings: settings, stamp: settings.stamp(), client: &http.Client{Transport: transport, Timeout: issuerTimeout}}
}

func (i *issuer) serves(settings *OIDC) bool {
	return i != nil && settings != nil && bytes.Equal(i.stamp, settings.stamp()) && i.settings.Roots.Equal(settings.Roots)
}

// currentVerifier waits for discovery only if none has ever succeeded.
func (i *issuer) currentVerifier(ctx context.Context, now time.Time) (*oidc.IDTokenVerifier, error) {
	i.mu.Lock()
	if i.discovering == nil && !now.Before(i.due) {
		i.discovering = make(chan struct{})
		go i.discover(now)
	}
	verifier, discovering := i.verifier, i.discovering
	i.mu.Unlock()
	if verifier == nil && discovering != nil {
		select {
		case <-discovering:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.verifier == nil {
		return nil, i.unavailable(i.failure)
	}
	return i.verifier, nil
}

func (i *issuer) discover(now time.Time) {
	provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), i.client), i.settings.Issuer)
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.failure, i.due = err, now.Add(retryDiscovery); err == nil {
		i.verifier, i.due = provider.Verifier(&oidc.Config{ClientID: i.settings.Audience}), now.Add(rediscoverAfter)
	}
	close(i.discovering)
	i.discovering = nil
}

func (i *issuer) reach(ctx context.Context) error {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, i.client), i.settings.Issuer)
	if err != nil {
		return fmt.Errorf("cannot discover the OIDC issuer %s: %.300s", i.settings.Issuer, err.Error())
	}
	var described struct {
		KeysURL string `json:"jwks_uri"`
	}
	_ = provider.Claims(&described) // a missing URL fails below
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, described.KeysURL, nil)
	if err != nil {
		return err
	}
	response, err := i.client.Do(request)
	if err != nil {
		return fmt.Errorf("cannot fetch the keys of the OIDC issuer %s: %w", i.settings.Issuer, err)
	}
	defer func() { _ = response.Body.Close() }()
	var published struct{ Keys []json.RawMessage }
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&published) != nil || len(published.Keys) == 0 {
		return fmt.Errorf("the OIDC issuer %s gave no keys at %s (%s)", i.settings.Issuer, described.KeysURL, response.Status)
	}
	return nil
}

func (i *issuer) unavailable(cause error) error {
	return pushdown.Errorf(pushdown.Unavailable, "the token cannot be checked, because the OIDC issuer %s did not give its keys (%.200s); try again later",
		i.settings.Issuer, cause.Error())
}

func (i *issuer) check(ctx context.Context, token string, digest [sha256.Size]byte, now time.Time) (Login, error) {
	if login, ok := i.recent.get(digest, now); ok {
		return login, nil
	}
	verifier, err := i.currentVerifier(ctx, now)
	if err != nil {
		return Login{}, err
	}
	verified, err := verifier.Verify(ctx, token)
	if err != nil {
		return Login{}, cmp.Or(ctx.Err(), i.explain(err))
	}
	who, err := i.principalOf(verified)
	if err != nil {
		return Login{}, err
	}
	login := Login{Principal: who, Expires: earlier(verified.Expiry, now.Add(loginLifetime)), Stamp: i.stamp}
	i.recent.put(digest, login, earlier(verified.Expiry, now.Add(rememberToken)))
	return login, nil
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// explain rewords the library's errors, which quote the token and mostly have no type.
func (i *issuer) explain(err error) error {
	_, expired := errors.AsType[*oidc.TokenExpiredError](err)
	switch text := err.Error(); {
	case expired:
		return refused("the OIDC token has expired; get a new one")
	case strings.HasPrefix(text, "failed to verify signature: fetching keys"):
		return i.unavailable(err)
	case strings.HasPrefix(text, "oidc: id token issued by a different provider"):
		return refused("the OIDC token is from another issuer; get one from %s", i.settings.Issuer)
	case strings.HasPrefix(text, "oidc: expected audience"):
		return refused("the OIDC token is for another audience; get one for %s", i.settings.Audience)
	case strings.HasPrefix(text, "oidc: current time"):
		return refused("the OIDC token is not valid yet; check the clocks")
	}
	return refused("the OIDC token is malformed, or its signature is not valid; get one from %s", i.settings.Issuer)
}

func (i *issuer) principalOf(token *oidc.IDToken) (Principal, error) {
	var payload json.RawMessage
	var claims map[string]any
	if token.Claims(&payload) != nil || DecodeJSON(payload, &claims) != nil {
		return Principal{}, refused("the OIDC token's claims cannot be read; get another")
	}
	userClaim := cmp.Or(i.settings.UserClaim, "sub")
	name, _ := ClaimAt(claims, userClaim).(string)
	if name == "" {
		return Principal{}, refused("the OIDC token has no text in the claim %q, which names the user", userClaim)
	}
	if verified := claims["email_verified"]; userClaim == "email" && (verified == false || verified == "false") {
		return Principal{}, refused("the OIDC token's email address is not verified; verify it with the issuer")
	}
	roles := slices.Clone(i.settings.DefaultRoles)
	switch named := ClaimAt(claims, cmp.Or(i.settings.RolesClaim, "roles")).(type) {
	case string:
		roles = append(roles, named)
	case []any:
		for _, each := range named {
			if role, ok := each.(string); ok {
				roles = append(roles, role)
			}
		}
	}
	return Principal{Name: name, Issuer: i.settings.Issuer, Roles: roles, Claims: claims}, nil
}

// ClaimAt follows a dotted path into claims. It tries the whole path as a name first, since claims may be named by URLs.
func ClaimAt(claims map[string]any, path string) any {
	if value, ok := claims[path]; ok {
		return value
	}
	first, rest, _ := strings.Cut(path, ".")
	if inner, ok := claims[first].(map[string]any); ok {
		return ClaimAt(inner, rest)
	}
	return nil
}

// DecodeJSON reads a value that holds claims. Numbers keep every digit, since
// a rounded id could be someone else's.
func DecodeJSON(encoded []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	return decoder.Decode(into)
}
