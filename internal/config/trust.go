package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"

	"flightgate/internal/auth"
	"flightgate/internal/trust"
)

// readTLS reads the section "tls", and the files that it names.
func readTLS(section entry, dir string) (*tls.Config, error) {
	keys, err := mappingOf(section.value, "tls")
	if err != nil {
		return nil, err
	}
	config, required := &tls.Config{MinVersion: tls.VersionTLS12}, true
	var cert, key string
	if err := keys.apply(options{
		"cert": fileContent(&cert, dir), "key": fileContent(&key, dir),
		"client_ca": authorities(&config.ClientCAs, dir), "require_client_cert": flag(&required),
	}); err != nil {
		return nil, err
	}
	if cert == "" || key == "" {
		return nil, errorAt(section.key, errors.New("tls needs cert and key, each the path of a PEM file"))
	}
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		return nil, errorAt(section.key, fmt.Errorf("cert and key are not a usable pair: %w", err))
	}
	config.Certificates = []tls.Certificate{pair}
	switch demand, stated := keys.find("require_client_cert"); {
	case config.ClientCAs != nil && required:
		config.ClientAuth = tls.RequireAndVerifyClientCert
	case config.ClientCAs != nil:
		config.ClientAuth = tls.VerifyClientCertIfGiven
	case stated && required:
		return nil, errorAt(demand.key, errors.New("require_client_cert needs client_ca"))
	}
	return config, nil
}

// readOIDC reads the section "oidc".
func readOIDC(section entry, dir string, roles map[string][]auth.Grant) (*auth.OIDC, error) {
	keys, err := mappingOf(section.value, "oidc")
	if err != nil {
		return nil, err
	}
	var settings auth.OIDC
	if err := keys.apply(options{
		"issuer": issuerURL(&settings.Issuer), "audience": filled(&settings.Audience), "ca": authorities(&settings.Roots, dir),
		"user_claim": filled(&settings.UserClaim), "roles_claim": filled(&settings.RolesClaim), "stream_lifetime": timeSpan(&settings.StreamLifetime),
	}, "default_roles"); err != nil {
		return nil, err
	}
	if settings.Issuer == "" || settings.Audience == "" {
		return nil, errorAt(section.key, errors.New("oidc needs issuer and audience"))
	}
	settings.DefaultRoles, err = readRoleNames(keys, "default_roles", roles)
	return &settings, err
}

// issuerURL insists on HTTPS, since whoever can change the keys on their way can log in as anyone.
func issuerURL(into *string) func(string) error {
	return func(text string) error {
		u, err := url.Parse(text)
		if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" {
			return errors.New("must be a URL such as https://login.example.com, exactly as in the tokens' iss claim")
		}
		if u.Scheme != "https" && (u.Scheme != "http" || !trust.IsLoopback(u.Hostname())) {
			return errors.New("must start with https://, unless it is on this machine")
		}
		*into = text
		return nil
	}
}

func fileContent(into *string, dir string) func(string) error {
	return func(path string) (err error) {
		*into, err = readSecret(resolve(path, dir))
		return err
	}
}

func authorities(into **x509.CertPool, dir string) func(string) error {
	return func(path string) error {
		content, err := readSecret(resolve(path, dir))
		if *into = x509.NewCertPool(); err == nil && !(*into).AppendCertsFromPEM([]byte(content)) {
			return errors.New("names a file that holds no PEM certificate")
		}
		return err
	}
}
