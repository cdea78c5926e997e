package postgres

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"flightgate/jdbc"
	"flightgate/jdbc/internal/source"
	"flightgate/pushdown"
)

const defaultConnectTimeout = 10 * time.Second

// startupSettings are those that a connection pooler also accepts.
var startupSettings = map[string]string{
	"client_encoding": "UTF8", "standard_conforming_strings": "on", "timezone": "UTC", "datestyle": "ISO, MDY",
}

// Open returns the database at a libpq URL as a source. It does not connect.
// What the URL leaves out comes from the PG variables, the password file and
// the service file, as in libpq. Unless one of them gives an sslmode, a remote
// host's certificate is checked.
func Open(url string, options jdbc.Options) (pushdown.Source, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	config.Password = cmp.Or(options.Password, config.Password)
	return source.New(&database{config: config}, options)
}

// Place names the server and database that a URL leads to, with libpq's defaults
// and variables applied.
func Place(url string) (string, error) {
	config, err := parseURL(url)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("postgres://%s:%d/%s", config.Host, config.Port, cmp.Or(config.Database, config.User)), nil
}

func parseURL(url string) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(url)
	// The parser's own message may quote a password. So may a host or a database
	// into which part of one has spilt.
	if err != nil || strings.Contains(config.Host+config.Database, "@") && !strings.Contains(url, "%40") {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "the PostgreSQL URL is not valid: write "+
			"postgres://user:password@host:port/database?option=value, percent-encode the password, "+
			"and check the options, the files that they name and the PG environment variables")
	}
	if !namesSSLMode(url) {
		verifyRemoteHosts(config)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, defaultConnectTimeout)
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return startupSettings[strings.ToLower(name)] != "" })
	maps.Copy(config.RuntimeParams, startupSettings)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "flightgate")
	return config, nil
}

// database is the dialect.
type database struct {
	config *pgconn.Config
	// These are learnt before any table is described, and every replica learns
	// the same.
	encoding atomic.Pointer[string]
	zones    atomic.Pointer[map[string]bool]
}

func (*database) DefaultSchema() string { return "public" }
