package app

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"strings"

	"flightgate/internal/auth"
	"flightgate/internal/session"
	"flightgate/pushdown"
)

// Credentials are what a call shows of its sender.
type Credentials struct {
	// Authorization holds the values of that header.
	Authorization []string
	Address       string
	TLS           *tls.ConnectionState
}

// Caller is whoever was let in to a call. The zero value is anonymous.
type Caller struct {
	auth.Login
	// Session is the session token within the login token, if one came.
	Session string
	// Renewed says that the client should be given its login token anew.
	Renewed bool
	// seals is nil if the client needs no login token: a certificate comes with every call.
	seals *sealer
}

var errNoCredentials = unauthenticated("this server needs credentials; send a user name and password, or a token")

func unauthenticated(text string) error { return pushdown.Errorf(pushdown.Unauthenticated, "%s", text) }

// Identify goes by the client's own credentials, else its login token, else its
// certificate. If the one it goes by is wrong, the others do not make up for it.
func (a *App) Identify(ctx context.Context, shown Credentials) (who Caller, err error) {
	// ADBC sends the token that it was given beside one that it fetches itself.
	var own, issued string
	for _, line := range shown.Authorization {
		if token := BearerIn(line); strings.HasPrefix(token, loginTokenPrefix) {
			issued = token
		} else if !session.IsToken(token) && own == "" {
			own = line
		}
	}
	var user string
	if issued != "" {
		who, err = openLoginToken(a.seals, issued)
	}
	switch {
	case !a.users.Required():
		// After a reload that removed every user, the session is then known to be lost.
		return Caller{Session: who.Session}, nil
	case own != "":
		who.seals = a.seals
		who.Login, user, err = a.checkCredentials(ctx, shown.Address, own)
	case issued != "":
		if user = who.Principal.Name; err == nil {
			who.Renewed, err = a.users.Resume(&who.Login)
		}
	case shown.TLS != nil && len(shown.TLS.VerifiedChains) > 0:
		who.Principal, err = a.users.CheckCertificate(shown.TLS.VerifiedChains[0][0])
	default:
		return Caller{}, errNoCredentials
	}
	if err != nil {
		a.logFailure(shown.Address, user, err)
		return Caller{}, err
	}
	a.streams.LoggedIn(who.Principal)
	return who, nil
}

func (a *App) checkCredentials(ctx context.Context, address, authorization string) (_ auth.Login, user string, err error) {
	if token := BearerIn(authorization); token != "" {
		login, err := a.users.CheckToken(ctx, address, token)
		return login, "", err
	}
	scheme, encoded, _ := strings.Cut(authorization, " ")
	// ADBC leaves the padding out.
	decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
	user, password, found := strings.Cut(string(decoded), ":")
	if !strings.EqualFold(scheme, "Basic") || err != nil || !found {
		return auth.Login{}, "", unauthenticated(`the authorization header must be "Bearer TOKEN", or "Basic" and USER:PASSWORD in base64`)
	}
	login, err := a.users.CheckPassword(ctx, address, user, password)
	return login, user, err
}

func (a *App) logFailure(address, user string, err error) {
	line := a.Log.Warn().Str("address", address)
	if a.users.Knows(user) { // any other name may be a password in the wrong field
		line = line.Str("user", user)
	}
	line.Err(pushdown.Public(err.Error())).Msg("login failed")
}

// BearerIn returns the token in an authorization header, if it has one.
func BearerIn(authorization string) string {
	if scheme, token, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
