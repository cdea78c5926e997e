package main

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flightgate/cmd/flightgate/internal/terminal"

	"github.com/parquet-go/parquet-go"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newLake has one table, items, with a row in each of three partitions.
func newLake(t *testing.T) string {
	t.Helper()
	type item struct {
		ID int64 `parquet:"id"`
	}
	lake := filepath.Join(t.TempDir(), "lake")
	for i, kind := range []string{"a", "b", "c"} {
		dir := filepath.Join(lake, "items", "kind="+kind)
		must(t, os.MkdirAll(dir, 0o755))
		must(t, parquet.WriteFile(filepath.Join(dir, "0.parquet"), []item{{int64(i + 1)}}))
	}
	return lake
}

type outcome struct {
	t        *testing.T
	code     int
	out, err string
}

func flightgate(t *testing.T, input string, args ...string) outcome {
	var out, err strings.Builder
	code := run(t.Context(), args, terminal.Console{In: strings.NewReader(input), Out: &out, Err: &err})
	return outcome{t, code, out.String(), err.String()}
}

func (o outcome) prints(want string) {
	o.t.Helper()
	if o.code != 0 || o.out != want || o.err != "" {
		o.t.Errorf("exit %d, errors %q, output\n%s\nwant\n%s", o.code, o.err, o.out, want)
	}
}

func (o outcome) fails(code int, naming string) {
	o.t.Helper()
	if o.code != code || !strings.Contains(o.err, naming) {
		o.t.Errorf("exit %d with %q, want %d with %q", o.code, o.err, code, naming)
	}
}

func TestQueryReadsEveryEndpointInOrderAndLeavesNoState(t *testing.T) {
	lake, temporary := newLake(t), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	flightgate(t, "", "query", "--source", lake, "FROM items").
		prints("id | kind\n---+-----\n 1 | a\n 2 | b\n 3 | c\n(3 rows)\n")
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestQueryAsksForManyEndpointsUnlessSet(t *testing.T) {
	lake := newLake(t)
	for sql, want := range map[string]string{
		"EXPLAIN FROM items":                    "endpoints: 3",
		"SET endpoints = 1; EXPLAIN FROM items": "endpoints: 1",
	} {
		if got := flightgate(t, "", "query", "--source", lake, sql); !strings.Contains(got.out, want) {
			t.Errorf("%s: want %q in\n%s%s", sql, want, got.out, got.err)
		}
	}
}

func TestAScriptKeepsItsSessionAndStopsAtAnError(t *testing.T) {
	lake := newLake(t)
	args := []string{"query", "--source", lake, "--source", "b=" + lake, "--format", "csv"}
	flightgate(t, "USE b;\nSELECT current_database() d,\n ';' s; -- done;\nSELECT 2 n", args...).
		prints("d,s\nb,;\nn\n2\n")

	got := flightgate(t, "SELECT 1 n; FROM nobody; SELECT 2 n;", args...)
	got.fails(exitFailure, "nobody")
	if got.out != "n\n1\n" {
		t.Errorf("got %q", got.out)
	}
}

func TestAFailedExportKeepsTheOldFile(t *testing.T) {
	lake, dir := newLake(t), t.TempDir()
	path := filepath.Join(dir, "out.csv")
	flightgate(t, "", "query", "--source", lake, "-o", path, "SET pushdown = off; SELECT 7 n").prints("")
	must(t, os.WriteFile(filepath.Join(lake, "items", "kind=c", "0.parquet"), []byte("PAR1 cut short"), 0o644))
	for sql, want := range map[string]string{
		"FROM items": "kind=c",
		"SELECT if(range < 500000, 0, error('late')) FROM range(600000)": "late",
		"SELECT 1; SELECT 2": "second statement",
		"-- nothing":         "no statement",
	} {
		flightgate(t, sql, "query", "--source", lake, "-o", path).fails(exitFailure, want)
		kept, _ := os.ReadFile(path)
		if entries, _ := os.ReadDir(dir); string(kept) != "n\n7\n" || len(entries) != 1 {
			t.Errorf("%s: the folder holds %v, the file %q", sql, entries, kept)
		}
	}
}

func TestQueryRefusesBadArguments(t *testing.T) {
	lake := newLake(t)
	flightgate(t, "", "query", "--source", lake, "--server", "x", "SELECT 1").fails(exitUsage, "--server")
	flightgate(t, "", "query", "--source", lake, "--format", "xml", "SELECT 1").fails(exitUsage, "--format")
	flightgate(t, "", "query", "--server", "nonsense", "SELECT 1").fails(exitFailure, "grpc://HOST:PORT")
	flightgate(t, "", "query", "--source", lake, "-o", filepath.Join(lake, "no", "a.csv"), "SELECT 1").
		fails(exitFailure, "a.csv: no such file")
}

func TestQueryNamesAServerThatHangsUp(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, listener.Close()) }()
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = connection.Close()
		}
	}()
	address := "grpc://" + listener.Addr().String()
	flightgate(t, "", "query", "--server", address, "SELECT 1").fails(exitFailure, "cannot connect to "+address)
}
