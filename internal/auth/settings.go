package auth

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"time"
)

// Settings say who may log in, and how.
type Settings struct {
	Users map[string]User
	OIDC  *OIDC
}

// User holds a configured user's credentials. Any one of them logs the user in.
type User struct {
	PasswordHash string
	Token        string
	// Certificate is the subject of a client certificate, or its common name.
	Certificate string
}

// OIDC says whose bearer tokens are trusted, and how to read them.
type OIDC struct {
	Issuer, Audience string
	// UserClaim and RolesClaim are names of claims, or dotted paths.
	UserClaim, RolesClaim string
	// DefaultRoles are added to those of every token.
	DefaultRoles []string
	// StreamLifetime is how long a stream acts for its owner after a login. Zero is the default.
	StreamLifetime time.Duration
	// Roots verify the issuer's certificate. Nil means the system's.
	Roots *x509.CertPool
}

// A stamp changes whenever what a login rested on does.
func stampOf(parts ...any) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return sum[:16]
}

func (u User) stamp() []byte { return stampOf("user", u.PasswordHash, u.Token) }

func (o *OIDC) stamp() []byte {
	return stampOf("oidc", o.Issuer, o.Audience, o.UserClaim, o.RolesClaim, o.DefaultRoles)
}
