package config

import (
	"net/url"
	"strings"
)

// Upstream is how to reach another Flight SQL server.
type Upstream struct {
	Token, User, CA, Dialect string
	AllowLocations           []string
}

func locateRemote(scheme, rest, dir string) (Source, error) {
	source := Source{Kind: Remote}
	if err := source.readURL(rest, dir); err != nil {
		return source, err
	}
	u, err := url.Parse(source.Location)
	if err != nil {
		return source, errMalformedURL
	}
	if name, _, found := strings.Cut(u.RawQuery, "="); found {
		return source, unknown("parameter", name, source.options(dir).names())
	}
	if u.User != nil {
		source.Upstream.User = u.User.Username()
	}
	u.Scheme, u.User = scheme, nil
	source.Location = strings.TrimSuffix(u.String(), "/")
	return source, nil
}

func (u *Upstream) addOptions(all options, dir string) {
	all["token"], all["user"], all["dialect"] = text(&u.Token), text(&u.User), text(&u.Dialect)
	all["token_file"] = func(path string) (err error) {
		u.Token, err = readSecret(resolve(path, dir))
		return err
	}
	all["ca"] = func(path string) error { //nolint:unparam // every option has this form
		u.CA = resolve(path, dir)
		return nil
	}
	all["allow_locations"] = func(list string) error { //nolint:unparam // every option has this form
		u.AllowLocations = strings.Fields(strings.ReplaceAll(list, ",", " "))
		return nil
	}
}
