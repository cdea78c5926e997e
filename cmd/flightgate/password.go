package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"flightgate/internal/auth"
)

const maxPasswordInput = 4 << 10

// hashPasswordCommand takes no argument, which other users could see.
type hashPasswordCommand struct{}

func (hashPasswordCommand) Run(ctx context.Context, c console) error {
	password, err := c.newPassword(ctx)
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
	_, err = io.WriteString(c.out, hash+"\n")
	return err
}

func (c console) newPassword(ctx context.Context) (string, error) {
	if terminal, ok := c.in.(*os.File); ok && isTerminal(terminal) {
		return c.askTwice(ctx, int(terminal.Fd()))
	}
	input, err := io.ReadAll(io.LimitReader(c.in, maxPasswordInput+1))
	password := strings.TrimRight(string(input), "\r\n")
	if len(input) > maxPasswordInput || strings.ContainsAny(password, "\r\n") {
		return "", errors.New("standard input must hold one line of at most 4 KiB: the password")
	}
	return password, err
}

func (c console) askTwice(ctx context.Context, terminal int) (string, error) {
	echoing, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(terminal, echoing) }() // which an interrupted read does not
	ctx, stop := untilSignal(ctx)
	defer stop()
	var typed [2][]byte
	for i, prompt := range []string{"Password: ", "Again: "} {
		c.notef("%s", prompt)
		done := make(chan error, 1)
		go func() {
			var err error
			typed[i], err = term.ReadPassword(terminal)
			done <- err
		}()
		select {
		case err = <-done:
		case <-ctx.Done():
			err = errInterrupted
		}
		if c.notef("\n"); err != nil {
			return "", err
		}
	}
	if string(typed[0]) != string(typed[1]) {
		return "", errors.New("the two passwords differ")
	}
	return string(typed[0]), nil
}
