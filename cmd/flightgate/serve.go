package main

import (
	"context"

	"github.com/rs/zerolog"

	"flightgate/cmd/flightgate/internal/output"
	"flightgate/internal/config"
)

type serveCommand struct {
	serveFlags `embed:""`
}

func (s *serveCommand) Run(ctx context.Context, c console) error {
	var claimed string // the default state folder, once it is in use
	read := func() (config.File, error) {
		file, err := s.settings(c)
		if err == nil && file.Server.State == "" {
			_, err = defaultStateDir(file.Sources)
			file.Server.State = claimed
		}
		return file, err
	}
	var again *reloads
	var stop context.CancelFunc
	if s.Config == "" {
		ctx, stop = untilSignal(ctx)
	} else {
		again = &reloads{path: s.Config, read: read}
		ctx, again.asked, stop = untilSignalReloading(ctx)
	}
	defer stop()
	file, err := read()
	if err != nil {
		return err
	}
	log := console{err: c.err, logLevel: file.Server.LogLevel}.logger(zerolog.InfoLevel)
	if file.Server.State == "" {
		if claimed, err = claimState(ctx, file, log); err != nil {
			return err
		}
		file.Server.State = claimed
	}
	return serveUntilDone(ctx, file, log, again, func(in *instance, at addresses) error {
		c.printSources(ctx, in)
		if claimed != "" {
			c.printf("State       %s\n", output.Escape(claimed))
		}
		c.printAddresses(at)
		return nil
	})
}

func (c console) printAddresses(at addresses) {
	flightScheme, httpScheme := "grpc", "http"
	if at.encrypted {
		flightScheme, httpScheme = "grpc+tls", "https"
	}
	c.printf("Flight SQL  %s://%s\nHTTP        %s://%s\n", flightScheme, at.flight, httpScheme, at.http)
}
