package main

import (
	"context"

	"github.com/rs/zerolog"

	"flightgate/gateway"
)

type serveCommand struct {
	sourceFlags `embed:""`
	serverFlags `embed:""`
	Endpoints   string   `placeholder:"auto|N" help:"Endpoints for clients that do not ask and are not known to read them all (default 1)."`
	Advertise   []string `placeholder:"URL" sep:"none" help:"Address of a replica, such as grpc://host:32010, for clients to read endpoints from. Repeat it for each, this server included."`
}

func (s *serveCommand) Run(ctx context.Context, c console) error {
	ctx, stop := untilSignal(ctx)
	defer stop()
	sources, err := s.read()
	if err != nil {
		return err
	}
	options := gateway.Options{StateDir: s.State, Log: c.logger(zerolog.InfoLevel), DefaultEndpoints: s.Endpoints, Locations: s.Advertise}
	if options.StateDir == "" {
		if options.StateDir, err = defaultStateDir(sources); err != nil {
			return err
		}
	}
	return serveUntilDone(ctx, s.serverFlags, sources, options, func(in *instance, at addresses) error {
		c.printSources(ctx, in)
		c.printAddresses(at)
		return nil
	})
}

func (c console) printAddresses(at addresses) {
	c.printf("Flight SQL  grpc://%s\nHTTP        http://%s\n", at.flight, at.http)
}
