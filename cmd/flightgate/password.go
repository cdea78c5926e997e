package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/internal/auth"
)

const maxPasswordInput = 4 << 10

// hashPasswordCommand takes no argument, which other users could see.
type hashPasswordCommand struct{}

func (hashPasswordCommand) Run(ctx context.Context, c terminal.Console) error {
	password, err := newPassword(ctx, c)
	if err != nil {
		return err
	}
	if password == "" {
		return errors.New("the password is empty")
	}
	hash, err := auth.HashPassword(password)
	if err != nil {
		return err
	}
	_, err = io.WriteString(c.Out, hash+"\n")
	return err
}

func newPassword(ctx context.Context, c terminal.Console) (string, error) {
	if tty, ok := c.In.(*os.File); ok && output.IsTerminal(tty) {
		password, err := c.ReadPassword(ctx, tty, "Password: ")
		if err != nil {
			return "", err
		}
		again, err := c.ReadPassword(ctx, tty, "Again: ")
		if err == nil && again != password {
			err = errors.New("the two passwords differ")
		}
		return password, err
	}
	input, err := io.ReadAll(io.LimitReader(c.In, maxPasswordInput+1))
	password := strings.TrimRight(string(input), "\r\n")
	if len(input) > maxPasswordInput || strings.ContainsAny(password, "\r\n") {
		return "", errors.New("standard input must hold one line of at most 4 KiB: the password")
	}
	return password, err
}
