package statement

import (
	"reflect"
	"strings"
	"testing"

	"flightgate/pushdown"
)

func TestParseWritesAndViews(t *testing.T) {
	none := map[string]string{}
	for sql, want := range map[string]Statement{
		"create table a.b (x decimal(9, 2), `y z` struct(a int, b text)) partitioned by (d date)": CreateTable{
			Name: []string{"a", "b"}, PartitionBy: []string{"d"}, Options: none,
			Columns: []ColumnDefinition{{"x", "decimal(9, 2)"}, {"y z", "struct(a int, b text)"}, {"d", "date"}},
		},
		"CREATE OR REPLACE TABLE t USING Parquet PARTITIONED BY (a, b) WITH (compression = 'snappy') AS FROM u;": CreateTable{
			Name: []string{"t"}, Replace: true, PartitionBy: []string{"a", "b"}, SQL: "FROM u",
			Options: map[string]string{"format": "parquet", "compression": "snappy"},
		},
		"INSERT INTO t (a, b) VALUES (1, ';')": Insert{Name: []string{"t"}, Columns: []string{"a", "b"}, SQL: "VALUES (1, ';')"},
		"INSERT INTO t (SELECT 1)":             Insert{Name: []string{"t"}, SQL: "(SELECT 1)"},
		"INSERT OVERWRITE TABLE t PARTITION (d = f(1, ')') -- c\n, e) BY NAME FROM u": Insert{
			Name: []string{"t"}, Overwrite: true, ByName: true, Partition: []PartitionValue{{"d", "f(1, ')')"}, {"e", ""}}, SQL: "FROM u",
		},
		"CREATE TABLE t (a INT NOT NULL DEFAULT -1 UNIQUE, b TEXT NULL, CONSTRAINT k PRIMARY KEY (a, b))": CreateTable{
			Name: []string{"t"}, Options: none, Columns: []ColumnDefinition{{"a", "INT"}, {"b", "TEXT"}},
			Constraints: Constraints{PrimaryKey: []string{"a", "b"}, Unique: [][]string{{"a"}}, NotNull: []string{"a"}, Defaults: map[string]string{"a": "-1"}},
		},
		"DROP TABLE IF EXISTS t PURGE":        DropTable{Name: []string{"t"}, IfExists: true, Purge: true},
		"CREATE TEMP VIEW v (a) AS SELECT 1;": CreateView{Name: []string{"v"}, Temporary: true, Columns: []string{"a"}, SQL: "SELECT 1"},
		"CREATE VIEW v (a INT) USING CSV OPTIONS (paths ['x', 'y'], Header true)": CreateView{
			Name: []string{"v"},
			Using: &pushdown.Definition{
				Format: "csv", Paths: []string{"x", "y"}, Options: map[string]string{"schema": "a INT", "header": "true"},
			},
		},
		"ANALYZE TABLE t COMPUTE STATISTICS": Analyze{Name: []string{"t"}},
	} {
		if got, err := Parse(sql); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %#v, %v\nwant %#v", sql, got, err, want)
		}
	}
}

func TestParseRefusesBadWrites(t *testing.T) {
	for sql, want := range map[string]string{
		"EXPLAIN INSERT INTO t VALUES (1)":                    "only a query",
		"CREATE TABLE t":                                      "end of input",
		"CREATE TABLE t (id INT CHECK (id > 0))":              "not CHECK",
		"CREATE TABLE t (a INT PRIMARY KEY, PRIMARY KEY (a))": "only one primary key",
		"EXPLAIN WITH k AS (FROM u) DELETE FROM t":            "not DELETE",
		"INSERT INTO t VALUES (1) RETURNING *":                "RETURNING is not supported",
		"DELETE FROM t WHERE":                                 "end of input",
		"DELETE FROM t WHERE (a = 1; DROP TABLE t":            "several statements",
		"DELETE FROM t WHERE a) OR (true":                     "syntax error",
		"UPDATE t SET (a, b) = (1)":                           "one value for each",
		"MERGE INTO t USING s WHEN MATCHED THEN DELETE":       "syntax error",
		"OPTIMIZE t ORDER BY a LIMIT 1":                       "syntax error",
		"ALTER TABLE t DROP COLUMN a FOREVER":                 "syntax error",
		"CREATE TABLE t (id INT":                              "end of input",
		"INSERT INTO t":                                       "end of input",
		"INSERT INTO t VALUES (1); DROP TABLE t":              "several statements",
		"INSERT INTO t PARTITION (a = 1; SELECT 1)":           "syntax error",
		"INSERT OVERWRITE t FROM u ON CONFLICT DO NOTHING":    "cannot be used",
		"INSERT INTO t PARTITION (a = ) VALUES (1)":           "syntax error",
		"CREATE TABLE t AS COPY u TO 'f'":                     "not allowed",
		"CREATE VIEW v USING csv OPTIONS (header 'x')":        "needs a path",
	} {
		if _, err := Parse(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", sql, err, want)
		}
	}
}

func TestEditsAreCutAtTheirOwnKeywords(t *testing.T) {
	for sql, want := range map[string]Edit{
		"WITH update AS (FROM u) UPDATE t x SET a = b IS DISTINCT FROM ?, c = DEFAULT FROM u WHERE u.where = ? -- why": {
			Verb: "UPDATE", With: "WITH update AS (FROM u)", Alias: "x", Source: "u", Condition: "u.where = $2",
			Clauses: []Clause{{Columns: []string{"a", "c"}, Values: []string{"b IS DISTINCT FROM $1", ""}}},
		},
		"MERGE INTO t USING a JOIN b ON x = '?' ON y WHEN MATCHED AND CASE WHEN p THEN q END THEN DELETE WHEN NOT MATCHED THEN INSERT BY NAME": {
			Verb: "MERGE", Source: "a JOIN b ON x = '?'", Condition: "y",
			Clauses: []Clause{{If: "CASE WHEN p THEN q END", Action: DoDelete}, {When: NotMatched, Action: DoInsert, Pairing: ByName}},
		},
		"INSERT INTO t FROM a JOIN b ON conflict = 1 ON CONFLICT (id) DO UPDATE SET n = $n WHERE p": {
			Verb: "INSERT", Upsert: &Upsert{Rows: Insert{Name: []string{"t"}, SQL: "FROM a JOIN b ON conflict = 1"}, Key: []string{"id"}},
			Clauses: []Clause{{If: "p", Columns: []string{"n"}, Values: []string{"$n"}}, {When: NotMatched, Action: DoInsert, Pairing: ByName}},
		},
	} {
		want.SQL, want.Name = sql, []string{"t"}
		if got, err := Parse(sql); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %#v, %v\nwant %#v", sql, got, err, want)
		}
	}
}
