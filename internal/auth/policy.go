package auth

// Policy says what each principal may do. Whatever it does not grant is denied.
type Policy struct {
	// Members are the configured users, by name.
	Members map[string]Member
	Roles   map[string][]Grant
}

// Member is what a configured user is, apart from credentials.
type Member struct {
	Roles  []string
	Claims map[string]any
}

// Privilege is what a grant allows.
type Privilege string

// Write does not include Read. Admin includes both.
const (
	Read  Privilege = "read"
	Write Privilege = "write"
	Admin Privilege = "admin"
)

// Grant gives a privilege on everything within a name.
type Grant struct {
	Privilege Privilege
	// On is a catalog, schema and table, or the first of them, or none for the
	// whole server. An empty part stands for any.
	On []string
	// Where limits the rows that are read. Mask gives columns other values.
	// Both are SQL expressions.
	Where string
	Mask  map[string]string
}

// MemberOf returns a principal's present roles and claims.
func (p *Policy) MemberOf(who Principal) Member {
	if who.Issuer != "" {
		return Member{who.Roles, who.Claims}
	}
	return p.Members[who.Name]
}
