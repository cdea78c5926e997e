package auth

import (
	"cmp"
	"encoding/json"
	"time"

	"flightgate/pushdown"
)

// defaultStreamLifetime outlasts a weekend, and a short holiday.
const defaultStreamLifetime = 7 * 24 * time.Hour

// CheckAbsence says whether a stream may still act for an OIDC user who was last
// seen at some time. Only a login tells that the issuer still vouches for a user.
func (a *Authenticator) CheckAbsence(who Principal, lastSeen time.Time) error {
	if !a.Required() {
		return nil
	}
	issuer := a.current.Load().issuer
	if issuer == nil || issuer.settings.Issuer != who.Issuer {
		return pushdown.Errorf(pushdown.PermissionDenied, "its owner's OIDC issuer, %s, is no longer trusted; create it anew as another user", who.Issuer)
	}
	if lifetime := a.StreamLifetime(); a.now().Sub(lastSeen) > lifetime {
		return pushdown.Errorf(pushdown.PermissionDenied,
			"its owner has not logged in since %s, and oidc.stream_lifetime is %s; it can go on once %s logs in again",
			lastSeen.UTC().Format(time.RFC3339), lifetime, who.Name)
	}
	return nil
}

// StreamLifetime is how long a stream acts for an OIDC user after a login.
func (a *Authenticator) StreamLifetime() time.Duration {
	return cmp.Or(a.current.Load().streamLifetime, defaultStreamLifetime)
}

// IssuedBefore reports whether one OIDC user's token is older than another of theirs.
func (p Principal) IssuedBefore(other Principal) bool {
	for _, claim := range []string{"iat", "exp"} {
		mine, known := p.seconds(claim)
		if theirs, alsoKnown := other.seconds(claim); known && alsoKnown {
			return mine < theirs
		}
	}
	return false
}

func (p Principal) seconds(claim string) (float64, bool) {
	number, _ := p.Claims[claim].(json.Number)
	seconds, err := number.Float64()
	return seconds, err == nil
}
