package databases_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/services"
)

// pgTypeCases pairs values in PostgreSQL with what clients should see, which is
// the same where it is left empty. "|" separates them.
var pgTypeCases = []struct{ remote, values, native, seen string }{
	{"bool", "true|false", "BOOLEAN", ""},
	{"int2", "-32768|32767", "SMALLINT", ""},
	{"int8", "-9223372036854775808|9223372036854775807", "BIGINT", ""},
	{"float4", "0.1|NaN|-Infinity", "FLOAT", ""},
	{"numeric(10,2)", "3.14|-0.01|0|10000|-99999999.99", "DECIMAL(10,2)", ""},
	{"numeric(38,0)", "99999999999999999999999999999999999999|-1e37|1", "DECIMAL(38,0)", ""},
	{"numeric(38,37)", "-9.9999999999999999999999999999999999999|1e-37|1", "DECIMAL(38,37)", ""},
	{"numeric(3,-2)", "12300|-100", "DECIMAL(5,0)", ""},
	{"numeric(2,5)", "0.00099|-0.00001", "DECIMAL(5,5)", ""},
	{"char(10)", "BUILDING| a|", "VARCHAR", ""},
	{"varchar(5)", "a |a|B|天地", "VARCHAR", ""},
	{"name", "a|B", "VARCHAR", ""},
	{`"char"`, "a|B", "VARCHAR", ""},
	{"text COLLATE blind", "a|A|á|b", "VARCHAR", ""},
	{`text COLLATE "C"`, "a|B|" + strings.Repeat("long", 100_000), "VARCHAR", ""},
	{"price", "1.25|-1", "DECIMAL(6,2)", ""},
	{"label", "a|B", "VARCHAR", ""},
	{"bytea", `\x00ff|\x|\x7f`, "BLOB", `\x00\xFF||\x7F`},
	{"uuid", "c4ca4238-a0b9-2382-0dcc-509a6f75849b|00000000-0000-0000-0000-000000000001", "UUID", ""},
	{"json", `{"b":1,  "a":2}|null`, "JSON", ""},
	{"date", "2020-01-01|infinity|-infinity|0044-03-15 BC|12345-01-01", "DATE", "2020-01-01|infinity|-infinity|0044-03-15 (BC)|12345-01-01"},
	{"time", "00:00:00|23:59:59.999999", "TIME", ""},
	{"timestamp", "1969-12-31 23:59:59.999999|infinity|-infinity", "TIMESTAMP", ""},
	{"timestamptz", "2020-01-01 00:00:00+09|infinity|-infinity", "TIMESTAMPTZ", ""},
	{"interval", "1 year 2 months 3 days 4 hours|-1 microsecond|30 days|1 month", "INTERVAL", ""},
	{"int4[]", "{1,NULL,3}|{}|{7,8}", "INTEGER[]", "[1,NULL,3]|[]|[7,8]"},
	{"int4[][]", "{{1,2,3},{NULL,5,6}}|{}", "INTEGER[][]", "[[1,2,3],[NULL,5,6]]|[]"},
	{"char(3)[]", `{a,NULL,bc}`, "VARCHAR[]", "[a,NULL,bc]"},
	{"bool[]", "{t,NULL,f}", "BOOLEAN[]", "[true,NULL,false]"},
	{"price[]", "{1.5,NULL}", "DECIMAL(6,2)[]", "[1.5,NULL]"},
	{"pair", "{1,2}", "SMALLINT[]", "[1,2]"},
	{"uuid[]", "{00000000-0000-0000-0000-000000000001}", "UUID[]", "[00000000-0000-0000-0000-000000000001]"},
	{"point", "(0.30000000000000004,2)", "VARCHAR", ""},
}

func pgRowsOf(values string) string {
	rows := []string{"(0, NULL)"}
	for i, value := range strings.Split(values, "|") {
		if value != "NULL" {
			value = conformance.Literal(value)
		}
		rows = append(rows, fmt.Sprintf("(%d, %s)", i+1, value))
	}
	return strings.Join(rows, ", ")
}

func TestPostgresTypes(t *testing.T) {
	db := services.Postgres(t)
	db.Exec(pgBlindCollation + `;
		CREATE DOMAIN amount AS numeric(6,2); CREATE DOMAIN price AS amount; CREATE DOMAIN label AS varchar(3);
		CREATE DOMAIN pair AS int2[]`)
	for _, setting := range []string{"DateStyle = 'German'", "IntervalStyle = 'iso_8601'", "extra_float_digits = -3", "TimeZone = 'Asia/Tokyo'"} {
		db.Exec("ALTER DATABASE " + db.Name + " SET " + setting)
	}
	const create = "CREATE TABLE t%[1]d (id INTEGER, x %[2]s); INSERT INTO t%[1]d VALUES %[3]s;"
	var native strings.Builder
	for i, c := range pgTypeCases {
		db.Exec(fmt.Sprintf(create, i, c.remote, pgRowsOf(c.values)))
		fmt.Fprintf(&native, create, i, c.native, pgRowsOf(cmp.Or(c.seen, c.values)))
	}
	g := pgServe(t, db.URL, jdbc.Options{}, native.String())
	for i, c := range pgTypeCases {
		t.Run(c.remote, func(t *testing.T) {
			queries := []string{"SELECT * FROM @", "SELECT count(x), count(DISTINCT x) FROM @", "SELECT id FROM @ WHERE x IS NULL"}
			if first, _, _ := strings.Cut(cmp.Or(c.seen, c.values), "|"); c.native != "JSON" && c.native != "INTERVAL" {
				value := conformance.Literal(first) + "::" + c.native
				queries = append(queries, "SELECT min(x), max(x) FROM @", "SELECT x FROM @ ORDER BY x DESC LIMIT 2",
					"SELECT id FROM @ WHERE x = "+value, "SELECT id FROM @ WHERE x > "+value, "SELECT id FROM @ WHERE x <> "+value)
			}
			for _, query := range queries {
				g.CheckAll(t, strings.Replace(query, "@", fmt.Sprint("t", i), 1))
			}
		})
	}
}

func TestPostgresValuesThatDoNotFit(t *testing.T) {
	db := services.Postgres(t)
	db.Exec(`CREATE TABLE t (id int, late timestamp, long interval);
		INSERT INTO t VALUES (1, '294276-01-01', '3000000 hours')`)
	g := pgServe(t, db.URL, jdbc.Options{}, "")
	for _, column := range []string{"late", "long"} {
		_, _, err := g.Query(conformance.Case{SQL: "SELECT " + column + " FROM t"})
		if err == nil || !strings.Contains(err.Error(), `column "`+column) {
			t.Errorf("%s: %v", column, err)
		}
	}
	pgExpect(t, g, "SELECT id FROM t", "[[1]]")
}

func TestPostgresRelations(t *testing.T) {
	db := services.Postgres(t)
	db.Exec(`CREATE SCHEMA "Sales"; CREATE TABLE "Sales".orders AS SELECT 1 AS id; CREATE VIEW v AS SELECT id + 1 AS id FROM "Sales".orders;
		CREATE MATERIALIZED VIEW m AS SELECT 3 AS id; CREATE SEQUENCE s; CREATE VIEW writes AS SELECT nextval('s');
		CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE f (id int NOT NULL) SERVER files OPTIONS (program 'echo 4; echo', format 'csv')`)
	g := pgServe(t, db.URL, jdbc.Options{}, "")
	pgExpect(t, g, "SELECT table_schema || '.' || table_name FROM information_schema.tables ORDER BY 1",
		"[[Sales.orders] [public.f] [public.m] [public.v] [public.writes]]")
	pgExpect(t, g, "FROM sales.ORDERS, v, m", "[[1 2 3]]")
	pgExpect(t, g, "FROM f ORDER BY id DESC LIMIT 1", "[[4]]")
	pgExpect(t, g, "FROM v USING SAMPLE 100% (system)", "[[2]]")
	g.CheckRefused(t, "FROM writes", "read-only transaction")
}

func TestPostgresOtherEncodings(t *testing.T) {
	db := services.Postgres(t)
	const table = "CREATE TABLE t (s text); INSERT INTO t VALUES ('a'), ('B'), ('é'), ('€'), (NULL)"
	db.Exec("CREATE DATABASE " + db.Name + "win TEMPLATE template0 ENCODING 'WIN1252' LOCALE_PROVIDER libc LOCALE 'C'")
	pgSession(t, db.URL+"win?client_encoding=UTF8")(table)
	pgServe(t, db.URL+"win", jdbc.Options{}, table).CheckAll(t, "FROM t", "SELECT max(s), sum(strlen(s)) FROM t",
		"FROM t WHERE s > 'é'", "FROM t WHERE s IN ('a', '天')", "FROM t WHERE s = 'B'", "FROM t ORDER BY s DESC LIMIT 1")
}
