package statement

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"flightgate/pushdown"
)

func TestParse(t *testing.T) {
	for sql, want := range map[string]Statement{
		"SET pushdown = off":                             Set{"pushdown", "off"},
		"set Session \"Endpoints\" to 4;;":               Set{"endpoints", "4"},
		"SET endpoints=-1":                               Set{"endpoints", "-1"},
		"/* a /* b */ */ -- c\n;SET x = 'it''s; --' --d": Set{"x", "it's; --"},
		"\ufeffSET\u00a0x = $a$ $$' $a$":                 Set{"x", " $$' "},
		`SET x = E'\x41\101\'\n\\\xz'`:                   Set{"x", "AA'\n\\xz"},
		`SET x = 'a\'`:                                   Set{"x", `a\`},
		"SET x = 'default'":                              Set{"x", "default"},
		"SET TIME ZONE 'Asia/Tokyo'":                     Set{"timezone", "Asia/Tokyo"},
		"SET SCHEMA 'sales'":                             Set{"schema", "sales"},
		"SET TIME ZONE LOCAL":                            Reset{"timezone"},
		"SET x TO DEFAULT":                               Reset{"x"},
		"RESET SESSION x":                                Reset{"x"},
		"RESET ALL":                                      Reset{},
		"SHOW TIME ZONE;":                                Show{"timezone", Query{SQL: "SHOW TIME ZONE;"}},
		"SHOW Tables":                                    Show{"tables", Query{SQL: "SHOW Tables"}},
		"SHOW ALL TABLES":                                Query{SQL: "SHOW ALL TABLES"},
		`SHOW "endpoints"`:                               Query{SQL: `SHOW "endpoints"`},
		`USE pg . "a.""B"`:                               Use{[]string{"pg", `a."B`}},
		" SELECT 'DROP' -- x":                            Query{SQL: " SELECT 'DROP' -- x"},
		"SELEC 1":                                        Query{SQL: "SELEC 1"},
		"settle":                                         Query{SQL: "settle"},
		"/* open":                                        Query{SQL: "/* open"},
		"EXPLAIN FROM t":                                 Query{"FROM t", true, false},
		"explain analyse SELECT 1":                       Query{"SELECT 1", true, true},
		"EXPLAIN (ANALYZE, FORMAT text) SELECT 1":        Query{"SELECT 1", true, true},
		"EXPLAIN (ANALYZE false) SELECT 1":               Query{"SELECT 1", true, false},
		"EXPLAIN (SELECT 1) UNION SELECT 2":              Query{"(SELECT 1) UNION SELECT 2", true, false},
		"EXPLAIN ANALYZE ((FROM t))":                     Query{"((FROM t))", true, true},
	} {
		if got, err := Parse(sql); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %#v, %v; want %#v", sql, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct {
		sql  string
		code pushdown.Code
		text string
	}{
		{" ; -- nothing", pushdown.InvalidArgument, "empty"},
		{"SELECT 1\x00; DROP TABLE t", pushdown.InvalidArgument, "NUL"},
		{"SELECT '\xff'", pushdown.InvalidArgument, "UTF-8"},
		{"SET x", pushdown.InvalidArgument, "end of input"},
		{"SET x = ?", pushdown.InvalidArgument, `"?"`},
		{"SET x = 'a", pushdown.InvalidArgument, "never closes"},
		{"SET timezone = Asia/Tokyo", pushdown.InvalidArgument, "'value'"},
		{"SET x = 1; SELECT 1", pushdown.InvalidArgument, "several"},
		{`RESET ""`, pushdown.InvalidArgument, "syntax"},
		{"USE a.", pushdown.InvalidArgument, "syntax"},
		{"EXPLAIN", pushdown.InvalidArgument, "syntax"},
		{"EXPLAIN SET x = 1", pushdown.InvalidArgument, "syntax"},
		{"EXPLAIN (FORMAT json) SELECT 1", pushdown.Unimplemented, "FORMAT TEXT"},
		{"SET GLOBAL threads = 1", pushdown.PermissionDenied, "GLOBAL"},
		{"SET VARIABLE v = 1", pushdown.Unimplemented, "VARIABLE"},
		{"/**/create index i on t (a)", pushdown.Unimplemented, "CREATE"},
		{"EXPLAIN ANALYZE COPY t TO 'f'", pushdown.PermissionDenied, "COPY"},
		{"SAVEPOINT a", pushdown.Unimplemented, "whole"},
	} {
		if _, err := Parse(c.sql); err == nil || pushdown.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%.50q: got %v; want code %d and %q", c.sql, err, c.code, c.text)
		}
	}
}

func TestTokenizerAlwaysAdvances(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"'", `"`, "E'", `\`, "x", "7", "$", "$a$", "/*", "*/", "--", "\n", " ", "é", "\u00a0", ";"})
	rapid.Check(t, func(t *rapid.T) {
		z := tokenizer{sql: strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")}
		for before := 0; z.next().kind != end; before = z.at {
			if z.at <= before || z.at > len(z.sql) {
				t.Fatalf("%q: moved from %d to %d", z.sql, before, z.at)
			}
		}
	})
}
