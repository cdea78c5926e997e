package terminal

import (
	"context"
	"errors"
	"os"

	"golang.org/x/term"
)

// ErrInterrupted says that the user or a signal ended a command.
var ErrInterrupted = errors.New("interrupted")

// AwaitLine gives up when ctx ends, which a read of standard input cannot.
func AwaitLine(ctx context.Context, read func() (string, error)) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return "", ErrInterrupted
	}
}

// ReadPassword asks for a line that the terminal does not echo.
func (c Console) ReadPassword(ctx context.Context, terminal *os.File, prompt string) (string, error) {
	descriptor := int(terminal.Fd())
	echoing, err := term.GetState(descriptor)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(descriptor, echoing) }() // for Ctrl-C, which leaves the read unfinished
	ctx, stop := UntilSignal(ctx)
	defer stop()
	c.Notef("%s", prompt)
	defer c.Notef("\n")
	return AwaitLine(ctx, func() (string, error) {
		typed, err := term.ReadPassword(descriptor)
		return string(typed), err
	})
}
