package daemon

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/gateway"
	"flightgate/internal/auth"
	"flightgate/internal/config"
	"flightgate/internal/limits"
	"flightgate/pushdown"
)

const (
	httpHeaderTimeout = 10 * time.Second
	httpIdleTimeout   = 2 * time.Minute
)

// Options say what to serve.
type Options struct {
	File config.File
	// Sources are those of File. Serve closes them.
	Sources Sources
	Version string
	Log     zerolog.Logger
	// Each signal on Reload has the settings read again by Reread. It may be nil.
	Reload <-chan os.Signal
	Reread func() (config.File, error)
}

// daemon is a gateway that listens, with the options in force. One goroutine
// starts, reloads and drains it.
type daemon struct {
	Options
	server        *gateway.Server
	catalog       *catalog.Catalog
	authenticator *auth.Authenticator
	certificates  *certificates // nil without TLS
	web           *http.Server
	// largestMessage is what the transport was set up to take.
	largestMessage int64
	// retiring counts the replaced sources that are still open, at most until drained.
	retiring sync.WaitGroup
	drained  chan struct{}
}

// Addresses are where a gateway really listens.
type Addresses struct {
	Flight, HTTP net.Addr
	encrypted    bool
}

// Serve calls ready once the gateway accepts clients, and drains it when ctx ends.
func Serve(ctx context.Context, options Options, ready func(Addresses) error) error {
	d := &daemon{Options: options, drained: make(chan struct{})}
	defer func() { d.warnIfUnclean(d.Sources.Close()) }()
	if err := CheckAddresses(d.File); err != nil {
		return err
	}
	flightListener, err := listen("--listen", d.File.Server.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = flightListener.Close() }()
	httpListener, err := listen("--http", d.File.Server.HTTP)
	if err != nil {
		return err
	}
	defer func() { _ = httpListener.Close() }()

	if err := d.build(); err != nil {
		return err
	}
	defer d.drain()
	d.warnOfRisks()
	stopped := make(chan error, 2)
	go func() { stopped <- d.server.Serve(flightListener) }()
	go func() { stopped <- d.serveHTTP(httpListener) }()
	if err := ready(Addresses{flightListener.Addr(), httpListener.Addr(), d.certificates != nil}); err != nil && ctx.Err() == nil {
		return err
	}
	for {
		select {
		case <-d.Reload:
			d.reload()
		case err := <-stopped:
			return fmt.Errorf("the gateway stopped listening: %w", err)
		case <-ctx.Done():
			d.Log.Info().Stringer("timeout", d.File.Server.DrainTimeout).Msg("finishing running queries; signal again to stop at once")
			return nil
		}
	}
}

// GatewayOptions holds what a gateway takes from the settings as they are.
func GatewayOptions(file config.File) gateway.Options {
	s := file.Server
	return gateway.Options{
		StateDir: s.State, DefaultEndpoints: s.Endpoints, Locations: s.Advertise, TicketLifetime: s.TicketLifetime,
		HTTPHosts: s.HTTPHosts, Limits: file.Limits,
	}
}

func (d *daemon) build() (err error) {
	d.Sources.keepFindingsIn(d.File.Server.State)
	policy := d.File.Policy()
	if err := catalog.CheckPolicy(context.Background(), policy, d.Sources.Mounts...); err != nil {
		return err
	}
	d.catalog, _ = catalog.New() // only a source's name can fail it
	if err := d.catalog.Replace(policy, d.Sources.Mounts...); err != nil {
		return err
	}
	// There is an authenticator even without users, since a reload may add some.
	d.authenticator = auth.NewAuthenticator(d.File.Login.Auth)
	d.largestMessage = 2 * max(d.File.Limits.MessageSize, limits.Limits{}.WithDefaults().MessageSize)
	options := GatewayOptions(d.File)
	options.Catalog, options.Version, options.Log, options.Authenticator = d.catalog, d.Version, d.Log, d.authenticator
	if d.File.Login.TLS != nil {
		d.certificates = newCertificates(d.File.Login.TLS)
		options.TLS = d.certificates.forFlight()
	}
	if d.server, err = gateway.New(options); err != nil {
		return err
	}
	d.web = &http.Server{
		Handler: d.server.Handler(), ErrorLog: log.New(httpErrors{d.Log}, "", 0),
		ReadHeaderTimeout: httpHeaderTimeout, IdleTimeout: httpIdleTimeout,
	}
	if d.certificates != nil {
		d.web.Handler = d.certificates.guard(d.web.Handler)
	}
	return nil
}

func (d *daemon) serveHTTP(listener net.Listener) error {
	if d.certificates != nil {
		listener = d.certificates.secureHTTP(listener)
	}
	return d.web.Serve(listener)
}

func (d *daemon) warnOfRisks() {
	for _, risk := range Risks(d.File) {
		d.Log.Warn().Msg(risk)
	}
}

// drain lets running queries finish until the deadline, and ends the rest with
// errors. HTTP stops after Flight, so that /healthz answers meanwhile.
func (d *daemon) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), d.File.Server.DrainTimeout)
	defer cancel()
	err := d.server.Shutdown(ctx)
	if d.web.Shutdown(ctx) != nil {
		err = errors.Join(err, d.web.Close())
	}
	close(d.drained)
	d.retiring.Wait()
	d.warnIfUnclean(err)
}

func (d *daemon) warnIfUnclean(err error) {
	if err != nil {
		d.Log.Warn().Err(err).Msg("the gateway did not stop cleanly")
	}
}

// httpErrors takes what net/http would print, to keep the log structured.
type httpErrors struct{ log zerolog.Logger }

func (h httpErrors) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), zerolog.WarnLevel
	if strings.HasPrefix(text, "http: TLS handshake error") { // any stranger can cause one
		level = zerolog.DebugLevel
	}
	if _, stack, _ := strings.Cut(text, "\ngoroutine "); strings.Contains(text, "panic serving") { // whose value may be a row's
		text = "http: panic in goroutine " + stack
	}
	h.log.WithLevel(level).Err(pushdown.Public(text)).Msg("the HTTP server reports a fault")
	return len(line), nil
}
