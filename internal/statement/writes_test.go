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
		"EXPLAIN INSERT INTO t VALUES (1)":             "only a query",
		"CREATE TABLE t":                               "end of input",
		"CREATE TABLE t (id INT PRIMARY KEY)":          "not PRIMARY",
		"CREATE TABLE t (id INT":                       "end of input",
		"INSERT INTO t":                                "end of input",
		"INSERT INTO t VALUES (1); DROP TABLE t":       "several statements",
		"INSERT INTO t PARTITION (a = 1; SELECT 1)":    "syntax error",
		"INSERT OR REPLACE INTO t VALUES (1)":          "syntax error",
		"INSERT INTO t PARTITION (a = ) VALUES (1)":    "syntax error",
		"CREATE TABLE t AS COPY u TO 'f'":              "not allowed",
		"CREATE VIEW v USING csv OPTIONS (header 'x')": "needs a path",
	} {
		if _, err := Parse(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", sql, err, want)
		}
	}
}
