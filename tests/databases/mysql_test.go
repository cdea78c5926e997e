package databases_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"flightgate/jdbc"
	"flightgate/jdbc/mysql"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

var mysqlTypes = map[string]string{
	"UTINYINT": "TINYINT UNSIGNED", "UINTEGER": "INT UNSIGNED", "UBIGINT": "BIGINT UNSIGNED", "BLOB": "VARBINARY(20)",
	"TIMESTAMP": "DATETIME(6)", "TIMESTAMP WITH TIME ZONE": "TIMESTAMP(6) NULL",
}

func mysqlName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// mysqlLiteral is DuckDB SQL that spells a column's value for MySQL.
func mysqlLiteral(name, duckType string) string {
	format, special := map[string]string{
		"VARCHAR": "'_utf8mb4 X''' || hex(%s) || ''''", "BLOB": "'X''' || hex(%s) || ''''",
		"BOOLEAN": "%s::VARCHAR", "FLOAT": "%s::DOUBLE::VARCHAR", "TIMESTAMP WITH TIME ZONE": "'''' || %s::TIMESTAMP || ''''",
	}[duckType]
	if !special {
		format = "'''' || %s || ''''"
	}
	return "coalesce(" + fmt.Sprintf(format, conformance.Quote(name)) + ", 'NULL')"
}

// mysqlCopy copies a native table, with its text in columns of the given type.
func mysqlCopy(t testing.TB, native *conformance.Native, db *services.Database, table, text string) {
	columns, err := native.Rows("DESCRIBE " + conformance.Quote(table))
	harness.Must(t, err)
	var declarations, literals []string
	for _, column := range columns {
		name, duckType := column[0].(string), column[1].(string)
		declared := duckType
		if duckType == "VARCHAR" {
			declared = text
		} else if other, differs := mysqlTypes[duckType]; differs {
			declared = other
		}
		declarations, literals = append(declarations, mysqlName(name)+" "+declared), append(literals, mysqlLiteral(name, duckType))
	}
	db.Exec("CREATE TABLE " + mysqlName(table) + " (" + strings.Join(declarations, ", ") + ")")
	rows := native.Strings(t, "SELECT concat_ws(',', "+strings.Join(literals, ", ")+") FROM "+conformance.Quote(table))
	for chunk := range slices.Chunk(rows, 5000) {
		db.Exec("INSERT INTO " + mysqlName(table) + " VALUES (" + strings.Join(chunk, "),(") + ")")
	}
}

func mysqlOpen(t testing.TB, url string, options jdbc.Options) pushdown.Source {
	source, err := mysql.Open(url, options)
	harness.Must(t, err)
	return source
}

// mysqlServe serves a database beside native tables that hold, by hand, what clients should see.
func mysqlServe(t *testing.T, url string, options jdbc.Options, nativeTables string) *conformance.Gateway {
	native := conformance.NewNative(t)
	if nativeTables != "" {
		native.Exec(t, nativeTables)
	}
	return conformance.Serve(t, native, mysqlOpen(t, url, options))
}

// mysqlMain lets parallel tests take turns with the server's one database called main.
var mysqlMain sync.Mutex

func mysqlFixture(text string, prepare func(*services.Database, conformance.Table) jdbc.TableOptions) conformance.Fixture {
	var proxy *services.Proxy
	const exact = pushdown.Exact
	return conformance.Fixture{
		Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
			db, options := services.MariaDB(t), jdbc.Options{Tables: map[string]jdbc.TableOptions{}}
			mysqlMain.Lock()
			t.Cleanup(mysqlMain.Unlock)
			db.Exec("CREATE DATABASE main") // the suite's name for the default schema
			t.Cleanup(func() { db.Exec("DROP DATABASE main") })
			for _, table := range tables {
				mysqlCopy(t, native, db, table.Name, text)
				for _, column := range table.Indexed {
					db.Exec("ALTER TABLE " + table.Name + " ADD INDEX (" + column + ")")
				}
				options.Tables[table.Name] = prepare(db, table)
				db.Exec(fmt.Sprintf("RENAME TABLE %s TO main.%[1]s", mysqlName(table.Name)))
			}
			url := db.URL
			if len(tables) == 1 { // only the claims are costed
				proxy = db.Proxy()
				url = proxy.URL
			}
			return mysqlOpen(t, strings.TrimSuffix(url, db.Name)+"main", options)
		},
		Cost:      func() int64 { return proxy.Bytes() },
		Lacks:     []conformance.Trait{conformance.NonFinite, conformance.Nested, conformance.Exotic, conformance.EarlyInstants},
		SlowScans: true,
		Claims: conformance.Claims{
			Equality: exact, Range: exact, In: exact, IsNull: exact, TextEquality: exact, TextRange: exact, TextPrefix: exact,
			Count: exact, MinMax: exact, Sum: exact, GroupBy: exact, Limit: true, TopN: true, Columns: true,
			Trees: true, TreesLack: []string{"FULL JOIN"},
		},
	}
}

func TestMySQLConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, mysqlFixture("VARCHAR(255)", unprepared))
}

func TestMySQLRandomWithIndexesAndRanges(t *testing.T) {
	t.Parallel()
	conformance.RunRandom(t, mysqlIndexed())
}

func mysqlIndexed() conformance.Fixture {
	return mysqlFixture("TEXT COLLATE utf8mb4_unicode_ci", func(db *services.Database, table conformance.Table) jdbc.TableOptions {
		keys := strings.Fields("id flag i32 i64 u64 f32 f64 d9 d30 txt(20) bin dt ts tz q(9)")
		db.Exec("ALTER TABLE " + table.Name + " ADD INDEX (" + strings.Join(keys, "), ADD INDEX (") + ")")
		if table.PartitionBy == nil {
			return jdbc.TableOptions{}
		}
		return jdbc.TableOptions{PartitionColumn: table.PartitionBy[0], Partitions: 3}
	})
}
