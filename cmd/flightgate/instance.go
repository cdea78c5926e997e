package main

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/gateway"
	"flightgate/internal/auth"
	"flightgate/internal/config"
)

// instance is a gateway and the sources it serves.
type instance struct {
	mounted
	server  *gateway.Server
	catalog *catalog.Catalog
	log     zerolog.Logger
}

// newInstance lets everyone do everything.
func newInstance(sources []config.Source, options gateway.Options) (*instance, error) {
	return newInstanceUnder(nil, sources, options)
}

func newInstanceUnder(policy *auth.Policy, sources []config.Source, options gateway.Options) (*instance, error) {
	opened, err := openSources(sources, mounted{}, options.Log)
	if err != nil {
		return nil, err
	}
	in := &instance{mounted: opened, log: options.Log}
	if in.catalog, err = newCatalog(policy, in.mounts); err == nil {
		options.Version, options.Catalog = version, in.catalog
		in.server, err = gateway.New(options)
	}
	if err != nil {
		return nil, errors.Join(err, closeSources(in.mounts))
	}
	return in, nil
}

func newCatalog(policy *auth.Policy, mounts []catalog.Mount) (*catalog.Catalog, error) {
	if err := catalog.CheckPolicy(context.Background(), policy, mounts...); err != nil {
		return nil, err
	}
	made, err := catalog.New()
	if err != nil {
		return nil, err
	}
	return made, made.Replace(policy, mounts...)
}

// close lets running queries finish, for a time, and then ends them with errors.
func (in *instance) close() {
	ctx, cancel := context.WithTimeout(context.Background(), defaultDrainTimeout)
	defer cancel()
	in.closeAfter(in.server.Shutdown(ctx))
}

// closeAfter closes the sources, given how the server's shutdown went.
func (in *instance) closeAfter(shutdown error) {
	if err := errors.Join(shutdown, closeSources(in.mounts)); err != nil {
		in.log.Warn().Err(err).Msg("the gateway did not stop cleanly")
	}
}
