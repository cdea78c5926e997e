package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/peterh/liner"

	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/internal/statement"
)

const shellHelp = `End each statement with ";". Ctrl-C cancels it, Ctrl-R searches the history and Ctrl-D leaves.
Try SHOW TABLES;  DESCRIBE table;  EXPLAIN query;  USE catalog;  SET name = value;
`

type shell struct {
	*Runner
	editor  *liner.State
	history history
	pending statementBuffer
}

// RunShell prompts for statements until the user leaves.
func (r *Runner) RunShell(ctx context.Context, version string) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Ctrl-C between two statements must not end the shell either.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)

	s := &shell{Runner: r, editor: newEditor()}
	defer func() { _ = s.editor.Close() }()
	defer func() {
		if s.inTransaction {
			s.Report(s.abandon(ctx, "the open transaction was rolled back"))
		}
	}()
	s.loadHistory()
	s.Printf("Flightgate %s\n%s", version, shellHelp)
	for {
		line, err := terminal.AwaitLine(ctx, func() (string, error) { return s.editor.Prompt(s.prompt()) })
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			s.pending.flush()
		case errors.Is(err, io.EOF):
			s.Printf("\n")
			return nil
		case err != nil:
			return err
		case s.handle(ctx, line):
			return nil
		}
	}
}

func newEditor() *liner.State {
	editor := liner.NewLiner()
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	// Otherwise the tabs in pasted SQL would vanish and join words.
	editor.SetWordCompleter(func(line string, at int) (string, []string, string) {
		runes := []rune(line)
		return string(runes[:at]), []string{"\t"}, string(runes[at:])
	})
	return editor
}

func (s *shell) prompt() string {
	switch {
	case !s.pending.isEmpty():
		return "        ... "
	case s.inTransaction:
		return "flightgate*> "
	}
	return "flightgate> "
}

func (s *shell) handle(ctx context.Context, line string) (quit bool) {
	if s.pending.isEmpty() {
		switch strings.ToLower(strings.Trim(line, " ;")) {
		case "exit", "quit", `\q`, ".exit", ".quit":
			return true
		case "help", `\?`, ".help":
			s.Printf("%s", shellHelp)
			return false
		}
	}
	statements := s.pending.add(line + "\n")
	for _, sql := range statements {
		s.remember(sql)
	}
	s.runCancellable(ctx, statements)
	return false
}

func (s *shell) runCancellable(ctx context.Context, statements []string) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	if err := s.runEach(ctx, statements); err != nil && ctx.Err() != nil {
		s.Notef("Cancelled.\n")
	} else if err != nil {
		s.Report(err)
	}
}

func (s *shell) loadHistory() {
	entries, err := s.history.load()
	if err != nil {
		s.Notef("The history will not be kept: %v\n", err)
	}
	for _, entry := range entries {
		s.editor.AppendHistory(entry)
	}
}

func (s *shell) remember(sql string) {
	// Only a string that spans lines leaves more than one.
	for entry := range strings.SplitSeq(statement.OneLine(sql)+";", "\n") {
		s.editor.AppendHistory(entry)
		s.history.add(entry)
	}
}
