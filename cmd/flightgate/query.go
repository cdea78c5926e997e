package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"flightgate/cmd/flightgate/internal/client"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/gateway"
)

const inProcessBuffer = 4 << 20

type queryCommand struct {
	Server   string   `xor:"source,config" placeholder:"grpc://HOST:PORT" help:"The server to ask (default grpc://${listen})."`
	Source   []string `xor:"source" sep:"none" placeholder:"[NAME=]SOURCE" help:"Query this folder, file or database without a server. Repeatable."`
	Config   string   `xor:"config" placeholder:"FILE" help:"Query the sources in this YAML file without a server."`
	Writable []string `placeholder:"NAME" sep:"none" help:"Allow writes to this source, when there is no server."`
	Format   string   `short:"f" enum:"table,csv,json,jsonl,parquet,arrow," default:"" placeholder:"FORMAT" help:"table, csv, json, jsonl, parquet or arrow (default: by the extension of --output, else table)."`
	Output   string   `short:"o" placeholder:"FILE" help:"Write the result here. The file appears only if the query succeeds."`
	SQL      *string  `arg:"" optional:"" name:"sql" help:"Statements to run. Without them, standard input is read: a shell on a terminal."`

	Access accessFlags `embed:""`
}

func (q *queryCommand) Run(ctx context.Context, c console) error {
	format, err := output.Choose(output.Format(q.Format), q.Output)
	if err != nil {
		return err
	}
	r := &runner{console: c, format: format}
	if format.IsBinary() && q.Output == "" && isTerminal(c.out) {
		return output.ErrNotForTerminal
	}
	if q.SQL == nil && isTerminal(c.in) {
		if q.Output != "" || !isTerminal(c.out) {
			return errors.New("the shell prints only to a terminal; to save a result, give the SQL as an argument")
		}
		return q.connect(ctx, r, func() error { return runShell(ctx, r) })
	}

	ctx, stop := untilSignal(ctx)
	defer stop()
	err = q.connect(ctx, r, func() error { return r.runScript(ctx, q.script(c), q.Output) })
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

func (q *queryCommand) script(c console) io.Reader {
	if q.SQL != nil {
		return strings.NewReader(*q.SQL)
	}
	return c.in
}

// connect gives r a session for as long as work runs.
func (q *queryCommand) connect(ctx context.Context, r *runner, work func() error) error {
	if len(q.Source) == 0 && q.Config == "" {
		address := cmp.Or(q.Server, "grpc://"+defaultListen)
		var err error
		if r.access, err = q.Access.read(ctx, r.console, address); err != nil {
			return err
		}
		return r.withSession(ctx, address, work)
	}
	if q.Access != (accessFlags{}) {
		return errors.New("credentials and certificates are for a server; --source and --config read the sources directly, with no roles applied")
	}
	sources, err := sourceFlags{Sources: q.Source, Config: q.Config, Writable: q.Writable}.read()
	if err != nil {
		return err
	}
	return inTemporaryDir(func(state string) error {
		// The user sees each error already, so logs would only repeat it.
		in, err := newInstance(sources, gateway.Options{StateDir: state, Log: r.logger(zerolog.Disabled)})
		if err != nil {
			return err
		}
		defer in.close()
		r.notes.mounts = in.mounts
		pipe := bufconn.Listen(inProcessBuffer)
		go func() { _ = in.server.Serve(pipe) }() // the client reports a gateway that is gone
		dial := func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }
		return r.withSession(ctx, "grpc://in-process:0", work, grpc.WithContextDialer(dial))
	})
}

func (r *runner) withSession(ctx context.Context, address string, work func() error, options ...grpc.DialOption) (err error) {
	if r.session, err = client.Dial(ctx, address, r.access, options...); err != nil {
		return err
	}
	defer r.session.Close()
	r.session.OnWarning = r.notes.addWarning
	return work()
}
