package databases_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"flightgate/jdbc"
	"flightgate/jdbc/postgres"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

// pgField is DuckDB SQL that spells a column's value in PostgreSQL's CSV.
func pgField(name, duckType string) string {
	value := conformance.Quote(name) + "::VARCHAR"
	if duckType == "BLOB" {
		value = `'\x' || hex(` + conformance.Quote(name) + ")"
	}
	return `coalesce('"' || replace(` + value + `, '"', '""') || '"', '')`
}

// pgCopy copies a native table, as a partitioned one if it asks to be.
func pgCopy(t testing.TB, native *conformance.Native, db *services.Database, table conformance.Table, text string) {
	name := conformance.Quote(table.Name)
	columns, err := native.Rows("DESCRIBE " + name)
	harness.Must(t, err)
	declare := strings.NewReplacer("VARCHAR", text, "DOUBLE", "float8", "FLOAT", "float4", "BLOB", "bytea")
	var declarations, fields []string
	for _, column := range columns {
		name, duckType := column[0].(string), column[1].(string)
		declarations, fields = append(declarations, conformance.Quote(name)+" "+declare.Replace(duckType)), append(fields, pgField(name, duckType))
	}
	create := "CREATE TABLE " + name + " (" + strings.Join(declarations, ", ") + ")"
	if table.PartitionBy != nil {
		create += fmt.Sprintf(` PARTITION BY HASH (%s); CREATE SCHEMA parts;
			CREATE TABLE parts.even PARTITION OF %[2]s FOR VALUES WITH (MODULUS 2, REMAINDER 0);
			CREATE TABLE parts.odd PARTITION OF %[2]s FOR VALUES WITH (MODULUS 2, REMAINDER 1)`, table.PartitionBy[0], name)
	}
	db.Exec(create)
	rows := native.Strings(t, "SELECT concat_ws(',', "+strings.Join(fields, ", ")+") || chr(10) FROM "+name)
	conn, err := pgconn.Connect(t.Context(), db.URL)
	harness.Must(t, err)
	_, err = conn.CopyFrom(t.Context(), strings.NewReader(strings.Join(rows, "")), "COPY "+name+" FROM STDIN (FORMAT csv)")
	harness.Must(t, err)
	harness.Must(t, conn.Close(context.Background()))
	for _, column := range table.Indexed {
		db.Exec("CREATE INDEX ON " + name + " (" + column + "); ANALYZE " + name + " (" + column + ")")
	}
}

func pgOpen(t testing.TB, url string, options jdbc.Options) pushdown.Source {
	source, err := postgres.Open(url, options)
	harness.Must(t, err)
	return source
}

// pgServe serves a database beside native tables that hold, by hand, what clients should see.
func pgServe(t *testing.T, url string, options jdbc.Options, nativeTables string, adjustments ...func(*harness.Options)) *conformance.Gateway {
	native := conformance.NewNative(t)
	if nativeTables != "" {
		native.Exec(t, nativeTables)
	}
	return conformance.Serve(t, native, pgOpen(t, url, options), adjustments...)
}

func pgExpect(t *testing.T, g *conformance.Gateway, query, want string) {
	t.Helper()
	if got := fmt.Sprint(g.Rows(t, query, nil)); got != want {
		t.Errorf("%s gave %s, want %s", query, got, want)
	}
}

func pgFixture(text string, prepare func(*services.Database, conformance.Table) jdbc.TableOptions) conformance.Fixture {
	var proxy *services.Proxy
	const exact = pushdown.Exact
	return conformance.Fixture{
		Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
			db, options := services.Postgres(t), jdbc.Options{Tables: map[string]jdbc.TableOptions{}}
			for _, table := range tables {
				pgCopy(t, native, db, table, text)
				options.Tables[table.Name] = prepare(db, table)
				// Some cases name DuckDB's default schema.
				db.Exec(fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS main; CREATE VIEW main.%s AS TABLE %[1]s", conformance.Quote(table.Name)))
			}
			if len(tables) > 1 { // only the claims are costed
				return pgOpen(t, db.URL, options)
			}
			proxy = db.Proxy()
			return pgOpen(t, proxy.URL, options)
		},
		Cost:      func() int64 { return proxy.Bytes() },
		Lacks:     []conformance.Trait{conformance.Unsigned, conformance.NULInText, conformance.Nested, conformance.Exotic},
		SlowScans: true,
		Claims: conformance.Claims{
			Equality: exact, Range: exact, In: exact, IsNull: exact, TextEquality: exact, TextRange: exact, TextPrefix: exact,
			Count: exact, MinMax: exact, Sum: exact, GroupBy: exact, Limit: true, TopN: true, Columns: true, Trees: true,
		},
	}
}

func unprepared(*services.Database, conformance.Table) jdbc.TableOptions { return jdbc.TableOptions{} }

func TestPostgresConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, pgFixture("text", unprepared))
}

const pgBlindCollation = "CREATE COLLATION IF NOT EXISTS blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"

func TestPostgresRandomWithIndexesAndRanges(t *testing.T) {
	t.Parallel()
	conformance.RunRandom(t, pgIndexed())
}

func pgIndexed() conformance.Fixture {
	return pgFixture("varchar(200)", func(db *services.Database, table conformance.Table) jdbc.TableOptions {
		db.Exec(pgBlindCollation + "; ALTER TABLE " + table.Name + " ALTER txt TYPE text COLLATE blind")
		for _, key := range strings.Fields("id flag i32 i64 f32 f64 d9 d30 txt bin dt ts tz q") {
			db.Exec("CREATE INDEX ON " + table.Name + " (" + key + ")")
		}
		return jdbc.TableOptions{PartitionColumn: map[string]string{"flat": "dt", "parted": "i64", "few": "id"}[table.Name], Partitions: 3}
	})
}
