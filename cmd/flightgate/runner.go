package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/cmd/flightgate/internal/client"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/internal/statement"
)

// runner runs statements in one session and writes their results.
type runner struct {
	console
	access  client.Access
	session *client.Client
	format  output.Format
	notes   notes
	// single says that the output has room for one result only.
	single  bool
	results int
	rows    int64
}

// runScript stops at the first error. With a path, that file gets the result.
func (r *runner) runScript(ctx context.Context, script io.Reader, path string) error {
	r.single = path != "" || r.format.IsBinary()
	if path == "" {
		return r.runAll(ctx, script)
	}
	file, err := output.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	r.out = file
	if err := r.runAll(ctx, script); err != nil {
		return err
	}
	if r.results == 0 {
		return fmt.Errorf("no statement gave a result to write to %s", path)
	}
	if err := file.Commit(); err != nil {
		return err
	}
	if isTerminal(r.err) {
		r.notef("Wrote %s to %s\n", output.Count(r.rows, "row"), path)
	}
	return nil
}

func (r *runner) runAll(ctx context.Context, script io.Reader) error {
	lines := bufio.NewReader(script)
	var pending statementBuffer
	for {
		line, err := awaitLine(ctx, func() (string, error) { return lines.ReadString('\n') })
		statements := pending.add(line)
		atEnd := errors.Is(err, io.EOF)
		if atEnd {
			statements = append(statements, pending.flush()...)
		} else if err != nil {
			return err
		}
		if err := r.runEach(ctx, statements); err != nil || atEnd {
			return err
		}
	}
}

// awaitLine gives up when ctx ends, which a read of standard input cannot.
func awaitLine(ctx context.Context, read func() (string, error)) (string, error) {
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
		return "", errInterrupted
	}
}

func (r *runner) runEach(ctx context.Context, statements []string) error {
	for _, sql := range statements {
		if err := r.runOne(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) runOne(ctx context.Context, sql string) error {
	defer r.notes.print(r.console)
	if changesSession(sql) {
		return r.session.Update(ctx, sql)
	}
	sink := &resultSink{runner: r, progress: &progress{}, sharesScreen: isTerminal(r.out)}
	if isTerminal(r.err) {
		sink.progress.start(r.err)
	}
	err := r.session.Query(ctx, sql, sink)
	sink.progress.stop()
	switch {
	case sink.writer == nil:
		return err
	case err != nil:
		sink.writer.Abort()
		return err
	}
	return sink.writer.Finish()
}

// changesSession picks out the statements whose echo must not mix with results.
func changesSession(sql string) bool {
	parsed, _ := statement.Parse(sql) // the server reports what cannot be parsed
	switch parsed.(type) {
	case statement.Set, statement.Reset, statement.Use:
		return true
	}
	return false
}

// resultSink writes one statement's result.
type resultSink struct {
	runner       *runner
	progress     *progress
	sharesScreen bool
	writer       *output.Writer
}

func (s *resultSink) Start(schema *arrow.Schema) error {
	s.writer = output.NewWriter(s.runner.format, s.runner.out)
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
