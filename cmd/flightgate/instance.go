package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/gateway"
	"flightgate/internal/config"
)

const (
	drainTimeout      = 30 * time.Second
	httpHeaderTimeout = 10 * time.Second
)

// instance is a gateway and the sources it serves.
type instance struct {
	server *gateway.Server
	mounts []catalog.Mount
	log    zerolog.Logger
}

func newInstance(sources []config.Source, options gateway.Options) (*instance, error) {
	mounts, err := openSources(sources, options.Log)
	if err != nil {
		return nil, err
	}
	in := &instance{mounts: mounts, log: options.Log}
	options.Version = version
	if options.Catalog, err = catalog.New(mounts...); err == nil {
		in.server, err = gateway.New(options)
	}
	if err != nil {
		return nil, errors.Join(err, closeSources(mounts))
	}
	return in, nil
}

// close lets running queries finish, for a time, and then ends them with errors.
func (in *instance) close() {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if err := errors.Join(in.server.Shutdown(ctx), closeSources(in.mounts)); err != nil {
		in.log.Warn().Err(err).Msg("the gateway did not stop cleanly")
	}
}

// addresses are where a gateway really listens.
type addresses struct {
	flight, http net.Addr
}

// serveUntilDone calls ready once the gateway accepts clients, and drains it
// when ctx ends.
func serveUntilDone(ctx context.Context, flags serverFlags, sources []config.Source, options gateway.Options,
	ready func(*instance, addresses) error,
) error {
	if err := flags.check(); err != nil {
		return err
	}
	flightListener, err := listen("--listen", flags.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = flightListener.Close() }()
	httpListener, err := listen("--http", flags.HTTP)
	if err != nil {
		return err
	}
	defer func() { _ = httpListener.Close() }()

	in, err := newInstance(sources, options)
	if err != nil {
		return err
	}
	web := &http.Server{Handler: in.server.Handler(), ReadHeaderTimeout: httpHeaderTimeout}
	defer func() { _ = web.Close() }() // last, so that /healthz answers during the drain
	defer in.close()
	stopped := make(chan error, 2)
	go func() { stopped <- in.server.Serve(flightListener) }()
	go func() { stopped <- web.Serve(httpListener) }()

	if err := ready(in, addresses{flightListener.Addr(), httpListener.Addr()}); err != nil && ctx.Err() == nil {
		return err
	}
	select {
	case err := <-stopped:
		return fmt.Errorf("the gateway stopped listening: %w", err)
	case <-ctx.Done():
		in.log.Info().Stringer("timeout", drainTimeout).Msg("finishing running queries; signal again to stop at once")
		return nil
	}
}
