package main

import (
	"context"
	"time"

	"flightgate/cmd/flightgate/internal/check"
	"flightgate/cmd/flightgate/internal/terminal"
)

type checkCommand struct {
	serveFlags `embed:""`
	Timeout    time.Duration `default:"10s" help:"How long each source, role and token issuer has to answer."`
}

func (k *checkCommand) Run(ctx context.Context, c terminal.Console) error {
	file, err := k.settings(c)
	if err != nil {
		return err
	}
	return check.Run(ctx, c, file, openSource, k.Timeout)
}
