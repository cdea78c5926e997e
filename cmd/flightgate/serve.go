package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rs/zerolog"

	"flightgate/cmd/flightgate/internal/daemon"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/project"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/internal/config"
)

type serveCommand struct {
	serveFlags `embed:""`
}

func (s *serveCommand) Run(ctx context.Context, c terminal.Console) error {
	var hangups <-chan os.Signal
	var stop context.CancelFunc
	if s.Config == "" {
		ctx, stop = terminal.UntilSignal(ctx)
	} else {
		ctx, hangups, stop = terminal.UntilSignalReloading(ctx)
	}
	defer stop()
	file, err := s.read(c, "")
	if err != nil {
		return err
	}
	log := terminal.Console{Err: c.Err, LogLevel: file.Server.LogLevel}.Logger(zerolog.InfoLevel)
	// The sources come first: a start that is bound to fail, as in the wrong folder, must claim no state folder.
	sources, err := daemon.OpenSources(file.Sources, openSource, log)
	if err != nil {
		return err
	}
	var claimed string
	if file.Server.State == "" {
		if claimed, err = project.Claim(ctx, file, sources.Mounts, log); err != nil {
			return errors.Join(err, sources.Close())
		}
		file.Server.State = claimed
	}
	reread := func() (config.File, error) {
		// A pipe would block, or seem to be a file without users.
		if info, err := os.Stat(s.Config); err == nil && !info.Mode().IsRegular() {
			return config.File{}, fmt.Errorf("%s is not a regular file, so it cannot be read again", s.Config)
		}
		return s.read(c, claimed)
	}
	options := daemon.Options{File: file, Sources: sources, Version: version, Log: log, Reload: hangups, Reread: reread}
	return daemon.Serve(ctx, options, func(at daemon.Addresses) error {
		sources.PrintTables(ctx, c)
		if claimed != "" {
			c.Printf("State       %s\n", output.Escape(claimed))
		}
		daemon.PrintAddresses(c, at)
		return nil
	})
}

// read puts claimed, the default state folder once it is in use, where the settings name none.
func (s *serveCommand) read(c terminal.Console, claimed string) (config.File, error) {
	file, err := s.settings(c)
	if err == nil && file.Server.State == "" {
		_, err = project.Root(file.Sources)
		file.Server.State = claimed
	}
	return file, err
}
