package main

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

	"flightgate/internal/auth"
	"flightgate/internal/config"
	"flightgate/internal/limits"
	"flightgate/pushdown"
)

const (
	httpHeaderTimeout = 10 * time.Second
	httpIdleTimeout   = 2 * time.Minute
)

// daemon is an instance that listens. One goroutine starts, reloads and drains it.
type daemon struct {
	*instance
	// file holds the settings in force.
	file          config.File
	authenticator *auth.Authenticator
	certificates  *certificates // nil without TLS
	web           *http.Server
	// largestMessage is what the transport was set up to take.
	largestMessage int64
	// retiring counts the replaced sources that are still open, at most until drained.
	retiring sync.WaitGroup
	drained  chan struct{}
}

// addresses are where a gateway really listens.
type addresses struct {
	flight, http net.Addr
	encrypted    bool
}

// serveUntilDone calls ready once the gateway accepts clients, and drains it
// when ctx ends. With nil for reloads, the settings never change.
func serveUntilDone(ctx context.Context, file config.File, log zerolog.Logger, reloads *reloads,
	ready func(*instance, addresses) error,
) error {
	if err := checkAddresses(file); err != nil {
		return err
	}
	flightListener, err := listen("--listen", file.Server.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = flightListener.Close() }()
	httpListener, err := listen("--http", file.Server.HTTP)
	if err != nil {
		return err
	}
	defer func() { _ = httpListener.Close() }()

	d, err := newDaemon(file, log)
	if err != nil {
		return err
	}
	defer d.drain()
	d.warnOfRisks()
	stopped := make(chan error, 2)
	go func() { stopped <- d.server.Serve(flightListener) }()
	go func() { stopped <- d.serveHTTP(httpListener) }()

	at := addresses{flightListener.Addr(), httpListener.Addr(), d.certificates != nil}
	if err := ready(d.instance, at); err != nil && ctx.Err() == nil {
		return err
	}
	var asked <-chan os.Signal
	if reloads != nil {
		asked = reloads.asked
	}
	for {
		select {
		case <-asked:
			d.reload(reloads)
		case err := <-stopped:
			return fmt.Errorf("the gateway stopped listening: %w", err)
		case <-ctx.Done():
			log.Info().Stringer("timeout", d.file.Server.DrainTimeout).Msg("finishing running queries; signal again to stop at once")
			return nil
		}
	}
}

func newDaemon(file config.File, logger zerolog.Logger) (_ *daemon, err error) {
	// There is an authenticator even without users, since a reload may add some.
	d := &daemon{file: file, authenticator: auth.NewAuthenticator(file.Login.Auth), drained: make(chan struct{})}
	d.largestMessage = 2 * max(file.Limits.MessageSize, limits.Limits{}.WithDefaults().MessageSize)
	options := gatewayOptions(file)
	options.Log, options.Authenticator = logger, d.authenticator
	if file.Login.TLS != nil {
		d.certificates = newCertificates(file.Login.TLS)
		options.TLS = d.certificates.forFlight()
	}
	if d.instance, err = newInstanceUnder(file.Policy(), file.Sources, options); err != nil {
		return nil, err
	}
	d.web = &http.Server{
		Handler: d.server.Handler(), ErrorLog: log.New(httpErrors{logger}, "", 0),
		ReadHeaderTimeout: httpHeaderTimeout, IdleTimeout: httpIdleTimeout,
	}
	if d.certificates != nil {
		d.web.Handler = d.certificates.guard(d.web.Handler)
	}
	return d, nil
}

func (d *daemon) serveHTTP(listener net.Listener) error {
	if d.certificates != nil {
		listener = d.certificates.secureHTTP(listener)
	}
	return d.web.Serve(listener)
}

func (d *daemon) warnOfRisks() {
	for _, risk := range risks(d.file) {
		d.log.Warn().Msg(risk)
	}
}

// drain lets running queries finish until the deadline, and ends the rest with
// errors. HTTP stops after Flight, so that /healthz answers meanwhile.
func (d *daemon) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), d.file.Server.DrainTimeout)
	defer cancel()
	err := d.server.Shutdown(ctx)
	if d.web.Shutdown(ctx) != nil {
		err = errors.Join(err, d.web.Close())
	}
	close(d.drained)
	d.retiring.Wait()
	d.closeAfter(err)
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
