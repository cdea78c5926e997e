package config

import "flightgate/internal/auth"

// loginSections are the file's keys that readLogin reads.
var loginSections = []string{"users", "oidc", "tls"}

// Login is who may connect, and how.
type Login struct {
	Auth auth.Settings
}

func readLogin(top mapping, dir string, roles map[string][]auth.Grant) (Login, error) {
	return Login{}, nil
}
