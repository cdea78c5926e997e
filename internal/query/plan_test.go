package query

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

// DuckDB replaces the cross join, and the filter above the aggregate is no join's condition.
func TestAnalyzeNamesJoinsInTheOrderThatRan(t *testing.T) {
	service := newService(t)
	result, err := runWith(t, service, service.ExplainAnalyze, bind.Request{SQL: `FROM (
		SELECT median(a.qty) AS m, median(l.l_tax) AS n FROM bare.orders a, partial.orders b, complete.lineitem l
		WHERE a.id = l.l_orderkey AND b.qty = l.l_quantity GROUP BY b.note) WHERE m > n`})
	if err != nil {
		t.Fatal(err)
	}
	var joins []string
	for _, row := range result.rows {
		if _, join, ok := strings.Cut(row, " JOIN"); ok && strings.Contains(row, "| operator |") {
			joins = append(joins, strings.Split(join, " | ")[0])
		}
	}
	if slices.Sort(joins); !slices.Equal(joins, []string{" ON a.id = l.l_orderkey", " ON b.qty = l.l_quantity"}) {
		t.Errorf("the joins are %q", joins)
	}
}

func TestAnalyzeCountsRowsThatAreOnlyPassedOn(t *testing.T) {
	service := newService(t)
	result, err := runWith(t, service, service.ExplainAnalyze, bind.Request{SQL: "WITH c AS MATERIALIZED (FROM range(5)) FROM c UNION ALL FROM c WHERE range < 2"})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"WITH c | rows_out | 7", "UNION ALL | rows_out | 7"} {
		if !slices.ContainsFunc(result.rows, func(row string) bool { return strings.HasSuffix(row, want) }) {
			t.Errorf("no %q in %q", want, result.rows)
		}
	}
}

func TestExplainLeavesOutWhatTheBinderMadeUp(t *testing.T) {
	service := newService(t)
	for sql, want := range map[string]string{
		"SELECT id FROM bare.orders WHERE qty > (SELECT qty FROM bare.orders WHERE id = 1)":        "qty > first(",
		"SELECT string_agg(note ORDER BY id), mode() WITHIN GROUP (ORDER BY qty) FROM bare.orders": "read shared rows 1",
	} {
		result, err := runWith(t, service, service.Explain, bind.Request{SQL: sql})
		if plan := strings.Join(result.rows, "\n"); err != nil || !strings.Contains(plan, want) || strings.Contains(plan, "error(") || strings.Contains(plan, "__") {
			t.Errorf("%s: got %v and\n%s", sql, err, plan)
		}
	}
}

func TestAnalyzeReportsMemoryAndSpill(t *testing.T) {
	service := newService(t)
	measure := func(rows int) (peak, spilled int64) {
		sql := fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT repeat('x', 400) || i FROM range(%d) r(i))", rows)
		result, err := runWith(t, service, service.ExplainAnalyze, bind.Request{SQL: sql})
		if err != nil {
			t.Fatal(err)
		}
		spilled = -1
		for _, row := range result.rows {
			_, _ = fmt.Sscanf(row, "execution | peak_bytes | %d", &peak)
			_, _ = fmt.Sscanf(row, "execution | spilled_bytes | %d", &spilled)
		}
		return peak, spilled
	}
	// The service has 100 MiB for a query. The small one comes last, and must not inherit a peak.
	if peak, spilled := measure(300_000); peak < 50<<20 || spilled <= 0 {
		t.Errorf("120 MB of groups held %d bytes and spilled %d", peak, spilled)
	}
	if peak, spilled := measure(1000); peak < 400_000 || peak > 50<<20 || spilled != 0 {
		t.Errorf("400 kB of groups held %d bytes and spilled %d", peak, spilled)
	}
}
