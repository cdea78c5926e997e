package auth

// Principal is whoever makes a call. The zero value is anonymous.
type Principal struct {
	Name string `json:"Name"`
	// Issuer is set for a user whom an OIDC token names. Roles and Claims are then
	// the token's; any other user's are looked up in the [Policy] at each use.
	Issuer string         `json:"issuer,omitempty"`
	Roles  []string       `json:"roles,omitempty"`
	Claims map[string]any `json:"claims,omitempty"`
}

// ID is the same for all of one user's calls, and differs between users of one
// name who are known in different ways.
func (p Principal) ID() string {
	if p.Issuer == "" {
		return p.Name
	}
	return p.Name + "\x00" + p.Issuer
}
