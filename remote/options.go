package remote

import (
	"crypto/tls"
	"net"
	"net/url"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/inference"
	"flightgate/internal/trust"
	"flightgate/pushdown"
)

// Options configures a source. All are optional.
type Options struct {
	// Name is what errors call the source.
	Name string
	// Token is sent as a bearer token. User and Password are exchanged for one.
	Token, User, Password string
	// CA is a PEM file of authorities to trust in place of the system's.
	CA string
	// Dialect is "flightgate", "datafusion" or "generic". If it is empty, the
	// name that the upstream gives itself decides.
	Dialect string
	// AllowLocations are the URLs of other servers that the upstream's endpoints
	// may name. They are sent the credentials too.
	AllowLocations []string
	// Tables is keyed by table, in any schema, or by schema.table.
	Tables map[string]TableOptions
	// Findings keeps what queries learn beyond the tables' samples: in memory if nil.
	Findings *inference.Findings
}

// TableOptions are those of one table.
type TableOptions struct {
	// Types declares some columns' types, as in "price DOUBLE, id VARCHAR".
	Types string
}

// declaredTypes returns the tables' types under their folded keys.
func (o Options) declaredTypes() (map[string][]arrow.Field, error) {
	all := map[string][]arrow.Field{}
	for key, table := range o.Tables {
		if table.Types == "" {
			continue
		}
		fields, err := pushdown.ParseColumns(table.Types)
		if err != nil {
			return nil, invalid("table %s, option types: %w", key, err)
		} else if all[pushdown.FoldName(key)] != nil {
			return nil, invalid("the table %s has options twice", key)
		}
		all[pushdown.FoldName(key)] = fields
	}
	return all, nil
}

// address is a server's URL in its one spelling.
type address struct {
	hostPort string
	secure   bool
}

func (a address) String() string {
	if a.secure {
		return "grpc+tls://" + a.hostPort
	}
	return "grpc://" + a.hostPort
}

// parseURL never repeats the text, which may hold a password.
func parseURL(text string) (at address, catalog string, err error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "grpc" && u.Scheme != "grpc+tcp" && u.Scheme != "grpc+tls" ||
		u.Hostname() == "" || u.Port() == "" || u.User != nil || u.RawQuery != "" {
		return at, "", invalid("the URL must be grpc://HOST:PORT or grpc+tls://HOST:PORT, with an optional /CATALOG")
	}
	at = address{net.JoinHostPort(strings.ToLower(u.Hostname()), u.Port()), u.Scheme == "grpc+tls"}
	return at, strings.Trim(u.Path, "/"), nil
}

// checkTransport keeps credentials from going to another machine in the clear,
// unless the URL's scheme asks for plain TCP by name.
func (o Options) checkTransport(url string, at address) error {
	host, _, _ := net.SplitHostPort(at.hostPort)
	if o.Token == "" && o.User == "" || !strings.HasPrefix(strings.ToLower(url), "grpc:") || trust.IsLoopback(host) {
		return nil
	}
	return invalid("%s would get the credentials in the clear; write grpc+tls://%s, or grpc+tcp://%s if the network is trusted", at, at.hostPort, at.hostPort)
}

func (o Options) check(home address) error {
	_, known := dialects[o.Dialect]
	switch {
	case o.Dialect != "" && !known:
		return invalid("the dialect cannot be %.40q; it is flightgate, datafusion or generic", o.Dialect)
	case o.Token != "" && o.User != "":
		return invalid("give a token or a user, not both")
	case o.Password != "" && o.User == "":
		return invalid("a password needs a user")
	case strings.ContainsFunc(o.Token, func(r rune) bool { return r < ' ' || r > '~' }):
		return invalid("a token may hold only printable ASCII characters")
	case o.CA != "" && !home.secure:
		return invalid("ca needs a grpc+tls:// URL")
	}
	return nil
}

func (o Options) tlsConfig() (*tls.Config, error) {
	roots, err := trust.Roots("ca", o.CA)
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}, err
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}
