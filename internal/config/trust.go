package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"

	"flightgate/internal/auth"
	"flightgate/internal/trust"
)

// tls reads the section "tls", and the files that it names.
func (r *reader) tls(section entry) *tls.Config {
	keys, config, required := r.keys(section, "tls"), &tls.Config{MinVersion: tls.VersionTLS12}, true
	var cert, key string
	r.apply(keys, options{
		"cert": fileContent(&cert, r.dir), "key": fileContent(&key, r.dir),
		"client_ca": authorities(&config.ClientCAs, r.dir), "require_client_cert": flag(&required),
	})
	if cert == "" || key == "" {
		r.fail(section.key, "tls needs cert and key, each the path of a PEM file")
	}
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		r.fail(section.key, "cert and key are not a usable pair: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	switch demand := keys.find("require_client_cert"); {
	case config.ClientCAs != nil && required:
		config.ClientAuth = tls.RequireAndVerifyClientCert
	case config.ClientCAs != nil:
		config.ClientAuth = tls.VerifyClientCertIfGiven
	case demand.exists() && required:
		r.fail(demand.key, "require_client_cert needs client_ca")
	}
	return config
}

// oidc reads the section "oidc".
func (r *reader) oidc(section entry, roles map[string][]auth.Grant) *auth.OIDC {
	keys, settings := r.keys(section, "oidc"), &auth.OIDC{}
	r.apply(keys, options{
		"issuer": issuerURL(&settings.Issuer), "audience": filled(&settings.Audience), "ca": authorities(&settings.Roots, r.dir),
		"user_claim": filled(&settings.UserClaim), "roles_claim": filled(&settings.RolesClaim), "stream_lifetime": timeSpan(&settings.StreamLifetime),
	}, "default_roles")
	if settings.Issuer == "" || settings.Audience == "" {
		r.fail(section.key, "oidc needs issuer and audience")
	}
	settings.DefaultRoles = r.roleNames(keys.find("default_roles"), roles)
	return settings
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

func authorities(into **x509.CertPool, dir string) func(string) error {
	return func(path string) error {
		content, err := readSecret(resolve(path, dir))
		if *into = x509.NewCertPool(); err == nil && !(*into).AppendCertsFromPEM([]byte(content)) {
			return errors.New("names a file that holds no PEM certificate")
		}
		return err
	}
}
