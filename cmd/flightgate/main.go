package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"flightgate/cmd/flightgate/internal/terminal"

	"github.com/alecthomas/kong"
)

// version is set when linking.
var version = "dev"

// Exit codes. Those for signals are the ones a shell would report.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
	exitBrokenPipe  = 141
)

type commandLine struct {
	Demo  demoCommand  `cmd:"" help:"Make sample data, serve it and show a first query."`
	Serve serveCommand `cmd:"" help:"Serve tables over Arrow Flight SQL."`
	Query queryCommand `cmd:"" help:"Run SQL, or open a shell."`
	Check checkCommand `cmd:"" help:"Validate the settings and reach every source."`

	Health       healthCommand       `cmd:"" help:"Exit with 0 only if a server is up and not shutting down."`
	HashPassword hashPasswordCommand `cmd:"" help:"Read a password and print its hash, for the configuration file."`
	Completion   completionCommand   `cmd:"" help:"Print the script that completes commands and flags in a shell."`

	LogLevel string           `enum:"debug,info,warn,error," default:"" placeholder:"LEVEL" help:"Log from this level up: debug, info, warn or error."`
	Version  kong.VersionFlag `help:"Print the version."`
}

func main() {
	// A closed pipe then fails the write, and temporary files are still removed.
	signal.Ignore(syscall.SIGPIPE)
	tuneCollector()
	go releaseWhenQuiet()
	os.Exit(run(context.Background(), os.Args[1:], terminal.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}

func run(ctx context.Context, args []string, c terminal.Console) int {
	var line commandLine
	c.Args = args
	parser := kong.Must(&line, kong.Name("flightgate"), kong.Writers(c.Out, c.Err),
		kong.Description("Flightgate serves the tables you already have over Arrow Flight SQL."),
		kong.Vars{"version": "flightgate " + version, "listen": defaultListen, "http": defaultHTTP},
		kong.BindTo(ctx, (*context.Context)(nil)))
	if complete(c, parser) {
		return 0
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		c.Report(fmt.Errorf("%w; see \"flightgate --help\"", err))
		return exitUsage
	}
	c.LogLevel = line.LogLevel
	return exitCode(c, command.Run(c))
}

func exitCode(c terminal.Console, err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, syscall.EPIPE):
		return exitBrokenPipe
	}
	c.Report(err)
	if errors.Is(err, terminal.ErrInterrupted) {
		return exitInterrupted
	}
	return exitFailure
}
