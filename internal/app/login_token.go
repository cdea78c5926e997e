package app

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"flightgate/internal/auth"
)

// A login token is a sealed session token and login. ADBC and JDBC send it in
// place of their credentials.
const (
	loginTokenPrefix = "fg-login-"
	// maxLoginTokenBytes fits the 8 KiB of headers that clients accept.
	maxLoginTokenBytes = 6 << 10
)

var sealedLogin = sealedKind{'l', 2, "login token", "connect again"}

// Token returns the bearer token that stands for the caller in a session. It is
// empty if an OIDC token's claims make it too long; such a client goes on
// sending the token that it has.
func (c Caller) Token(session string) string {
	if c.seals == nil {
		return session
	}
	login, err := json.Marshal(c.Login)
	if err != nil {
		return ""
	}
	sealed := c.seals.seal(sealedLogin, auth.Principal{}, []byte(session), login)
	if token := loginTokenPrefix + base64.RawURLEncoding.EncodeToString(sealed); len(token) <= maxLoginTokenBytes {
		return token
	}
	return ""
}

// openLoginToken does not check that the login still holds.
func openLoginToken(seals *sealer, token string) (Caller, error) {
	sealed, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token, loginTokenPrefix))
	if err != nil {
		return Caller{}, unauthenticated(sealedLogin.forged().Error())
	}
	parts, err := seals.open(sealedLogin, auth.Principal{}, sealed)
	if err != nil {
		return Caller{}, unauthenticated(err.Error())
	}
	who := Caller{Session: string(parts[0]), seals: seals}
	if auth.DecodeJSON(parts[1], &who.Login) != nil {
		return Caller{}, unauthenticated(sealedLogin.forged().Error())
	}
	return who, nil
}
