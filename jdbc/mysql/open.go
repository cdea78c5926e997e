package mysql

import (
	"cmp"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/internal/trust"
	"flightgate/jdbc"
	"flightgate/jdbc/internal/source"
	"flightgate/pushdown"
)

// Open returns a source for mysql://user:password@host:port/database. It does
// not connect. The URL may set the parameters socket, ssl-mode, ssl-ca and
// tinyint1, and MYSQL_PWD supplies a password that nothing else does.
func Open(address string, options jdbc.Options) (pushdown.Source, error) {
	config, parameters, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	config.Passwd = cmp.Or(options.Password, config.Passwd, os.Getenv("MYSQL_PWD"))
	connector, err := gomysql.NewConnector(config)
	if err != nil {
		return nil, badURL("%v", err)
	}
	return source.New(&server{
		connector:       connector,
		database:        config.DBName,
		tinyintsAreBool: parameters.Get("tinyint1") != "integer",
	}, options)
}

// Place names the server and default database that a URL leads to.
func Place(address string) (string, error) {
	config, _, err := parseURL(address)
	if err != nil {
		return "", err
	}
	return "mysql://" + config.Addr + "/" + config.DBName, nil
}

// server is the dialect for one URL.
type server struct {
	syntax
	connector       driver.Connector
	database        string
	tinyintsAreBool bool
}

func (s *server) DefaultSchema() string { return cmp.Or(s.database, "main") }

func badURL(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, "MySQL URL: "+format, args...)
}

// choices lists each parameter's values, or nil if any will do.
var choices = map[string][]string{
	"socket":   nil,
	"ssl-ca":   nil,
	"ssl-mode": {"disabled", "preferred", "required", "verify_identity"},
	"tinyint1": {"boolean", "integer"},
}

// parseURL quotes no part of the URL in its errors, as any may be a password.
func parseURL(address string) (*gomysql.Config, url.Values, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "mysql" || u.Opaque != "" || u.Fragment != "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, nil, badURL("write it as mysql://user:password@host:port/database, with special characters percent-encoded")
	}
	parameters, err := parseParameters(u.RawQuery)
	if err != nil {
		return nil, nil, err
	}
	config := gomysql.NewConfig()
	config.Logger, config.ClientFoundRows = &gomysql.NopLogger{}, true // an UPDATE counts the rows that it matches
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	if socket := parameters.Get("socket"); socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	mode := parameters.Get("ssl-mode")
	// By MySQL's default, anyone in between could pose as the server and be sent the password.
	if mode == "" && config.Net == "tcp" && !trust.IsLoopback(cmp.Or(u.Hostname(), "localhost")) {
		mode = "verify_identity"
	}
	return config, parameters, configureTLS(config, mode, parameters.Get("ssl-ca"))
}

func parseParameters(query string) (url.Values, error) {
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return nil, badURL("write parameters as name=value, separated by &")
	}
	for name := range parameters {
		values, known := choices[name]
		if !known {
			return nil, badURL("the only parameters are %s", strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
		}
		if values == nil {
			continue
		}
		parameters.Set(name, strings.ToLower(parameters.Get(name)))
		if !slices.Contains(values, parameters.Get(name)) {
			return nil, badURL("%s must be one of %s", name, strings.Join(values, ", "))
		}
	}
	return parameters, nil
}

func configureTLS(config *gomysql.Config, mode, authorityFile string) error {
	if authorityFile == "" {
		config.TLSConfig = map[string]string{
			"": "preferred", "preferred": "preferred", "required": "skip-verify", "verify_identity": "true",
		}[mode]
		return nil
	}
	if mode != "" && mode != "verify_identity" {
		return badURL("ssl-ca needs ssl-mode=verify_identity")
	}
	roots, err := trust.Roots("ssl-ca", authorityFile)
	config.TLS = &tls.Config{RootCAs: roots}
	return err
}

// withTLSAdvice adds the ways out to an error whose cause is a failed check.
func withTLSAdvice(reported, cause error) error {
	if !errors.As(cause, new(*tls.CertificateVerificationError)) && !errors.Is(cause, gomysql.ErrNoTLS) {
		return reported
	}
	return fmt.Errorf("%w; a server on another host must show a trusted certificate for its name: add ssl-ca=FILE to the URL "+
		"to trust its authority, ssl-mode=required to encrypt without the check, or ssl-mode=disabled for no TLS", reported)
}
