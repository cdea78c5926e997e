package conformance

import (
	"strings"
	"testing"

	"flightgate/pushdown"
)

// Claims declares what a source pushes. Each must agree with EXPLAIN, and each
// but Declined must at least halve the fixture's Cost.
type Claims struct {
	Equality, Range, In, IsNull         pushdown.Fit // on integers
	TextEquality, TextRange, TextPrefix pushdown.Fit
	// For aggregates, Exact is complete and Superset is partial.
	Count, MinMax, Sum, GroupBy pushdown.Fit
	Limit, TopN, Columns        bool
	// Trees says that it takes joins and the like, but for queries that hold one of TreesLack.
	Trees     bool
	TreesLack []string
	// WholeRows says that fewer columns cost no fewer bytes, as in a text file.
	WholeRows bool
}

// ladder is sorted on every filtered column, so that any index or statistic helps.
const ladder = `CREATE TABLE ladder AS SELECT i AS id, printf('k%06d', i) AS name,
	CASE WHEN i >= 10 THEN i END AS gap, (i % 3)::INTEGER AS kind, md5(i::VARCHAR) AS payload FROM range(60000) r(i)`

func filterFit(plan Plan) pushdown.Fit {
	switch {
	case plan.Get("pushed filters") == "":
		return pushdown.Declined
	case plan.Get("remaining filters") != "":
		return pushdown.Superset
	}
	return pushdown.Exact
}

func aggregateFit(plan Plan) pushdown.Fit {
	switch text := plan.Get("aggregate"); {
	case text == "":
		return pushdown.Declined
	case strings.HasSuffix(text, "(partial)"):
		return pushdown.Superset
	}
	return pushdown.Exact
}

func limitFit(plan Plan) pushdown.Fit  { return fitIf(plan.Get("limit") != "") }
func columnFit(plan Plan) pushdown.Fit { return fitIf(plan.Get("columns") == "kind") }

func fitIf(pushed bool) pushdown.Fit {
	if pushed {
		return pushdown.Exact
	}
	return pushdown.Declined
}

var fitNames = map[pushdown.Fit]string{pushdown.Declined: "Declined", pushdown.Superset: "Superset", pushdown.Exact: "Exact"}

// RunClaims checks only what a source claims to push.
func RunClaims(t *testing.T, f Fixture) { f.checkClaims(t) }

func (f Fixture) checkClaims(t *testing.T) {
	native := NewNative(t)
	native.Exec(t, ladder)
	g := f.serve(t, native, Table{Name: "ladder"})
	cost := func(t *testing.T, query string, settings Settings) int64 {
		before := f.Cost()
		g.Rows(t, query, settings)
		return f.Cost() - before
	}
	g.Rows(t, "DESCRIBE ladder", nil) // learning the schema is not the cost of a query
	whole := cost(t, "SELECT count(*) FROM ladder", Settings{"pushdown": "off"})
	if whole == 0 {
		t.Fatal("the fixture's Cost does not count a full scan")
	}
	c := f.Claims
	for _, probe := range []struct {
		name, query string
		claim       pushdown.Fit
		fit         func(Plan) pushdown.Fit
	}{
		{"Equality", "FROM ladder WHERE id = 31000", c.Equality, filterFit},
		{"Range", "FROM ladder WHERE id > 59900", c.Range, filterFit},
		{"In", "FROM ladder WHERE id IN (5, 7, 59000)", c.In, filterFit},
		{"IsNull", "FROM ladder WHERE gap IS NULL", c.IsNull, filterFit},
		{"TextEquality", "FROM ladder WHERE name = 'k031000'", c.TextEquality, filterFit},
		{"TextRange", "FROM ladder WHERE name < 'k000100'", c.TextRange, filterFit},
		{"TextPrefix", "FROM ladder WHERE name LIKE 'k0310%'", c.TextPrefix, filterFit},
		{"Count", "SELECT count(*), count(gap) FROM ladder", c.Count, aggregateFit},
		{"MinMax", "SELECT min(gap), max(id) FROM ladder", c.MinMax, aggregateFit},
		{"Sum", "SELECT sum(id) FROM ladder", c.Sum, aggregateFit},
		{"GroupBy", "SELECT kind, count(*) FROM ladder GROUP BY kind", c.GroupBy, aggregateFit},
		{"Limit", "FROM ladder LIMIT 5", fitIf(c.Limit), limitFit},
		{"TopN", "FROM ladder ORDER BY id DESC LIMIT 5", fitIf(c.TopN), limitFit},
		{"Columns", "SELECT kind FROM ladder", fitIf(c.Columns), columnFit},
	} {
		t.Run(probe.name, func(t *testing.T) {
			if plan := g.Explain(t, probe.query); probe.fit(plan) != probe.claim {
				t.Errorf("claimed %s, but the plan says %s:\n%v", fitNames[probe.claim], fitNames[probe.fit(plan)], plan)
			}
			saves := probe.claim != pushdown.Declined && (probe.name != "Columns" || !c.WholeRows)
			if spent := cost(t, probe.query, nil); saves && spent > whole/2 {
				t.Errorf("%s cost %d, and a full scan %d", probe.query, spent, whole)
			}
			g.CheckAll(t, probe.query)
		})
	}
	t.Run("NoRows", func(t *testing.T) {
		for _, query := range []string{
			"FROM ladder WHERE 1 = 0", "FROM ladder LIMIT 0", "FROM ladder ORDER BY name LIMIT 0",
			"SELECT count(*) FROM ladder WHERE false", "FROM (FROM ladder a JOIN ladder b USING (id)) WHERE 1 = 0",
		} {
			// One of two runs may find the schema too old, and ask for it again.
			if spent := min(cost(t, query, nil), cost(t, query, nil)); spent > 0 {
				t.Errorf("%s cost %d, want 0", query, spent)
			}
		}
	})
}
