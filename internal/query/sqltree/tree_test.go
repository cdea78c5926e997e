package sqltree

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"flightgate/internal/engine"
	"flightgate/internal/engine/enginetest"
	"flightgate/pushdown"
)

// everyForm has each kind of node, and each word that the package names.
var everyForm = []string{
	`WITH RECURSIVE a(x) USING KEY (x) AS (SELECT 1 UNION SELECT x FROM a), b AS MATERIALIZED (FROM t)
	SELECT DISTINCT ON (a) t.* EXCLUDE (a, t.b) REPLACE (1 AS c) RENAME (d AS e), COLUMNS('a'), #1, ?, NULL, 1.5, 'x', true, X'ab',
		CAST(a AS DECIMAL(3, 2)), TRY_CAST(a AS STRUCT(x INT[])), a::TIMESTAMP_US, a::TIMESTAMP WITH TIME ZONE, a COLLATE c,
		f(DISTINCT a, b := 2 ORDER BY 1 DESC NULLS FIRST) FILTER (WHERE x), sum(a) OVER (PARTITION BY b ORDER BY c),
		CASE WHEN a THEN b END, a BETWEEN 1 AND 2, a IN (1, 2), a NOT IN (1, 2), a IN (SELECT 1), f(lambda x: x), a[1], (a).b, coalesce(a, b),
		a = b AND a <> b OR NOT a, a < b, a <= b, a > b, a >= b, a IS DISTINCT FROM b, a IS NOT DISTINCT FROM b, a IS NULL, a IS NOT NULL
	FROM c.s.t z(q) AT (VERSION => 1) TABLESAMPLE 10% JOIN (SELECT 1) s(a) USING (a) LEFT JOIN range(3) WITH ORDINALITY r ON a,
		(VALUES (1, 2)) v POSITIONAL JOIN y NATURAL JOIN k RIGHT JOIN l ON a SEMI JOIN m ON a ANTI JOIN n ON a JOIN BY (TYPE MARK) o ON a
		FULL JOIN p ON a JOIN BY (TYPE SINGLE) q ON a
	WHERE a GROUP BY ROLLUP (a, b) HAVING x QUALIFY y USING SAMPLE 10 ROWS ORDER BY 1 LIMIT 1 OFFSET 2`,
	"SELECT 1 UNION ALL SELECT 2", "UNPIVOT t ON a, b", "PIVOT t ON a IN (1, 2) USING sum(x)", "DESCRIBE SELECT 1", "SHOW TABLES FROM a.b",
	"SELECT a NOT BETWEEN 1 AND 2, [x FOR x IN l IF x], MAP {1: 2}, INTERVAL 3 DAY, GROUPING(a), 12345678901234567890123.5 FROM t GROUP BY ALL",
}

func parse(t *testing.T, binder engine.Binder, sql string) *Tree {
	t.Helper()
	tree, err := Parse(t.Context(), binder, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return tree
}

// Parsing fails on a key that DuckDB has renamed. This finds a renamed kind or
// constant, which would only stop matching.
func TestDuckDBHasEveryWord(t *testing.T) {
	binder, trees := enginetest.New(t).Binder(""), ""
	for _, sql := range everyForm {
		encoded, err := binder.Parse(t.Context(), sql)
		if err != nil {
			t.Fatal(err)
		}
		trees += encoded
	}
	var source []byte
	for _, name := range []string{"json.go", "queries.go", "tables.go", "expressions.go", "constants.go"} {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		source = append(source, text...)
	}
	words := regexp.MustCompile(`"[A-Z][A-Za-z_ ]+"`).FindAllString(string(source), -1)
	if len(words) < 60 {
		t.Fatalf("found only %q", words)
	}
	for _, word := range words {
		if !strings.Contains(trees, word) {
			t.Errorf("no tree has %s", word)
		}
	}
}

func TestATreePrintsAsDuckDBsOwnDoes(t *testing.T) {
	binder := enginetest.New(t).Binder("")
	for _, sql := range everyForm {
		encoded, _ := binder.Parse(t.Context(), sql)
		want, wantErr := binder.Print(t.Context(), encoded)
		if got, err := Print(t.Context(), binder, parse(t, binder, sql).Root); got != want || err != nil || wantErr != nil {
			t.Errorf("got %s, %v\nwant %s, %v", got, err, want, wantErr)
		}
	}
}

// renaming is a DuckDB that calls one key otherwise.
type renaming struct{ engine.Binder }

func (r renaming) Parse(ctx context.Context, sql string) (string, error) {
	encoded, err := r.Binder.Parse(ctx, sql)
	return strings.ReplaceAll(encoded, `"function_name"`, `"name_of_function"`), err
}

func TestARenamedKeyFailsTheQuery(t *testing.T) {
	if _, err := Parse(t.Context(), renaming{enginetest.New(t).Binder("")}, "SELECT f(1)"); pushdown.CodeOf(err) != pushdown.Internal || err == nil {
		t.Errorf("got %v", err)
	}
}

func TestNamesMeanTheCommonTablesInScope(t *testing.T) {
	binder := enginetest.New(t).Binder("")
	for sql, want := range map[string]string{
		"WITH a AS (FROM a), b AS (FROM A, b, c), c AS (FROM t) FROM a, c, s.a":  "a b c t s.a",
		"WITH RECURSIVE r AS (FROM r UNION FROM r, recurring.r) FROM r":          "r",
		"FROM (WITH a AS (FROM t) FROM a), a":                                    "t a",
		`WITH "İ" AS (FROM t) SELECT lead(1, (FROM i)) OVER (ORDER BY (FROM u))`: "t i u",
	} {
		var tables []string
		for name := range All[*TableName](parse(t, binder, sql).Root) {
			if name.Common == nil {
				tables = append(tables, strings.Join(name.Name, "."))
			}
		}
		if got := strings.Join(tables, " "); got != want {
			t.Errorf("%s reads %s, want %s", sql, got, want)
		}
	}
}

func TestOnlyRawNodesPrintAsRawSQL(t *testing.T) {
	binder := enginetest.New(t).Binder("")
	query := parse(t, binder, "SELECT 1 AS n, 'raw_sql_0_', 'a' FROM t AS u(RAW_SQL_1_)").Root.(*Select)
	table := &RawTable{Named: query.From.(*TableName).Aliases(), SQL: "SELECT 'raw_sql_1_'"}
	query.From, query.Items[2].(*Constant).Text = table, "a\x00b"
	Replace(&query.Items[0], &Raw{SQL: "2 + 3"})
	pieces, tables, err := PrintPieces(t.Context(), binder, query)
	const want = `SELECT (2 + 3) AS n, 'raw_sql_0_', (CAST('a' || chr(0) || 'b' AS VARCHAR)) FROM (SELECT 'raw_sql_1_') AS u(RAW_SQL_1_)`
	if got := strings.Join(pieces, ""); got != want || err != nil || pieces[tables[table]] != table.SQL {
		t.Errorf("got %q, %v, %v", pieces, tables, err)
	}
}
