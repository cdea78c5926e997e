package check

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/daemon"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/gateway"
	"flightgate/internal/auth"
)

const expiryNotice = 14 * 24 * time.Hour

// checkServer has a gateway without sources judge the server's settings and
// limits. It opens no port and leaves the state folder alone.
func (k *checker) checkServer() {
	if err := daemon.CheckAddresses(k.file); err != nil {
		k.fail("server", err)
		return
	}
	options := daemon.GatewayOptions(k.file)
	options.StateDir, options.Log = "", k.Logger(zerolog.Disabled)
	options.Catalog, _ = catalog.New() // only a source's name can fail it
	server, err := gateway.New(options)
	if err != nil {
		k.fail("server", err)
		return
	}
	_ = server.Shutdown(context.Background()) // it never served
	for _, risk := range daemon.Risks(k.file) {
		k.warn(risk)
	}
}

// checkLogin adds to what reading the file has already checked.
func (k *checker) checkLogin(ctx context.Context) {
	if settings := k.file.Login.TLS; settings != nil {
		for _, certificate := range settings.Certificates {
			k.checkCertificate(certificate)
		}
	}
	policy := k.file.Policy()
	if policy == nil {
		return
	}
	if len(policy.Members) > 0 {
		k.pass("users", output.Count(int64(len(policy.Members)), "user"))
	}
	for _, name := range slices.Sorted(maps.Keys(policy.Members)) {
		if len(policy.Members[name].Roles) == 0 {
			k.warn(fmt.Sprintf("the user %s has no role, and so can read nothing", name))
		}
	}
	k.checkIssuer(ctx)
}

func (k *checker) checkIssuer(ctx context.Context) {
	settings := k.file.Login.Auth
	if settings.OIDC == nil {
		return
	}
	if err := k.inTime(ctx, auth.NewAuthenticator(settings).Reach); err != nil {
		k.fail("oidc", err)
		return
	}
	k.pass("oidc", "fetched the keys of "+settings.OIDC.Issuer)
}

func (k *checker) checkCertificate(certificate tls.Certificate) {
	leaf, err := x509.ParseCertificate(certificate.Certificate[0])
	if err != nil {
		k.fail("tls", err)
		return
	}
	until := leaf.NotAfter.Format(time.DateOnly)
	switch now := time.Now(); {
	case now.After(leaf.NotAfter):
		k.fail("tls", errors.New("the certificate expired on "+until))
	case now.Before(leaf.NotBefore):
		k.fail("tls", errors.New("the certificate is not valid before "+leaf.NotBefore.Format(time.RFC3339)))
	case leaf.NotAfter.Sub(now) < expiryNotice:
		k.warn("the TLS certificate expires soon, on " + until)
	default:
		k.pass("tls", "the certificate is valid until "+until)
	}
}
