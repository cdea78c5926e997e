package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"flightgate/cmd/flightgate/internal/output"
	"flightgate/internal/config"
)

// Console is a command's standard streams.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	// LogLevel, if set, overrides each command's own.
	LogLevel string
	// Args are the command line's, so that no error repeats a password among them.
	Args []string
}

// Report prints an error, whose text may quote data.
func (c Console) Report(err error) {
	lines := strings.Split(strings.TrimSpace(withoutPasswords(err.Error(), c.Args)), "\n")
	for i, line := range lines {
		lines[i] = output.Escape(strings.ReplaceAll(line, "\t", " "))
	}
	c.Notef("Error: %s\n", strings.Join(lines, "\n"))
}

// Printf and Notef write remarks, whose loss is no reason to stop working.
func (c Console) Printf(format string, args ...any) { _, _ = fmt.Fprintf(c.Out, format, args...) }
func (c Console) Notef(format string, args ...any)  { _, _ = fmt.Fprintf(c.Err, format, args...) }

// Logger writes to standard error: for people on a terminal, else JSON.
func (c Console) Logger(level zerolog.Level) zerolog.Logger {
	if c.LogLevel != "" {
		level, _ = zerolog.ParseLevel(c.LogLevel) // the flag allows only known levels
	}
	out := c.Err
	if output.IsTerminal(out) {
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

// withoutPasswords hides the URLs among args that hold a password, for an error
// that repeats an argument given in the wrong place.
func withoutPasswords(text string, args []string) string {
	for _, arg := range args {
		if _, rest, isURL := strings.Cut(arg, "://"); isURL && config.MayHoldPassword(rest) {
			quoted := fmt.Sprintf("%q", rest)
			text = strings.NewReplacer(rest, "…", quoted[1:len(quoted)-1], "…").Replace(text)
		}
	}
	return text
}

// OneLine prints an error within a line.
func OneLine(err error) string { return output.Escape(strings.Join(strings.Fields(err.Error()), " ")) }
