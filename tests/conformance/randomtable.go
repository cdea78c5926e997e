package conformance

import (
	"fmt"
	"slices"
	"strings"
)

// column is a column of the random tables, or an expression over them.
type column struct {
	name, sqlType string
	family        family
	// values are in ascending order, so that neighbours make narrow bounds.
	values []string
	// near are constants of other types, or that no row holds.
	near []string
	adds addition
}

// family groups the types that take the same functions.
type family int

const (
	integer family = iota
	decimal
	float
	text
	moment
	truth
	blob
	nested
)

func (f family) isNumber() bool { return f <= float }

// addition says which totals neither overflow nor depend on the order of rows.
type addition int

const (
	noSum   addition = iota
	sumOnly          // an average of extremes that cancel has no digits to compare
	sumAndAverage
)

var nearIntegers = strings.Fields("0 2 -1 1.5 -0.5 1e0 300 -129 2147483648 9223372036854775808 1e30 'NaN'::DOUBLE")

func (f Fixture) holds(trait Trait) bool { return !slices.Contains(f.Lacks, trait) }

// literals splits values at "|", if the source holds all of the traits.
func (f Fixture) literals(values string, traits ...Trait) []string {
	if slices.ContainsFunc(traits, func(trait Trait) bool { return !f.holds(trait) }) {
		return nil
	}
	parts := strings.Split(values, "|")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(Literal(part), "\x00", "' || chr(0) || '")
	}
	return parts
}

// randomColumns ends with the two partition columns.
func (f Fixture) randomColumns() []column {
	of := f.literals
	endless := func(values, highest string) []string {
		return slices.Concat(of("-infinity", NonFinite), of(values), of(highest, NonFinite))
	}
	nearFloats := strings.Fields("0 1 0.1 0.1::FLOAT 0.1::DOUBLE 16777217 1e300 'NaN'::DOUBLE")
	nearTimes := []string{"DATE '2024-02-29'", "TIMESTAMP '2024-02-29 12:00:00'", "TIMESTAMPTZ '1970-01-01 00:00:00+00'", "'2000-01-01'"}
	early := of("1901-01-01 00:00:00+00|1970-01-01 00:00:00+00", EarlyInstants)
	if early == nil {
		early = of("1970-01-01 00:00:01+00|2001-09-09 01:46:40+00")
	}
	long := strings.Repeat("long", 20)
	columns := []column{
		{"flag", "BOOLEAN", truth, of("false|true"), []string{"true"}, noSum},
		{"i16", "SMALLINT", integer, of("-32768|-1|0|1|127|128|32767"), nearIntegers, sumAndAverage},
		{"i32", "INTEGER", integer, of("-2147483648|-7|-1|0|1|3|1000|2147483647"), nearIntegers, sumAndAverage},
		{"i64", "BIGINT", integer, of("-9223372036854775808|-1|0|1|4294967296|9007199254740993|9223372036854775807"), nearIntegers, sumOnly},
		{"u8", "UTINYINT", integer, of("0|1|127|128|255", Unsigned), nearIntegers, sumAndAverage},
		{"u32", "UINTEGER", integer, of("0|1|2147483647|2148523279|4294967295", Unsigned), nearIntegers, sumAndAverage},
		{"u64", "UBIGINT", integer, of("0|1|9223372036854775807|9223372036854775808|18446744073709551615", Unsigned), nearIntegers, sumAndAverage},
		{"f32", "FLOAT", float, endless("-3.4e38|-1|-0.0|0|1e-45|0.1|1|16777216|3.4e38", "infinity|NaN"), nearFloats, noSum},
		{"f64", "DOUBLE", float, endless("-1.7e308|-1|-0.0|0|5e-324|0.1|1|1.7e308", "infinity|NaN"), nearFloats, noSum},
		{"quarters", "DOUBLE", float, slices.Concat(of("-8.25|-1|0|0.5"), of("NaN", NonFinite), of("1|2.75|100")), nearFloats, sumAndAverage},
		{"d9", "DECIMAL(9,2)", decimal, of("-9999999.99|-0.01|0|0.01|1.5|2.56|9999999.99"), strings.Fields("0 1 0.005 1.499 1.5e0 99999999999"), sumAndAverage},
		{"d18", "DECIMAL(18,4)", decimal, of("-99999999999999.9999|-1|0|1.5|99999999999999.9999"), strings.Fields("0 -1 1.50001 1e0"), sumOnly},
		{"d30", "DECIMAL(30,3)", decimal, of("-99999999999999999999999999.999|-0.128|0|0.128|5|18446744073709551.616"), strings.Fields("0 5 0.1285"), sumOnly},
		{"txt", "VARCHAR", text, slices.Concat(of("| |A|B|a"), of("a\x00b", NULInText), of(`a |a%|a\|a_b|axb|az|aé|b|it's|`+long+"a|"+long+"b|é|天地|😀")), of("aa|z|long|" + long), noSum},
		{"bin", "BLOB", blob, of(`|\x00|\x00\x00|a|\x7F|\x80|\xFF|\xFF\xFF`, Blobs), []string{`'\x81'::BLOB`}, noSum},
		{"dt", "DATE", moment, endless("0001-01-01|1582-10-10|1969-12-31|1970-01-01|2024-02-29|9999-12-31", "infinity"), nearTimes, noSum},
		{"ts", "TIMESTAMP", moment, endless("0001-01-01|1969-12-31 23:59:59.999999|1970-01-01|2024-02-29 12:00:00|9999-12-31 02:00:00", "infinity"), nearTimes, noSum},
		{"tz", "TIMESTAMPTZ", moment, slices.Concat(early, of("2024-02-29 23:30:00+00")), nearTimes, noSum},
	}
	if f.holds(Nested) {
		columns = append(columns, f.nestedColumns()...)
	}
	columns = append(columns, []column{
		{"p", "INTEGER", integer, of("-1|2|10"), nearIntegers, sumAndAverage},
		{"q", "VARCHAR", text, of("a b|x/é"), of("a|x"), noSum},
	}...)
	return slices.DeleteFunc(columns, func(c column) bool { return c.values == nil })
}

func (f Fixture) nestedColumns() []column {
	of := func(name, sqlType, values string) column {
		return column{name: name, sqlType: sqlType, family: nested, values: strings.Split(values, "|")}
	}
	columns := []column{
		of("ints", "INTEGER[]", "[]|[-7]|[0, 1, 3]|[1, NULL]|[1000, 1000, -1, 0]|[NULL]"),
		of("rec", "STRUCT(n INTEGER, s VARCHAR, sub STRUCT(d DATE, l INTEGER[]))",
			"{n: -7, s: '', sub: {d: '1969-12-31', l: []}}|{n: 0, s: 'a', sub: NULL}|{n: 1, s: NULL, sub: {d: NULL, l: [1, NULL]}}|"+
				"{n: 1000, s: 'é', sub: {d: '2024-02-29', l: NULL}}|{n: NULL, s: 'b', sub: {d: '1970-01-01', l: [3]}}|{n: NULL, s: NULL, sub: NULL}"),
		of("recs", "STRUCT(n INTEGER, s VARCHAR)[]", "[]|[{n: 0, s: 'a'}]|[{n: 1, s: NULL}, NULL, {n: NULL, s: 'b'}]|[NULL]"),
	}
	if f.holds(Maps) {
		columns = append(columns, of("tags", "MAP(VARCHAR, INTEGER)", "MAP {}|MAP {'a': 1}|MAP {'a': NULL, 'b': 3}|MAP {'b': -7, '': 0, 'a': 1000}"))
	}
	return columns
}

// members pairs paths into each nested column with the column that they resemble.
var members = map[string][][2]string{
	"ints": {{"[1]", "i32"}, {"[-1]", "i32"}, {"[2:]", "ints"}},
	"rec":  {{".n", "i32"}, {".s", "txt"}, {".sub.d", "dt"}, {".sub.l", "ints"}, {".sub.l[1]", "i32"}, {"['n']", "i32"}},
	"recs": {{"[1].n", "i32"}, {"[3].s", "txt"}},
	"tags": {{"['a']", "i32"}, {"['b']", "i32"}},
}

// smallRows is the size of the table "few": small enough to send its keys to the
// other side of a join.
const smallRows = 24

var randomTables = []Table{{Name: "flat"}, {Name: "parted", PartitionBy: []string{"p", "q"}}, {Name: "few"}}

// createRandomTables gives "flat" and "parted" that many rows.
func createRandomTables(columns []column, rows, seed int) string {
	return randomTable("flat", columns, rows, seed) + ";" + randomTable("parted", columns, rows, seed+1) + ";" +
		randomTable("few", columns, smallRows, seed+2)
}

// randomTable has runs of neighbouring values, first short and then long, so
// that pages and row groups of any size differ in their statistics. Its id is
// unique, and ref points at the id of any random table.
func randomTable(name string, columns []column, rows, seed int) string {
	selected := []string{"i::INTEGER AS id", fmt.Sprintf("nullif(hash(i, %d) %% %d, 3)::BIGINT AS ref", seed, max(rows, 200))}
	run := fmt.Sprintf("CASE WHEN i < %d THEN i // %d ELSE i // %d END", min(2048, rows/2), max(1, rows/68), min(1024, rows/4))
	if rows == smallRows {
		run = "i"
	}
	for i, c := range columns {
		salt := fmt.Sprintf("%d, %d", seed, i)
		values := make([]string, len(c.values))
		for j, value := range c.values {
			values[j] = c.typed(value)
		}
		selected = append(selected, fmt.Sprintf(
			`CASE WHEN hash(i, %[1]s, 'n') %% 8 >= [0, 0, 0, 1, 4, 8][1 + (hash(%[2]s, %[1]s, 'm') %% 6)::INT]
			THEN [%[3]s][1 + ((hash(%[2]s, %[1]s) %% 1000 + hash(i, %[1]s) %% 1001 %% 2) %% %[4]d)::INT] END AS %[5]s`,
			salt, run, strings.Join(values, ", "), len(values), c.name))
	}
	return fmt.Sprintf("CREATE TABLE %s AS SELECT %s FROM range(%d) r(i)", name, strings.Join(selected, ", "), rows)
}

func (c column) typed(value string) string { return "(" + value + ")::" + c.sqlType }
