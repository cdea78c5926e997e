package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// lakeWithLateFraction has a table whose last row is beyond the sample, and wider than it.
func lakeWithLateFraction(t *testing.T) string {
	lake := filepath.Join(t.TempDir(), "lake")
	must(t, os.Mkdir(lake, 0o755))
	must(t, os.WriteFile(filepath.Join(lake, "t.csv"), []byte("id,qty\n"+strings.Repeat("1234567,1\n", 1_000_000)+"7654321,1.5\n"), 0o600))
	return lake
}

func TestQueryStartsAgainWhileNothingIsPrinted(t *testing.T) {
	lake := lakeWithLateFraction(t)
	flightgate(t, "", "query", "--source", lake, "-f", "csv", "SELECT 1 AS a; SELECT sum(qty) AS total FROM t").prints("a\n1\ntotal\n1000001.5\n")

	saved := filepath.Join(t.TempDir(), "t.parquet")
	flightgate(t, "", "query", "--source", lake, "-o", saved, "FROM t").prints("")
	flightgate(t, "", "query", "--source", saved, "-f", "csv", "SELECT count(*) AS n, sum(qty) AS total FROM t").prints("n,total\n1000001,1000001.5\n")

	printed := flightgate(t, "", "query", "--source", lake, "-f", "csv", "FROM t")
	if printed.fails(exitFailure, "add --output FILE"); strings.Count(printed.out, "id,qty") != 1 {
		t.Error("the rows were printed twice")
	}
}

func TestAServerKeepsWhatAQueryLearned(t *testing.T) {
	lake, state := lakeWithLateFraction(t), t.TempDir()
	first, replica := urlIn(serve(t, lake, "--state", state), "grpc"), urlIn(serve(t, lake, "--state", state), "grpc")
	const sum = "SELECT sum(qty) AS total FROM t"
	flightgate(t, "", "query", "--server", replica, "-f", "csv", "SELECT max(id) AS id FROM t").prints("id\n7654321\n")
	flightgate(t, "", "query", "--server", first, sum).fails(exitFailure, `"qty"`)
	for _, server := range []string{first, replica, urlIn(serve(t, lake, "--state", state), "grpc")} {
		flightgate(t, "", "query", "--server", server, "-f", "csv", sum).prints("total\n1000001.5\n")
	}
}

func TestListsAndStructsReachTheirOptions(t *testing.T) {
	lake := t.TempDir()
	must(t, os.WriteFile(filepath.Join(lake, "t.csv"), []byte("1,x\n\"a,b\",-\n"), 0o600))
	query := func(sql string) outcome { return flightgate(t, "", "query", "--source", lake, "-f", "jsonl", sql) }
	const want = `{"p,q":1.0,"r":"x"}` + "\n" + `{"p,q":null,"r":null}` + "\n"
	query(`FROM read_csv('t.csv', header = false, names = ['p,q', 'r'], nullstr = ['a,b', '-'], types = {'p,q': 'DOUBLE'})`).prints(want)
	view := query(`CREATE VIEW v USING csv OPTIONS (path 't.csv', header false, names ['p,q', 'r'], nullstr ['a,b', '-'], types '"p,q" DOUBLE'); FROM v`)
	if !strings.HasSuffix(view.out, want) {
		t.Errorf("got %s%s", view.out, view.err)
	}
	query("FROM read_csv('t.csv', header = true, HEADER = false)").fails(exitFailure, "given twice")
	query("CREATE TABLE u OPTIONS (compression 'zstd', compression 'snappy') AS SELECT 1").fails(exitFailure, "given twice")
}
