package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"

	"flightgate/cmd/flightgate/internal/daemon"
	"flightgate/cmd/flightgate/internal/demo"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/internal/config"
)

type demoCommand struct {
	serverFlags `embed:""`
}

func (d *demoCommand) Run(ctx context.Context, c terminal.Console) error {
	ctx, stop := terminal.UntilSignal(ctx)
	defer stop()
	dir, err := os.MkdirTemp("", "flightgate-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	lake := filepath.Join(dir, "lake")
	rows, err := demo.WriteSales(filepath.Join(lake, "sales"))
	if err != nil {
		return fmt.Errorf("cannot write the sample data: %w", err)
	}
	file := config.File{Server: d.over(config.Server{State: filepath.Join(dir, "state")})}
	file.Sources = []config.Source{{Name: "lake", Kind: config.Files, Location: lake}}
	log := c.Logger(zerolog.ErrorLevel)
	sources, err := daemon.OpenSources(file.Sources, openSource, log)
	if err != nil {
		return err
	}
	return daemon.Serve(ctx, daemon.Options{File: file, Sources: sources, Version: version, Log: log}, func(at daemon.Addresses) error {
		c.Printf("Made the table sales: %s of Parquet, by year and region, in %s\n\n", output.Count(rows, "row"), lake)
		daemon.PrintAddresses(c, at)
		return demo.Show(ctx, c, at.Flight.String())
	})
}
