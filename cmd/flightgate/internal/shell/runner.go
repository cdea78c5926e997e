package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/client"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/internal/inference"
	"flightgate/internal/statement"
)

const (
	// maxTries allows for a join of many tables that each widen.
	maxTries = 16
	// rollbackWithin may be short, as the end of the connection rolls back too.
	rollbackWithin = 2 * time.Second
)

// Runner runs statements in one session and writes their results.
type Runner struct {
	terminal.Console
	session *client.Client
	format  output.Format
	notes   notes
	// single says that the output has room for one result only.
	single  bool
	results int
	rows    int64
	// inTransaction is true from BEGIN until the server has been asked to end it.
	inTransaction bool
}

// NewRunner takes the sources of a gateway in this process, or nil for any other.
func NewRunner(c terminal.Console, session *client.Client, format output.Format, local []catalog.Mount) *Runner {
	r := &Runner{Console: c, session: session, format: format, notes: notes{mounts: local}}
	session.OnWarning = r.notes.addWarning
	return r
}

// RunScript stops at the first error. With a path, that file gets the result.
func (r *Runner) RunScript(ctx context.Context, script io.Reader, path string) error {
	r.single = path != "" || r.format.IsBinary()
	if path == "" {
		return r.runAll(ctx, script)
	}
	file, err := output.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	r.Out = file
	if err := r.runAll(ctx, script); err != nil {
		return err
	}
	if r.results == 0 {
		return fmt.Errorf("no statement gave a result to write to %s", path)
	}
	if err := file.Commit(); err != nil {
		return err
	}
	if output.IsTerminal(r.Err) {
		r.Notef("Wrote %s to %s\n", output.Count(r.rows, "row"), path)
	}
	return nil
}

func (r *Runner) runAll(ctx context.Context, script io.Reader) error {
	lines := bufio.NewReader(script)
	var pending statementBuffer
	for {
		line, err := terminal.AwaitLine(ctx, func() (string, error) { return lines.ReadString('\n') })
		statements := pending.add(line)
		atEnd := errors.Is(err, io.EOF)
		if atEnd {
			statements = append(statements, pending.flush()...)
		} else if err != nil {
			return err
		}
		switch err := r.runEach(ctx, statements); {
		case err != nil && r.inTransaction:
			return errors.Join(err, r.abandon(ctx, "the transaction was rolled back"))
		case atEnd && r.inTransaction:
			return r.abandon(ctx, "the script ended inside a transaction, which was rolled back; end it with COMMIT")
		case err != nil || atEnd:
			return err
		}
	}
}

// abandon rolls the open transaction back, and returns the error that says so, or what it could not undo.
func (r *Runner) abandon(ctx context.Context, outcome string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackWithin)
	defer cancel()
	if err := r.runOne(ctx, "ROLLBACK"); err != nil {
		return fmt.Errorf("the transaction was not committed: %w", err)
	}
	return errors.New(outcome)
}

func (r *Runner) runEach(ctx context.Context, statements []string) error {
	for _, sql := range statements {
		if err := r.runOne(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// runOne starts a statement again if it widened a table of a gateway in this process,
// since the user's next command would have to learn the same.
func (r *Runner) runOne(ctx context.Context, sql string) error {
	defer r.notes.print(r.Console)
	parsed, _ := statement.Parse(sql) // the server reports what cannot be parsed
	switch parsed.(type) {
	case statement.Set, statement.Reset, statement.Use: // whose echo must not mix with results
		return r.session.Update(ctx, sql)
	case statement.Begin:
		err := r.session.Update(ctx, sql)
		r.inTransaction = r.inTransaction || err == nil
		return err
	case statement.Commit, statement.Rollback:
		r.inTransaction = false
		return r.session.Update(ctx, sql)
	}
	_, isQuery := parsed.(statement.Query)
	// A write that fails changes nothing, but takes its transaction with it.
	repeatable := r.notes.mounts != nil && (isQuery || statement.IsWrite(parsed) && !r.inTransaction)
	for tries, results, rows := 1, r.results, r.rows; ; tries++ {
		writer, err := r.query(ctx, sql)
		if repeatable && inference.IsOutgrown(err) && tries < maxTries {
			if writer == nil || writer.Retract() {
				r.results, r.rows = results, rows
				continue
			}
			err = fmt.Errorf("%w\nRows have been printed, and this command keeps no state: add --output FILE, which lets it start again, "+
				"or declare the column with the option types", err)
		}
		switch {
		case writer == nil:
			return err
		case err != nil:
			writer.Abort()
			return err
		}
		return writer.Finish()
	}
}

// query returns the writer of the statement's result, if that has begun, for the caller to end.
func (r *Runner) query(ctx context.Context, sql string) (*output.Writer, error) {
	sink := &resultSink{runner: r, progress: &progress{}, sharesScreen: output.IsTerminal(r.Out)}
	if output.IsTerminal(r.Err) {
		sink.progress.start(r.Err)
	}
	defer sink.progress.stop()
	err := r.session.Query(ctx, sql, sink)
	return sink.writer, err
}

// resultSink writes one statement's result.
type resultSink struct {
	runner       *Runner
	progress     *progress
	sharesScreen bool
	writer       *output.Writer
}

func (s *resultSink) Start(schema *arrow.Schema) error {
	s.writer = output.NewWriter(s.runner.format, s.runner.Out)
	if s.runner.results++; s.runner.single && s.runner.results > 1 {
		return errors.New("a second statement gives a result, but the output holds only one; run each on its own")
	}
	return s.writer.Start(schema)
}

func (s *resultSink) Write(batch arrow.RecordBatch) error {
	if s.sharesScreen {
		s.progress.stop()
	}
	s.progress.rows.Add(batch.NumRows())
	s.runner.rows += batch.NumRows()
	return s.writer.Write(batch)
}
