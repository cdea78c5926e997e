package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"flightgate/cmd/flightgate/internal/output"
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

var errInterrupted = errors.New("interrupted")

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

// console is a command's link to its user.
type console struct {
	in       io.Reader
	out, err io.Writer
	logLevel string
	args     []string
}

func main() {
	// A closed pipe then fails the write, and temporary files are still removed.
	signal.Ignore(syscall.SIGPIPE)
	tuneCollector()
	go releaseWhenQuiet()
	os.Exit(run(context.Background(), os.Args[1:], console{in: os.Stdin, out: os.Stdout, err: os.Stderr}))
}

func run(ctx context.Context, args []string, c console) int {
	var line commandLine
	c.args = args
	parser := kong.Must(&line, kong.Name("flightgate"), kong.Writers(c.out, c.err),
		kong.Description("Flightgate serves the tables you already have over Arrow Flight SQL."),
		kong.Vars{"version": "flightgate " + version, "listen": defaultListen, "http": defaultHTTP},
		kong.BindTo(ctx, (*context.Context)(nil)))
	if c.complete(parser) {
		return 0
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		c.report(fmt.Errorf("%w; see \"flightgate --help\"", err))
		return exitUsage
	}
	c.logLevel = line.LogLevel
	return c.exitCode(command.Run(c))
}

func (c console) exitCode(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, syscall.EPIPE):
		return exitBrokenPipe
	}
	c.report(err)
	if errors.Is(err, errInterrupted) {
		return exitInterrupted
	}
	return exitFailure
}

// report prints an error, whose text may quote data.
func (c console) report(err error) {
	lines := strings.Split(strings.TrimSpace(withoutPasswords(err.Error(), c.args)), "\n")
	for i, line := range lines {
		lines[i] = output.Escape(strings.ReplaceAll(line, "\t", " "))
	}
	c.notef("Error: %s\n", strings.Join(lines, "\n"))
}

// printf and notef write remarks, whose loss is no reason to stop working.
func (c console) printf(format string, args ...any) { _, _ = fmt.Fprintf(c.out, format, args...) }
func (c console) notef(format string, args ...any)  { _, _ = fmt.Fprintf(c.err, format, args...) }

// logger writes to standard error: for people on a terminal, else JSON.
func (c console) logger(level zerolog.Level) zerolog.Logger {
	if c.logLevel != "" {
		level, _ = zerolog.ParseLevel(c.logLevel) // the flag allows only known levels
	}
	out := c.err
	if isTerminal(out) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly, FormatPrepare: escapeMessage}
	}
	return zerolog.New(zerolog.SyncWriter(out)).Level(level).With().Timestamp().Logger()
}

// escapeMessage covers the one part of a log line that zerolog prints unquoted.
func escapeMessage(line map[string]any) error {
	if message, ok := line[zerolog.MessageFieldName].(string); ok {
		line[zerolog.MessageFieldName] = output.Escape(message)
	}
	return nil
}

func isTerminal(stream any) bool { return output.IsTerminal(stream) }
