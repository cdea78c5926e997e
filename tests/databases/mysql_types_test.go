package databases_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"flightgate/jdbc"
	"flightgate/tests/services"
)

// mysqlColumns gives a type, its stored values, and the type and values that clients see, if those differ.
var mysqlColumns = []struct{ remote, stored, native, seen string }{
	{"TINYINT", "-128|0|127", "TINYINT", ""},
	{"TINYINT UNSIGNED", "0|1|255", "UTINYINT", ""},
	{"TINYINT(1)", "0|1|1", "BOOLEAN", ""},
	{"SMALLINT", "-32768|0|32767", "SMALLINT", ""},
	{"SMALLINT UNSIGNED", "0|1|65535", "USMALLINT", ""},
	{"MEDIUMINT", "-8388608|0|8388607", "INTEGER", ""},
	{"MEDIUMINT UNSIGNED", "0|1|16777215", "UINTEGER", ""},
	{"INT(5) ZEROFILL", "0|42|4294967295", "UINTEGER", ""},
	{"BIGINT", "-9223372036854775808|0|9223372036854775807", "BIGINT", ""},
	{"BIGINT UNSIGNED", "0|9223372036854775808|18446744073709551615", "UBIGINT", ""},
	{"BIT(1)", "0|1|1", "BOOLEAN", ""},
	{"BIT(64)", "0|258|18446744073709551615", "UBIGINT", ""},
	{"YEAR", "0|1901|2024", "SMALLINT", ""},
	{"DECIMAL(6,2) ZEROFILL", "0|0.05|9999.99", "DECIMAL(6,2)", ""},
	{"DECIMAL(38,10)", "'-9999999999999999999999999999.9999999999'|0|'0.0000000001'", "DECIMAL(38,10)", ""},
	{"FLOAT", "0.1|16777215|-1.2345678e-20", "FLOAT", ""},
	{"FLOAT(7,2)", "0.1|1.25|-3.33", "FLOAT", ""},
	{"DOUBLE", "0.1|-0e0|0", "DOUBLE", ""},
	{"DOUBLE(7,2)", "0.1|1.25|-2.5", "DOUBLE", ""},
	{"CHAR(10)", "'BUILDING  '|'building'|''", "VARCHAR", "'BUILDING'|'building'|''"},
	{"VARCHAR(9) CHARSET latin1", "'é'|'€'|'E '", "VARCHAR", ""},
	{"VARCHAR(9) CHARSET utf8mb3", "'天'|'ß'|'s'", "VARCHAR", ""},
	{"VARCHAR(9) CHARSET utf16", "'😀'|'ｚ'|'a'", "VARCHAR", ""},
	{"VARCHAR(9) CHARSET sjis", "'表'|'あ'|'a'", "VARCHAR", ""},
	{"VARCHAR(9) COLLATE utf8mb4_bin", "'a'|'a '|'😀'", "VARCHAR", ""},
	{"TEXT CHARSET cp1251", "'Я'|'я'|'ё'", "VARCHAR", ""},
	{"LONGTEXT", "'a'|'A'|repeat('é', 100000)", "VARCHAR", ""},
	{"BINARY(3)", "'a'|X'FF'|''", "BLOB", `'a\x00\x00'|'\xFF\x00\x00'|'\x00\x00\x00'`},
	{"BLOB", "'a'|'a '|X'00FF'", "BLOB", `'a'|'a '|'\x00\xFF'`},
	{"JSON", `'{"a": 1}'|'[]'|'null'`, "VARCHAR", ""},
	{"DATE", "'0001-01-01'|'2024-02-29'|'9999-12-31'", "DATE", ""},
	{"DATE", "'0000-00-00'|NULL|'2018-02-28'", "DATE", "NULL|NULL|'2018-02-28'"},
	{"DATETIME", "'0000-00-00 00:00:00'|NULL|'1969-12-31 23:59:59'", "TIMESTAMP", "NULL|NULL|'1969-12-31 23:59:59'"},
	{"DATETIME(3)", "'2024-01-01'|'2024-01-01 00:00:00.12'|'9999-12-31 23:59:59.999'", "TIMESTAMP", ""},
	{"TIMESTAMP(6) NULL", "0|'1970-01-01 00:00:01'|'2038-01-19 03:14:07.999999'", "TIMESTAMPTZ", "NULL|'1970-01-01 00:00:01'|'2038-01-19 03:14:07.999999'"},
	{"TIME(6)", "'00:00:00'|'838:59:59'|'-00:00:01.000001'", "INTERVAL", ""},
	{"UUID", "'00000000-0000-1000-8000-00000000000f'|'f0000000-0000-1000-8000-000000000000'|'123e4567-e89b-42d3-a456-426614174000'", "UUID", ""},
	{"POINT", "POINT(0, 0)|NULL|NULL", "BLOB", `unhex(concat('000000000101000000', repeat('00', 16)))|NULL|NULL`},
}

func TestMySQLTypes(t *testing.T) {
	db := services.MariaDB(t)
	var native strings.Builder
	var queries []string
	for i, c := range mysqlColumns {
		table := fmt.Sprint("t", i, "_", strings.FieldsFunc(c.remote, func(r rune) bool { return r == ' ' || r == '(' })[0])
		seen := strings.Split(c.seen, "|")
		if c.seen == "" {
			seen = strings.Split(c.stored, "|")
		}
		db.Exec(fmt.Sprintf("SET sql_mode = ''; CREATE TABLE %s (x %s); INSERT INTO %[1]s VALUES (%[3]s), (NULL)",
			table, c.remote, strings.ReplaceAll(c.stored, "|", "), (")))
		if !slices.Contains([]string{"TEXT", "LONGTEXT", "BLOB", "JSON", "POINT"}, strings.Fields(c.remote)[0]) {
			db.Exec("CREATE INDEX i ON " + table + " (x)")
		}
		fmt.Fprintf(&native, "CREATE TABLE %s (x %s); INSERT INTO %[1]s VALUES (NULL);", table, c.native)
		shapes := []string{
			"FROM @", "SELECT count(x), count(DISTINCT x), min(x), max(x) FROM @", "SELECT x, count(*) FROM @ GROUP BY x",
			"FROM @ ORDER BY x LIMIT 2", "FROM @ WHERE x IS NULL",
		}
		for j, value := range seen {
			value = "(" + value + ")::" + c.native
			fmt.Fprintf(&native, "INSERT INTO %s VALUES (%s);", table, value)
			shapes = append(shapes, "FROM @ WHERE x = "+value, "FROM @ WHERE x "+[]string{">", "<>", "<="}[j]+value)
		}
		for _, shape := range shapes {
			queries = append(queries, strings.Replace(shape, "@", table, 1))
		}
	}
	mysqlServe(t, db.URL, jdbc.Options{}, native.String()).CheckAll(t, queries...)
}

func TestMySQLTinyintAsInteger(t *testing.T) {
	db := services.MariaDB(t)
	db.Exec("CREATE TABLE t (x TINYINT(1)); INSERT INTO t VALUES (5)")
	mysqlServe(t, db.URL+"?tinyint1=integer", jdbc.Options{}, "CREATE TABLE t AS SELECT 5::TINYINT AS x").CheckAll(t, "FROM t")
}
