package main

import (
	"context"

	"github.com/rs/zerolog"

	"flightgate/internal/config"
)

type serveCommand struct {
	serveFlags `embed:""`
}

func (s *serveCommand) Run(ctx context.Context, c console) error {
	read := func() (config.File, error) {
		file, err := s.settings(c)
		if err == nil && file.Server.State == "" {
			file.Server.State, err = defaultStateDir(file.Sources)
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
	logging := console{err: c.err, logLevel: file.Server.LogLevel}
	return serveUntilDone(ctx, file, logging.logger(zerolog.InfoLevel), again, func(in *instance, at addresses) error {
		c.printSources(ctx, in)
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
