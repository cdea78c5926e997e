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
	if err := source.refuseParameters(u.RawQuery, dir); err != nil {
		return source, err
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
	all["token_file"], all["ca"] = fileContent(&u.Token, dir), filePath(&u.CA, dir)
	all["allow_locations"] = func(list string) error { //nolint:unparam // every option has this form
		u.AllowLocations = strings.Fields(strings.ReplaceAll(list, ",", " "))
		return nil
	}
}
