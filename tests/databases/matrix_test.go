package databases_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"flightgate/tests/conformance"
)

// typeCase has values as the database is given them, and as a client sees them if that differs.
// "|" separates them. Text keeps to one case, since collations may differ.
type typeCase struct{ declared, stored, arrives, seen string }

// These arrive as text or JSON whose comparisons only its database can make.
const opaque, opaqueJSON = "opaque VARCHAR", "opaque JSON"

const postgresTypes = `CREATE EXTENSION citext; CREATE TYPE level AS ENUM ('low', 'medium', 'high', 'it''s');
	CREATE DOMAIN grade AS level; CREATE DOMAIN amount AS numeric; CREATE DOMAIN host AS inet; CREATE DOMAIN positive AS int CHECK (VALUE > 0);
	CREATE TYPE pair AS (name text, n positive); CREATE DOMAIN couple AS pair; CREATE TYPE item AS (price amount, inner_pair pair, tags text[]);
	CREATE TYPE route AS (via inet, n int); CREATE TYPE task AS (l level, n int)`

var postgresMatrix = []typeCase{
	{"bool", "true|false", "BOOLEAN", ""},
	{"int2", "-32768|32767|0", "SMALLINT", ""},
	{"int4", "-2147483648|2147483647|9", "INTEGER", ""},
	{"int8", "9223372036854775807|-9223372036854775808|10", "BIGINT", ""},
	{"oid", "4294967295|9|10", "BIGINT", ""},
	{"float4", "0.1|NaN|-Infinity", "FLOAT", "0.1|nan|-inf"},
	{"float8", "5e-324|NaN|1.7976931348623157e+308", "DOUBLE", "5e-324|nan|1.7976931348623157e+308"},
	{"numeric(10,2)", "3.14|-0.01|-99999999.99", "DECIMAL(10,2)", ""},
	{"numeric", "9007199254740993|9007199254740992|-1", "DECIMAL(38,0)", ""},
	{"numeric", "9.00|10.50|0.1", "DECIMAL(38,2)", "9.00|10.50|0.10"},
	{"numeric", "0.33333333333333333333|5.0000000000000000", "DECIMAL(38,20)", "0.33333333333333333333|5.00000000000000000000"},
	{"numeric(70,30)", "1.5|1e30", "DECIMAL(38,1)", "1.5|1000000000000000000000000000000.0"},
	{"amount", "0.125|-7", "DECIMAL(38,3)", "0.125|-7.000"},
	{"money", "9.00|10.00|-92233720368547758.08", "DECIMAL(19,2)", ""},
	{"text", "a|b|", "VARCHAR", ""},
	{"char(4)", "a|ab", "VARCHAR", ""},
	{"bytea", `\x00|\xff`, "BLOB", `\x00|\xFF`},
	{"uuid", "c4ca4238-a0b9-2382-0dcc-509a6f75849b|00000000-0000-0000-0000-000000000001", "UUID", ""},
	{"date", "2020-01-01|infinity|-infinity", "DATE", ""},
	{"time", "24:00:00|23:59:59.999999", "TIME", ""},
	{"timestamp", "1969-12-31 23:59:59.999999|infinity", "TIMESTAMP", ""},
	{"timestamptz", "2020-01-01 00:00:00+09|2019-12-31 16:00:00+00", "TIMESTAMP WITH TIME ZONE", "2019-12-31 15:00:00+00|2019-12-31 16:00:00+00"},
	{"interval", "1 month|31 days|-00:00:00.000001", "INTERVAL", ""},
	{"level", "medium|high|low|it's", "ENUM('low', 'medium', 'high', 'it''s')", ""},
	{"grade", "medium|high|low", "ENUM('low', 'medium', 'high', 'it''s')", ""},
	{"citext", "Ann@x.com|bob|ANN@x.com|Carl", opaque, ""},
	{"inet", "10.0.0.1|9.0.0.1|10.0.0.1/8|::1", opaque, ""},
	{"host", "10.0.0.1|9.0.0.1", opaque, ""},
	{"cidr", "10.0.0.0/8|9.0.0.0/8", opaque, ""},
	{"macaddr", "08:00:2b:01:02:03|00:00:00:00:00:ff", opaque, ""},
	{"timetz", "10:00:00+02|09:00:00+00", opaque, ""},
	{"varbit", "101|11|0", opaque, ""},
	{"int4range", "[10,20)|[9,11)|empty", opaque, ""},
	{"numrange", "[10.0,20)|[9,11)|[10,20)", opaque, ""},
	{"pg_lsn", "10/0|F/0", opaque, ""},
	{"jsonb", `{"b":1.0,"a":2}|10|9|{"a":2,"b":1}|"x"`, opaqueJSON, `{"a": 2, "b": 1.0}|10|9|{"a": 2, "b": 1}|"x"`},
	{"route", "(10.0.0.1,1)|(9.0.0.1,2)", opaque, ""},
	{"int4[]", "{10}|{9,NULL}|{}", "INTEGER[]", "[10]|[9, NULL]|[]"},
	{"int4[]", "{{10},{1}}|{{9},{2}}", "INTEGER[][]", "[[10], [1]]|[[9], [2]]"},
	{"amount[]", "{10.5,NULL}|{9}", "DECIMAL(38,1)[]", "[10.5, NULL]|[9.0]"},
	{"money[]", "{10}|{9.5}", "DECIMAL(19,2)[]", "[10.00]|[9.50]"},
	{"level[]", "{high}|{low,high}|{medium}", "ENUM('low', 'medium', 'high', 'it''s')[]", "[high]|[low, high]|[medium]"},
	{"pair", "(n,20)|(n,3)|(,)", `STRUCT("name" VARCHAR, n INTEGER)`, "{'name': n, 'n': 20}|{'name': n, 'n': 3}|{'name': NULL, 'n': NULL}"},
	{"couple", "(n,20)|(n,3)", `STRUCT("name" VARCHAR, n INTEGER)`, "{'name': n, 'n': 20}|{'name': n, 'n': 3}"},
	{"pair[]", `{"(n,20)",NULL}|{"(n,3)"}`, `STRUCT("name" VARCHAR, n INTEGER)[]`, "[{'name': n, 'n': 20}, NULL]|[{'name': n, 'n': 3}]"},
	{"task", "(high,1)|(low,2)", "STRUCT(l ENUM('low', 'medium', 'high', 'it''s'), n INTEGER)", "{'l': high, 'n': 1}|{'l': low, 'n': 2}"},
	{"item", `(10.25,"(a,1)","{x,y}")|(9,,)`, `STRUCT(price DECIMAL(38,2), inner_pair STRUCT("name" VARCHAR, n INTEGER), tags VARCHAR[])`,
		"{'price': 10.25, 'inner_pair': {'name': a, 'n': 1}, 'tags': [x, y]}|{'price': 9.00, 'inner_pair': NULL, 'tags': NULL}"},
}

var mysqlMatrix = []typeCase{
	{"TINYINT(1)", "1|0", "BOOLEAN", "true|false"},
	{"TINYINT(1)", "1|0|2|5|-128", "TINYINT", ""},
	{"MEDIUMINT", "-8388608|8388607", "INTEGER", ""},
	{"BIGINT UNSIGNED", "18446744073709551615|0|9223372036854775808", "UBIGINT", ""},
	{"YEAR", "2155|1901", "SMALLINT", ""},
	{"DECIMAL(6,2)", "9999.99|-0.05", "DECIMAL(6,2)", ""},
	{"DECIMAL(65,30)", "9007199254740993|9007199254740992|-0.25", "DECIMAL(38,2)", "9007199254740993.00|9007199254740992.00|-0.25"},
	{"DECIMAL(50,2)", "10|9.5", "DECIMAL(38,2)", "10.00|9.50"},
	{"DOUBLE", "0.1|-1e+300", "DOUBLE", ""},
	{"VARCHAR(9)", "b|a|", "VARCHAR", ""},
	{"VARBINARY(9)", "b|B", "BLOB", ""},
	{"DATE", "9999-12-31|0001-01-01", "DATE", ""},
	{"DATETIME(6)", "1969-12-31 23:59:59.999999|2024-02-29 00:00:00", "TIMESTAMP", ""},
	{"TIME(6)", "838:59:59|-00:00:01.000001|09:00:00", "INTERVAL", ""},
	{"ENUM('low', 'medium', 'high')", "medium|high|low", opaque, ""},
	{"SET('z', 'a')", "z,a|a|z", opaque, ""},
	{"INET6", "2001:db8::a|::1|f::", opaque, ""},
}

// SQLite's values are given as literals, which its columns may keep in any class.
var sqliteMatrix = []typeCase{
	{"INTEGER", "9223372036854775807|-9223372036854775808|10", "BIGINT", ""},
	{"REAL", "0.1|-1e+300", "DOUBLE", ""},
	{"TEXT", "'9'|'10'|''", "VARCHAR", "9|10|"},
	{"BLOB", "x'00'|x'FF'", "BLOB", `\x00|\xFF`},
	{"BOOLEAN", "1|0", "BOOLEAN", "true|false"},
	{"BOOLEAN", "'t'|'f'", "BOOLEAN", "true|false"},
	{"DECIMAL(10,2)", "2.99|10|-0.07", "DECIMAL(10,2)", "2.99|10.00|-0.07"},
	{"DECIMAL(18,6)", "12345678901.1|9", "DECIMAL(18,6)", "12345678901.100000|9.000000"},
	{"NUMERIC", "9007199254740993|9007199254740992|0.1", "DECIMAL(38,1)", "9007199254740993.0|9007199254740992.0|0.1"},
	{"NUMERIC", "1e+300|0.5", "DOUBLE", ""},
	{"DATE", "'2024-02-29'|'0001-01-01'", "DATE", "2024-02-29|0001-01-01"},
	{"DATE", "1709164800|0", "DATE", "2024-02-29|1970-01-01"},
	{"DATETIME", "'2024-02-29 10:00:00.000001'|'1969-12-31 23:59:59'", "TIMESTAMP", "2024-02-29 10:00:00.000001|1969-12-31 23:59:59"},
	{"DATETIME", "1700000000|-1|1700000000.25", "TIMESTAMP", "2023-11-14 22:13:20|1969-12-31 23:59:59|2023-11-14 22:13:20.25"},
	{"DATETIME", "2460000.5|2460000|2460000.75", "TIMESTAMP", "2023-02-25 00:00:00|2023-02-24 12:00:00|2023-02-25 06:00:00"},
	{"", "9|100|9007199254740993", "BIGINT", ""},
	{"", "9|100.5", "DOUBLE", "9.0|100.5"},
	{"", "'9'|'100'", "VARCHAR", "9|100"},
	{"", "x'00'|x'FF'", "BLOB", `\x00|\xFF`},
	{"", "'b'|100|9|0.30000000000000004|'a'|x'FF'", opaque, `b|100|9|0.30000000000000004|a|\xFF`},
	{"STRING", "'b'|'7x'|'!'", "VARCHAR", "b|7x|!"},
}

func TestTypeMatrix(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		if w.kind == "postgres" {
			w.direct(postgresTypes)
		}
		for i, c := range map[string][]typeCase{"postgres": postgresMatrix, "mysql": mysqlMatrix, "sqlite": sqliteMatrix}[w.kind] {
			t.Run(c.declared, func(t *testing.T) {
				each := *w
				each.t = t
				each.checkType(fmt.Sprint("t", i), c)
			})
		}
	})
}

// checkType compares the gateway with the database itself, by the ids of the rows that each finds.
func (w *writable) checkType(table string, c typeCase) {
	stored, seen := strings.Split(c.stored, "|"), strings.Split(cmp.Or(c.seen, c.stored), "|")
	rows := []string{"(99, NULL)"}
	for id, value := range stored {
		if w.kind != "sqlite" {
			stored[id] = conformance.Literal(value)
		}
		rows = append(rows, fmt.Sprintf("(%d, %s)", id, stored[id]))
	}
	w.direct(fmt.Sprintf("CREATE TABLE %s (id int, x %s); CREATE INDEX by_%[1]s ON %[1]s (x); INSERT INTO %[1]s VALUES %[3]s", table, c.declared, strings.Join(rows, ", ")))
	from := " FROM " + table + " WHERE id < 99"
	w.reads("SELECT typeof(x)"+from+" LIMIT 1", strings.TrimPrefix(c.arrives, "opaque "))
	w.reads("SELECT x::VARCHAR FROM "+table+" ORDER BY id", strings.Join(seen, ";")+";NULL")
	w.checkPassedType(table, c, strings.Join(seen, ";")+";NULL")
	agrees := func(query, want string) {
		w.t.Helper()
		if got, err := w.read(query, nil); err != nil || got != want {
			w.t.Errorf("%s: got %s and %v, want %s", query, got, err, want)
		}
		got, err := w.read(query, conformance.Settings{"pushdown": "off"})
		if isRefused := strings.HasPrefix(c.arrives, "opaque") && strings.Contains(fmt.Sprint(err), "types"); !isRefused && (err != nil || got != want) {
			w.t.Errorf("%s, without pushdown: got %s and %v, want %s", query, got, err, want)
		}
	}
	for _, order := range []string{"x, id", "x DESC, id LIMIT 1"} {
		agrees("SELECT id"+from+" ORDER BY "+order, w.stored("SELECT id"+from+" ORDER BY "+order))
	}
	column := "x"
	if c.declared == "grade" { // a domain over an enum has no operators
		column = "x::level"
	}
	for _, test := range []string{"=", "<", ">="} {
		own := stored[0]
		if w.kind == "postgres" {
			own += "::" + strings.Replace(c.declared, "grade", "level", 1)
		}
		agrees(fmt.Sprintf("SELECT id%s AND x %s %s ORDER BY id", from, test, conformance.Literal(seen[0])),
			w.stored(fmt.Sprintf("SELECT id%s AND %s %s %s ORDER BY id", from, column, test, own)))
	}
	for call, order := range map[string]string{"min": "", "max": " DESC"} {
		if w.kind == "mysql" && c.arrives == opaque { // where they do not follow ORDER BY
			agrees("SELECT "+call+"(x)"+from, w.stored("SELECT "+call+"(x)"+from))
		} else if id, err := strconv.Atoi(w.stored("SELECT id" + from + " ORDER BY x" + order + " LIMIT 1")); err != nil {
			w.t.Error(err)
		} else if w.stored(fmt.Sprintf("SELECT count(*)%s AND %s = (SELECT %[2]s FROM %s WHERE id = %d)", from, column, table, id)) == "1" { // or any of the equals will do
			agrees("SELECT "+call+"(x)::VARCHAR"+from, seen[id])
		}
	}
	agrees("SELECT count(DISTINCT x)"+from, w.stored("SELECT count(DISTINCT x)"+from))
}

// read returns a query's rows as "a,b;c,d".
func (w *writable) read(query string, settings conformance.Settings) (string, error) {
	result, _, err := w.Query(conformance.Case{SQL: query, Settings: settings})
	var lines []string
	for _, row := range result.Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = "NULL"; value != nil {
				values[i] = fmt.Sprint(value)
			}
		}
		lines = append(lines, strings.Join(values, ","))
	}
	return strings.Join(lines, ";"), err
}

// reads checks a query with and without pushdown.
func (w *writable) reads(query, want string) {
	w.t.Helper()
	for _, settings := range []conformance.Settings{nil, {"pushdown": "off"}} {
		if got, err := w.read(query, settings); err != nil || got != want {
			w.t.Errorf("%s, with %v\n got %s and %v\nwant %s", query, settings, got, err, want)
		}
	}
}

func (w *writable) fails(query string, mentions ...string) {
	w.t.Helper()
	got, err := w.read(query, nil)
	for _, mention := range mentions {
		if !strings.Contains(fmt.Sprint(err), mention) {
			w.t.Errorf("%s: got %s and %v, want an error about %s", query, got, err, mention)
		}
	}
}
