package auth

// Settings say who may log in, and how.
type Settings struct{}

// Authenticator turns credentials into principals.
type Authenticator struct{}

// NewAuthenticator contacts no issuer.
func NewAuthenticator(Settings) *Authenticator { return &Authenticator{} }

// Replace applies other settings to every later call.
func (a *Authenticator) Replace(Settings) {}
