package postgres

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/jackc/pgservicefile"

	"flightgate/internal/trust"
)

// namesSSLMode reports whether the URL, its service or the environment chooses
// an sslmode. pgx does not tell its default from a choice of the same.
func namesSSLMode(address string) bool {
	_, query, _ := strings.Cut(address, "?")
	parameters, _ := url.ParseQuery(strings.ReplaceAll(query, "+", "%2B")) // pgx has checked them
	if parameters.Has("sslmode") {
		return parameters.Get("sslmode") != ""
	}
	if name := cmp.Or(parameters.Get("service"), os.Getenv("PGSERVICE")); name != "" {
		home, _ := os.UserHomeDir()
		path := cmp.Or(parameters.Get("servicefile"), os.Getenv("PGSERVICEFILE"), filepath.Join(home, ".pg_service.conf"))
		if file, err := pgservicefile.ReadServicefile(path); err == nil {
			if service, err := file.GetService(name); err == nil && service.Settings["sslmode"] != "" {
				return true
			}
		}
	}
	return os.Getenv("PGSSLMODE") != ""
}

// verifyRemoteHosts gives each host on another machine sslmode=verify-full. By
// libpq's default, anyone in between could pose as it and be sent the password.
func verifyRemoteHosts(config *pgconn.Config) {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	var kept []*pgconn.FallbackConfig
	for _, attempt := range slices.Insert(config.Fallbacks, 0, first) {
		if network, _ := pgconn.NetworkAddress(attempt.Host, attempt.Port); network != "unix" && !trust.IsLoopback(attempt.Host) {
			if attempt.TLSConfig == nil {
				continue
			}
			attempt.TLSConfig.InsecureSkipVerify, attempt.TLSConfig.ServerName = false, attempt.Host
		}
		kept = append(kept, attempt)
	}
	config.Fallbacks = kept[1:] // the default tries TLS first, so the first stays
}

// withTLSAdvice adds the ways out to an error whose cause is a failed check.
func withTLSAdvice(reported, cause error) error {
	if !errors.As(cause, new(*tls.CertificateVerificationError)) && !strings.Contains(cause.Error(), "server refused TLS") {
		return reported
	}
	return fmt.Errorf("%w; a server on another host must show a trusted certificate for its name: add sslrootcert=FILE to the URL "+
		"to trust its authority, sslmode=require to encrypt without the check, or sslmode=disable for no TLS", reported)
}
