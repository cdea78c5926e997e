package gateway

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

// loginToken returns "" if a token's claims make it too long. Such a client
// goes on sending the token that it has.
func (c caller) loginToken(session string) string {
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
func openLoginToken(seals *sealer, token string) (caller, error) {
	sealed, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token, loginTokenPrefix))
	if err != nil {
		return caller{}, unauthenticated(sealedLogin.forged().Error())
	}
	parts, err := seals.open(sealedLogin, auth.Principal{}, sealed)
	if err != nil {
		return caller{}, unauthenticated(err.Error())
	}
	who := caller{session: string(parts[0]), seals: seals}
	if auth.DecodeJSON(parts[1], &who.Login) != nil {
		return caller{}, unauthenticated(sealedLogin.forged().Error())
	}
	return who, nil
}
