package daemon

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
)

// HealthPath is the one path that needs no credentials.
const HealthPath = "/healthz"

// certificates gives each new connection the TLS settings last loaded.
type certificates struct {
	current atomic.Pointer[tls.Config]
}

func newCertificates(settings *tls.Config) *certificates {
	c := &certificates{}
	c.replace(settings)
	return c
}

func (c *certificates) replace(settings *tls.Config) {
	settings = settings.Clone()
	settings.SessionTicketsDisabled = true // a resumed session would skip the new settings
	c.current.Store(settings)
}

func (c *certificates) forFlight() *tls.Config {
	return c.following(func(settings *tls.Config) { settings.NextProtos = []string{"h2"} })
}

// secureHTTP lets in clients without a certificate, since health probes have
// none. The handler from guard keeps them from everything else.
func (c *certificates) secureHTTP(listener net.Listener) net.Listener {
	return tls.NewListener(listener, c.following(func(settings *tls.Config) {
		settings.NextProtos = []string{"http/1.1"}
		if requiresCertificate(settings) {
			settings.ClientAuth = tls.VerifyClientCertIfGiven
		}
	}))
}

func (c *certificates) following(adapt func(*tls.Config)) *tls.Config {
	outer := c.current.Load().Clone()
	outer.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		settings := c.current.Load().Clone()
		adapt(settings)
		return settings, nil
	}
	return outer
}

func (c *certificates) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requiresCertificate(c.current.Load()) && len(r.TLS.VerifiedChains) == 0 && r.URL.Path != HealthPath {
			http.Error(w, "this server requires a client certificate", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func requiresCertificate(settings *tls.Config) bool {
	return settings != nil && settings.ClientAuth == tls.RequireAndVerifyClientCert
}
