package databases_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
)

// writtenTypes gives two values of each type, and what PostgreSQL, MariaDB and
// SQLite return it as: "=" for the same, and "" if these values cannot go there.
var writtenTypes = []struct{ name, values, postgres, mysql, sqlite string }{
	{"BOOLEAN", "true, false", "=", "=", "="},
	{"TINYINT", "-128, 127", "SMALLINT", "=", "BIGINT"},
	{"SMALLINT", "-32768, 32767", "=", "=", "BIGINT"},
	{"INTEGER", "-2147483648, 2147483647", "=", "=", "BIGINT"},
	{"BIGINT", "-9223372036854775808, 9223372036854775807", "=", "=", "="},
	{"UTINYINT", "0, 255", "SMALLINT", "=", "BIGINT"},
	{"USMALLINT", "0, 65535", "INTEGER", "=", "BIGINT"},
	{"UINTEGER", "0, 4294967295", "BIGINT", "=", "BIGINT"},
	{"UBIGINT", "0, 18446744073709551615", "DECIMAL(20,0)", "=", ""},
	{"FLOAT", "'0.1', '-3.4e38'", "=", "=", "DOUBLE"},
	{"DOUBLE", "'5e-324', '1.7976931348623157e308'", "=", "=", "="},
	{"DOUBLE", "'nan', '-inf'", "=", "", ""},
	{"DECIMAL(15,2)", "'-0.01', '9999999999999.99'", "=", "=", "="},
	{"DECIMAL(9,4)", "'0', '10000'", "=", "=", "="},
	{"DECIMAL(38,9)", "'-0.000000001', '99999999999999999999999999999.999999999'", "=", "=", ""},
	{"VARCHAR", `'', 'é😀 \N''"' || chr(9) || chr(10) || chr(13) || ' '`, "=", "=", "="},
	{"BLOB", `'', '\x00\xFF\x5C'`, "=", "=", "="},
	{"UUID", "'00000000-0000-0000-0000-000000000000', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "=", "=", "VARCHAR"},
	{"JSON", `'{"b": 1,  "a": [null]}', '"x"'`, "=", "VARCHAR", "VARCHAR"},
	{"DATE", "'0001-01-01', '9999-12-31'", "=", "=", "="},
	{"DATE", "'-infinity', '0044-03-15 (BC)'", "=", "", ""},
	{"TIME", "'00:00:00.000001', '24:00:00'", "=", "-", "VARCHAR"},
	{"TIMESTAMP", "'1969-12-31 23:59:59.999999', '9999-12-31 00:00:00'", "=", "=", "="},
	{"TIMESTAMP", "'infinity', '-infinity'", "=", "", ""},
	{"TIMESTAMP_S", "'1900-01-01 00:00:01', '2020-01-01'", "TIMESTAMP", "TIMESTAMP", "TIMESTAMP"},
	{"TIMESTAMP_NS", "'1960-01-01 00:00:00.000001', '2020-01-01'", "TIMESTAMP", "TIMESTAMP", "TIMESTAMP"},
	{"TIMESTAMPTZ", "'2024-03-31 02:30:00.5+02', '1971-01-01 00:00:00+00'", "=", "=", "="},
	{"INTERVAL", "'-800 hours -1 microsecond', '0 seconds'", "=", "=", ""},
	{"INTERVAL", "'1 month -2 days 3 seconds', '-1 day'", "=", "", ""},
	{"INTEGER[]", "[1, NULL], []", "=", "", ""},
	{"VARCHAR[][]", `[['a"', 'NULL'], [NULL, '\,{']], []`, "=", "", ""},
}

func TestWriteEveryType(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		sent, expected := []string{"i"}, []string{"i"}
		for n, c := range writtenTypes {
			name := fmt.Sprint("c", n)
			value := fmt.Sprintf("CAST([%s] AS %s[])[i]", c.values, c.name)
			switch back := map[string]string{"postgres": c.postgres, "mysql": c.mysql, "sqlite": c.sqlite}[w.kind]; back {
			case "":
				if _, err := w.try("CREATE TABLE t AS SELECT " + value + " AS " + name + " FROM range(1, 4) r(i)"); !strings.Contains(fmt.Sprint(err), `"`+name+`"`) {
					t.Errorf("%s of %s: got %v", c.name, c.values, err)
				}
			case "-":
				sent, expected = append(sent, value+" AS "+name), append(expected, "CAST(CAST("+value+" AS VARCHAR) AS INTERVAL) AS "+name)
			default:
				sent = append(sent, value+" AS "+name)
				expected = append(expected, "CAST("+value+" AS "+strings.Replace(back, "=", c.name, 1)+") AS "+name)
			}
		}
		w.write("CREATE TABLE t AS SELECT "+strings.Join(sent, ", ")+" FROM range(1, 4) r(i)", 3)
		w.native.Exec(t, "CREATE TABLE t AS SELECT "+strings.Join(expected, ", ")+" FROM range(1, 4) r(i)")
		query := "SELECT typeof(COLUMNS(*)), COLUMNS(*)::VARCHAR FROM t ORDER BY i"
		want, err := w.native.Rows(query)
		harness.Must(t, err)
		check := func() {
			t.Helper()
			if got := w.Rows(t, query, nil); !reflect.DeepEqual(got, want) {
				t.Errorf(" got %q\nwant %q", got, want)
			}
		}
		check()
		w.write("INSERT OVERWRITE t SELECT * FROM t", 3)
		check()
		w.holds("SELECT c4, c12 FROM t WHERE i = 2", "9223372036854775807,9999999999999.99")
		switch w.kind {
		case "postgres": // one such column makes all of them go as text
			w.direct("ALTER TABLE t ADD address inet")
			w.write("INSERT OVERWRITE t SELECT * FROM t", 3)
			w.direct("ALTER TABLE t DROP address")
			w.write("INSERT INTO t (i) SELECT 1 WHERE false", 0)
			check()
		case "sqlite":
			w.holds("SELECT c0, c16, c19, c22, c26 FROM t WHERE i = 1", "1,b'',0001-01-01,1969-12-31 23:59:59.999999,2024-03-31 00:30:00.500000+00:00")
		}
	})
}

func TestWritePostgresOwnTypes(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(`CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
		CREATE TABLE t (id serial, feeling mood, address inet, size positive, sizes positive[], moods mood[], free numeric,
			doc jsonb, code char(3), coarse timestamp(0), flags bit(2), round numeric(3,-1))`)
	w.write(`INSERT INTO t (feeling, address, size, sizes, moods, free, flags) VALUES ('glad', '10.0.0.0/8', 1, [2, NULL], ['glad'], 0.1, '10')`, 1)
	w.write(`INSERT INTO t (size, doc, code, coarse, round) VALUES (3, '{"b":1,"a":2}', 'x', '2020-01-01 00:00:01', 20)`, 1)
	w.refuses("INSERT INTO t (feeling) VALUES ('sad')", codes.InvalidArgument, "feeling")
	w.refuses("INSERT INTO t (size) VALUES (0)", codes.InvalidArgument, "size")
	w.refuses("INSERT INTO t (code) VALUES (chr(0))", codes.InvalidArgument, "code")
	w.refuses("INSERT INTO t (coarse) VALUES ('2020-01-01 00:00:00.5')", codes.OutOfRange, "coarse")
	w.refuses("CREATE TABLE u AS SELECT [[1], [2, 3]] AS ragged", codes.OutOfRange, "ragged")
	w.refuses("CREATE TABLE "+strings.Repeat("n", 64)+" (a INTEGER)", codes.InvalidArgument, "63")
	w.holds("SELECT t::text FROM t ORDER BY id",
		`(1,glad,10.0.0.0/8,1,"{2,NULL}",{glad},0.1,,,,10,);(2,,,3,,,,"{""a"": 2, ""b"": 1}","x  ","2020-01-01 00:00:01",,20)`)
}

func TestWriteMySQLOwnTypes(t *testing.T) {
	w := newWritable(t, "mysql")
	w.direct(`CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, mood enum('glad'), latin varchar(2) CHARACTER SET latin1, coarse datetime,
			flags bit(9), born year, fixed float(5,2), medium mediumint, instant timestamp NULL);
		CREATE TABLE old (id int) ENGINE = MyISAM`)
	w.write("INSERT INTO t VALUES (0, 'glad', 'é', '2020-01-01 00:00:01', 257, 2024, 1.1, -1, '2020-01-01 02:00:00+02')", 1)
	for _, c := range [][2]string{
		{"mood", "'sad'"}, {"latin", "'😀'"}, {"latin", "'a  '"}, {"coarse", "'2020-01-01 00:00:00.5'"}, {"flags", "512"},
		{"born", "24"}, {"fixed", "1.125"}, {"medium", "9000000"}, {"instant", "'1960-01-01'"},
	} {
		w.refuses("INSERT INTO t ("+c[0]+") VALUES ("+c[1]+")", codes.OutOfRange, c[0])
	}
	w.refuses("INSERT INTO old VALUES (1)", codes.FailedPrecondition, "MyISAM")
	w.holds("SELECT id, mood, latin, second(coarse), flags + 0, born, fixed, medium, unix_timestamp(instant) FROM t", "0,glad,é,1,257,2024,1.1,-1,1577836800")
}

func TestWriteKeepsDigitsOfWideDecimals(t *testing.T) {
	for kind, declared := range map[string]string{"postgres": "numeric", "mysql": "decimal(60,0)"} {
		w := newWritable(t, kind)
		w.direct("CREATE TABLE t (id " + declared + ", label text)")
		w.write("INSERT INTO t (id) VALUES (123456789012345678901234567891)", 1)
		_, err := w.ingest(&flightsql.TableDefinitionOptions{IfExists: flightsql.TableDefinitionOptionsTableExistsOptionAppend}, `[{"id": "9007199254740993"}]`)
		harness.Must(t, err)
		w.holds("SELECT id FROM t ORDER BY id", "9007199254740993;123456789012345678901234567891")
	}
}

func TestWriteSQLiteOwnRules(t *testing.T) {
	w := newWritable(t, "sqlite")
	w.direct("CREATE TABLE t (id INTEGER UNIQUE ON CONFLICT IGNORE, code STRING, anything)")
	w.write("INSERT INTO t VALUES (1, '7', '007')", 1)
	w.refuses("INSERT INTO t (id) VALUES (1)", codes.InvalidArgument, "t.id")
	w.refuses("INSERT INTO t (code) VALUES ('007')", codes.OutOfRange, `"code"`)
	w.holds("SELECT * FROM t", "1,7,007")
}

func TestReplaceFromItselfKeepsDecimalsExact(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		c := map[string]struct{ declared, probe, want string }{
			"postgres": {"numeric", "sum(v)", "3.3"},
			"mysql":    {"decimal(60,2)", "sum(v)", "3.30"},
			"sqlite":   {"numeric", "typeof(max(v))", "integer"},
		}[w.kind]
		w.direct("CREATE TABLE t (v " + c.declared + "); INSERT INTO t VALUES (0.1), (0.2), (3)")
		w.write("CREATE OR REPLACE TABLE t AS SELECT *, 1 AS added FROM t", 3)
		w.holds("SELECT "+c.probe+" FROM t", c.want)
		if w.kind == "postgres" {
			w.direct("ALTER TABLE t ADD list numeric[] DEFAULT '{0.1}'")
			w.write("CREATE OR REPLACE TABLE t AS FROM t", 3)
			w.holds("SELECT sum(list[1]) FROM t", "0.3")
		}
		w.write("CREATE OR REPLACE TABLE t AS SELECT 'a' AS v FROM t", 3)
	})
}

func TestRewriteKeepsValuesThatTheirTextDoesNotShow(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		insert, stored := "INSERT IGNORE INTO t VALUES ", "SELECT v + 0 FROM t ORDER BY k"
		if w.kind == "postgres" {
			insert, stored = "INSERT INTO t VALUES ", "SELECT t::text FROM t ORDER BY k"
			w.direct("CREATE DOMAIN padded AS bpchar")
		}
		for _, c := range map[string][]struct{ declared, plain, lossy string }{
			"postgres": {
				{"padded", "'a'", "'a  '"}, {"padded[]", "'{a}'", `'{"a "}'`},
			},
			"mysql": {
				{"enum('', 'b')", "1", "0"}, {"enum('', 'b') CHARACTER SET latin1", "2", "0"},
				{"set('', 'a')", "0", "1"}, {"set('', 'a', 'b')", "6", "3"},
			},
		}[w.kind] {
			w.direct("DROP TABLE IF EXISTS t; CREATE TABLE t (k int, v " + c.declared + ");" + insert + "(1, " + c.plain + "), (2, " + c.lossy + ")")
			before := w.stored(stored)
			w.refuses("INSERT OVERWRITE t FROM t", codes.FailedPrecondition, `"v"`)
			w.write("INSERT OVERWRITE t PARTITION (k = 1) SELECT v FROM t WHERE k = 1", 1)
			w.holds(stored, before)
		}
	}, "postgres", "mysql")
}
