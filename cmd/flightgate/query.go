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

	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/client"
	"flightgate/cmd/flightgate/internal/daemon"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/shell"
	"flightgate/cmd/flightgate/internal/terminal"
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

func (q *queryCommand) Run(ctx context.Context, c terminal.Console) error {
	format, err := output.Choose(output.Format(q.Format), q.Output)
	if err != nil {
		return err
	}
	if format.IsBinary() && q.Output == "" && output.IsTerminal(c.Out) {
		return output.ErrNotForTerminal
	}
	if q.SQL == nil && output.IsTerminal(c.In) {
		if q.Output != "" || !output.IsTerminal(c.Out) {
			return errors.New("the shell prints only to a terminal; to save a result, give the SQL as an argument")
		}
		return q.connect(ctx, c, format, func(r *shell.Runner) error { return r.RunShell(ctx, version) })
	}

	ctx, stop := terminal.UntilSignal(ctx)
	defer stop()
	err = q.connect(ctx, c, format, func(r *shell.Runner) error { return r.RunScript(ctx, q.script(c), q.Output) })
	if err != nil && ctx.Err() != nil {
		return terminal.ErrInterrupted
	}
	return err
}

func (q *queryCommand) script(c terminal.Console) io.Reader {
	if q.SQL != nil {
		return strings.NewReader(*q.SQL)
	}
	return c.In
}

// connect has a session for as long as work runs.
func (q *queryCommand) connect(ctx context.Context, c terminal.Console, format output.Format, work func(*shell.Runner) error) error {
	inSession := func(address string, access client.Access, local []catalog.Mount, options ...grpc.DialOption) error {
		session, err := client.Dial(ctx, address, access, options...)
		if err != nil {
			return err
		}
		defer session.Close()
		return work(shell.NewRunner(c, session, format, local))
	}
	if len(q.Source) == 0 && q.Config == "" {
		address := cmp.Or(q.Server, "grpc://"+defaultListen)
		access, err := q.Access.read(ctx, c, address)
		if err != nil {
			return err
		}
		return inSession(address, access, nil)
	}
	return q.serveInProcess(c, func(mounts []catalog.Mount, pipe *bufconn.Listener) error {
		dial := func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }
		return inSession("grpc://in-process:0", client.Access{}, mounts, grpc.WithContextDialer(dial))
	})
}

// serveInProcess runs a gateway with a temporary state folder for as long as work runs.
func (q *queryCommand) serveInProcess(c terminal.Console, work func([]catalog.Mount, *bufconn.Listener) error) error {
	if q.Access != (accessFlags{}) {
		return errors.New("credentials and certificates are for a server; --source and --config read the sources directly, with no roles applied")
	}
	file, err := sourceFlags{Sources: q.Source, Config: q.Config, Writable: q.Writable}.load()
	if err != nil {
		return err
	}
	log := c.Logger(zerolog.Disabled) // the user sees each error already
	sources, err := daemon.OpenSources(file.Sources, openSource, log)
	if err != nil {
		return err
	}
	defer func() { _ = sources.Close() }() // every write has committed or failed by then
	tables, err := catalog.New(sources.Mounts...)
	if err != nil {
		return err
	}
	server, err := gateway.New(gateway.Options{Catalog: tables, Version: version, Log: log})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), defaultDrainTimeout)
		defer cancel()
		_ = server.Shutdown(ctx) // its only client has left
	}()
	pipe := bufconn.Listen(inProcessBuffer)
	go func() { _ = server.Serve(pipe) }() // the client reports a gateway that is gone
	return work(sources.Mounts, pipe)
}
