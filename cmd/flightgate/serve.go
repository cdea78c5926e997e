package main

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/fileformat"
	"flightgate/gateway"
)

// maxListed keeps a huge source from scrolling everything else away.
const maxListed = 200

type serveCommand struct {
	Sources     []string `arg:"" name:"source" sep:"none" help:"[NAME=]SOURCE: a folder or Parquet file, served as the catalog NAME."`
	serverFlags `embed:""`
	Endpoints   string `placeholder:"auto|N" help:"Endpoints for clients that do not ask and are not known to read them all (default 1)."`
}

func (s *serveCommand) Run(ctx context.Context, c console) error {
	ctx, stop := untilSignal(ctx)
	defer stop()
	specs, err := parseSources(s.Sources)
	if err != nil {
		return err
	}
	options := gateway.Options{StateDir: s.State, Log: c.logger(zerolog.InfoLevel), DefaultEndpoints: s.Endpoints}
	if options.StateDir == "" {
		if options.StateDir, err = defaultStateDir(specs); err != nil {
			return err
		}
	}
	return serveUntilDone(ctx, s.serverFlags, specs, options, func(in *instance, at addresses) error {
		for _, mount := range in.mounts {
			if err := c.printContents(ctx, mount); err != nil {
				in.log.Warn().Err(err).Str("source", mount.Name).Msg("cannot list the tables")
			}
		}
		c.printAddresses(at)
		return nil
	})
}

func (c console) printAddresses(at addresses) {
	c.printf("Flight SQL  grpc://%s\nHTTP        http://%s\n", at.flight, at.http)
}

func (c console) printContents(ctx context.Context, mount catalog.Mount) error {
	tables, err := mount.Source.Tables(ctx)
	if err != nil {
		return err
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = fmt.Sprintf("%s.%s.%s", mount.Name, table.Schema, table.Table)
	}
	c.printList(fmt.Sprintf("Found %s in %s", output.Count(int64(len(names)), "table"), mount.Name), names)
	if files, ok := mount.Source.(*fileformat.Source); ok {
		return c.printSkipped(ctx, files)
	}
	return nil
}

func (c console) printSkipped(ctx context.Context, files *fileformat.Source) error {
	skipped, err := files.Skipped(ctx)
	if err != nil || len(skipped) == 0 {
		return err
	}
	lines := make([]string, len(skipped))
	for i, skip := range skipped {
		lines[i] = skip.Path + ": " + skip.Reason
	}
	c.printList("Skipped "+output.Count(int64(len(lines)), "path"), lines)
	return nil
}

func (c console) printList(title string, lines []string) {
	c.printf("%s\n", title)
	for _, line := range lines[:min(len(lines), maxListed)] {
		c.printf("  %s\n", output.Escape(line))
	}
	if len(lines) > maxListed {
		c.printf("  and %d more\n", len(lines)-maxListed)
	}
	c.printf("\n")
}
