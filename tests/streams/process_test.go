package streams

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"flightgate/tests/conformance"
)

// processPatience bounds a wait that should take moments.
const processPatience = 2 * time.Minute

// buildBinary returns FLIGHTGATE_BINARY, or else builds the program.
func buildBinary(t *testing.T) string {
	binary := os.Getenv("FLIGHTGATE_BINARY")
	if binary == "" {
		binary = filepath.Join(t.TempDir(), "flightgate")
		if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "flightgate/cmd/flightgate").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	return binary
}

// process is the real program, serving on loopback.
type process struct {
	t       *testing.T
	command *exec.Cmd
	client  *flightsql.Client
}

func startProcess(t *testing.T, binary string, arguments ...string) *process {
	t.Helper()
	arguments = append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-level", "warn"}, arguments...)
	p := &process{t: t, command: exec.CommandContext(t.Context(), binary, arguments...)}
	p.command.Stderr = t.Output()
	banner, err := p.command.StdoutPipe()
	conformance.Must(t, err)
	conformance.Must(t, p.command.Start())
	t.Cleanup(p.kill)
	for lines := bufio.NewScanner(banner); lines.Scan(); {
		if _, address, found := strings.Cut(lines.Text(), "grpc://"); found {
			p.client, err = flightsql.NewClient(strings.Fields(address)[0], nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
			conformance.Must(t, err)
			return p
		}
	}
	t.Fatal("the gateway did not start")
	return nil
}

// kill sends SIGKILL. It does nothing to a process that has ended.
func (p *process) kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
	if p.client != nil {
		_ = p.client.Close()
		p.client = nil
	}
}

// try runs a statement, and returns its rows as text by column.
func (p *process) try(statement string) (rows []map[string]string, err error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), processPatience)
	defer cancel()
	info, err := p.client.Execute(ctx, statement)
	for _, endpoint := range info.GetEndpoint() {
		reader, err := p.client.DoGet(ctx, endpoint.Ticket)
		if err != nil {
			return nil, err
		}
		defer reader.Release()
		for reader.Next() {
			batch := reader.RecordBatch()
			for i := range int(batch.NumRows()) {
				row := map[string]string{}
				for at, column := range batch.Columns() {
					row[batch.ColumnName(at)] = strings.Clone(column.ValueStr(i))
				}
				rows = append(rows, row)
			}
		}
		if err := reader.Err(); err != nil {
			return nil, err
		}
	}
	return rows, err
}

func (p *process) run(statement string) []map[string]string {
	p.t.Helper()
	rows, err := p.try(statement)
	if err != nil {
		p.t.Fatalf("%s: %v", statement, err)
	}
	return rows
}

// await polls, so that it can catch a moment within a batch.
func (p *process) await(what string, every time.Duration, reached func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(processPatience); !reached(); time.Sleep(every) {
		if time.Now().After(deadline) {
			p.t.Fatalf("never saw %s; the streams are %v", what, p.run("SHOW STREAMS"))
		}
	}
}
