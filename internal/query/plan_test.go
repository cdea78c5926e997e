package query

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flightgate/catalog"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
)

var update = flag.Bool("update", false, "rewrite the plans in testdata")

// TestPlans compares EXPLAIN with text files. A case is a line "plan CATALOG"
// with an optional "off", the query, "----" and the plan.
func TestPlans(t *testing.T) {
	service := newService(t)
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no plan files")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		cases := strings.Split(strings.TrimSpace(string(text)), "\n\n")
		for i, each := range cases {
			input, want, _ := strings.Cut(each, "\n----")
			head, sql, _ := strings.Cut(input, "\n")
			words := strings.Fields(head)
			settings := plan.Settings{MaxEndpoints: plan.AutoEndpoints, Place: catalog.Place{Catalog: words[1]}, NoPushdown: len(words) > 2}
			result, err := runWith(t, service, service.Explain, bind.Request{Settings: settings, SQL: sql})
			got := "\n" + strings.Join(result.rows, "\n")
			if err != nil {
				got = "\nerror: " + err.Error()
			}
			if cases[i] = input + "\n----" + got; got != want && !*update {
				t.Errorf("%s: %s\ngot:%s\nwant:%s", file, input, got, want)
			}
		}
		if *update {
			if err := os.WriteFile(file, []byte(strings.Join(cases, "\n\n")+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}
