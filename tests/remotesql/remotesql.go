// Package remotesql checks the SQL that a source would send to its server
// against text files, so that a changed statement is a readable diff. It plans
// each query and runs none, so a test needs only a source that can describe its
// tables.
//
// A case is a line "plan CATALOG", the query, "----" and the lines of EXPLAIN that
// show the remote SQL and the work that stays in the gateway. A blank line ends
// it. To record new answers, run the test with -update and read the diff.
package remotesql

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

var update = flag.Bool("update", false, "rewrite the answers in testdata")

var shown = regexp.MustCompile(`^\s*(remote SQL|remote statements|remaining filters|remainder):`)

// Run checks every case in testdata/*.txt. The sources are keyed by catalog.
func Run(t *testing.T, sources map[string]pushdown.Source) {
	var mounts []catalog.Mount
	for name, source := range sources {
		mounts = append(mounts, catalog.Mount{Name: name, Source: source})
	}
	tables, err := catalog.New(mounts...)
	must(t, err)
	service, err := query.New(query.Options{Catalog: tables, SpillDir: t.TempDir()})
	must(t, err)
	defer service.Close()
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("testdata has no cases")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { runFile(t, service, file) })
	}
}

func runFile(t *testing.T, service *query.Service, file string) {
	text, err := os.ReadFile(file)
	must(t, err)
	cases := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	for i, each := range cases {
		input, want, _ := strings.Cut(each, "\n----")
		head, sql, _ := strings.Cut(input, "\n")
		got, err := explain(t, service, strings.TrimPrefix(head, "plan "), sql)
		if err != nil {
			got = "\nerror: " + err.Error()
		}
		if cases[i] = input + "\n----" + got; got != want && !*update {
			t.Errorf("%s\ngot:%s\nwant:%s", input, got, want)
		}
	}
	if *update {
		must(t, os.WriteFile(file, []byte(strings.Join(cases, "\n\n")+"\n"), 0o600))
	}
}

func explain(t *testing.T, service *query.Service, catalogName, sql string) (string, error) {
	settings := plan.Settings{Trees: plan.Always, MaxEndpoints: plan.AutoEndpoints, Place: catalog.Place{Catalog: catalogName}}
	plan, err := service.Explain(t.Context(), bind.Request{Settings: settings, SQL: sql})
	if err != nil {
		return "", err
	}
	var answer shownLines
	err = service.Read(t.Context(), auth.Principal{}, nil, plan.Endpoints[0], &answer)
	return answer.String(), err
}

type shownLines struct{ strings.Builder }

func (*shownLines) Start(*arrow.Schema) error { return nil }

func (s *shownLines) Write(batch arrow.RecordBatch) error {
	for row := range int(batch.NumRows()) {
		if line := batch.Column(0).ValueStr(row); shown.MatchString(line) {
			s.WriteString("\n" + strings.TrimSpace(line))
		}
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
