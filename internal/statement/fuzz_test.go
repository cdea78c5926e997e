package statement

import (
	"strings"
	"testing"

	"flightgate/pushdown"
)

func FuzzParse(f *testing.F) {
	for _, sql := range []string{
		`SET TIME ZONE E'a\x41\101'`, "EXPLAIN (ANALYZE, FORMAT TEXT) SELECT {fn now()}, $a$;$a$ /* /* */ */; -- x",
		"CREATE OR REPLACE TABLE a.b (x DECIMAL(9, 2)) USING parquet PARTITIONED BY (y INT) OPTIONS (k = ['v', 2]) AS FROM t",
		"INSERT OVERWRITE t PARTITION (a = f(1), b) (x) BY NAME VALUES (1)", "CALL commit_batch(?, $2)",
		"CREATE TEMP VIEW v (a INT) USING csv OPTIONS (path 'x')", "CREATE STREAM s WITH (a = 1) INTO t AS FROM `u`",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if parsed, err := Parse(sql); err == nil && parsed == nil || err != nil && pushdown.CodeOf(err) == pushdown.Internal {
			t.Errorf("got %v, %v", parsed, err)
		}
		if statements, rest := Split(sql); strings.Join(append(statements, rest), ";") != sql {
			t.Errorf("split into %q and %q", statements, rest)
		}
		Redact(sql)
		OutlineOf(sql, 2)
		WithoutRepeats(sql, 2)
		IsDeeper(sql, 3)
		HasEscape(sql)
	})
}
