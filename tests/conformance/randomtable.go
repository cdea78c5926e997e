package conformance

import (
	"fmt"
	"slices"
	"strings"
)

// column is a column of the random tables.
type column struct {
	name, sqlType string
	// values are in ascending order, so that neighbours make narrow bounds.
	values []string
	// near are constants of other types, or that no row holds.
	near []string
	// summable says that a sum neither overflows nor depends on its order.
	summable bool
}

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
		{"flag", "BOOLEAN", of("false|true"), []string{"true"}, false},
		{"i16", "SMALLINT", of("-32768|-1|0|1|127|128|32767"), nearIntegers, true},
		{"i32", "INTEGER", of("-2147483648|-7|-1|0|1|3|1000|2147483647"), nearIntegers, true},
		{"i64", "BIGINT", of("-9223372036854775808|-1|0|1|4294967296|9007199254740993|9223372036854775807"), nearIntegers, true},
		{"u8", "UTINYINT", of("0|1|127|128|255", Unsigned), nearIntegers, true},
		{"u32", "UINTEGER", of("0|1|2147483647|2148523279|4294967295", Unsigned), nearIntegers, true},
		{"u64", "UBIGINT", of("0|1|9223372036854775807|9223372036854775808|18446744073709551615", Unsigned), nearIntegers, true},
		{"f32", "FLOAT", endless("-3.4e38|-1|-0.0|0|1e-45|0.1|1|16777216|3.4e38", "infinity|NaN"), nearFloats, false},
		{"f64", "DOUBLE", endless("-1.7e308|-1|-0.0|0|5e-324|0.1|1|1.7e308", "infinity|NaN"), nearFloats, false},
		{"quarters", "DOUBLE", slices.Concat(of("-8.25|-1|0|0.5"), of("NaN", NonFinite), of("1|2.75|100")), nearFloats, true},
		{"d9", "DECIMAL(9,2)", of("-9999999.99|-0.01|0|0.01|1.5|2.56|9999999.99"), strings.Fields("0 1 0.005 1.499 1.5e0 99999999999"), true},
		{"d18", "DECIMAL(18,4)", of("-99999999999999.9999|-1|0|1.5|99999999999999.9999"), strings.Fields("0 -1 1.50001 1e0"), true},
		{"d30", "DECIMAL(30,3)", of("-99999999999999999999999999.999|-0.128|0|0.128|5|18446744073709551.616"), strings.Fields("0 5 0.1285"), true},
		{"txt", "VARCHAR", slices.Concat(of("| |A|B|a"), of("a\x00b", NULInText), of(`a |a%|a\|a_b|axb|az|aé|b|it's|`+long+"a|"+long+"b|é|天地|😀")), of("aa|z|long|" + long), false},
		{"bin", "BLOB", of(`|\x00|\x00\x00|a|\x7F|\x80|\xFF|\xFF\xFF`), []string{`'\x81'::BLOB`}, false},
		{"dt", "DATE", endless("0001-01-01|1582-10-10|1969-12-31|1970-01-01|2024-02-29|9999-12-31", "infinity"), nearTimes, false},
		{"ts", "TIMESTAMP", endless("0001-01-01|1969-12-31 23:59:59.999999|1970-01-01|2024-02-29 12:00:00|9999-12-31 02:00:00", "infinity"), nearTimes, false},
		{"tz", "TIMESTAMPTZ", slices.Concat(early, of("2024-02-29 23:30:00+00")), nearTimes, false},
		{"p", "INTEGER", of("-1|2|10"), nearIntegers, true},
		{"q", "VARCHAR", of("a b|x/é"), of("a|x"), false},
	}
	return slices.DeleteFunc(columns, func(c column) bool { return c.values == nil })
}

// randomTable has runs of neighbouring values, first short and then long, so
// that pages and row groups of any size differ in their statistics.
func randomTable(name string, columns []column, seed int) string {
	selected := []string{"i::INTEGER AS id"}
	for i, c := range columns {
		salt := fmt.Sprintf("%d, %d", seed, i)
		run := "CASE WHEN i < 2048 THEN i // 64 ELSE i // 1024 END"
		selected = append(selected, fmt.Sprintf(
			`CASE WHEN hash(i, %[1]s, 'n') %% 8 >= [0, 0, 0, 1, 4, 8][1 + (hash(%[2]s, %[1]s, 'm') %% 6)::INT]
			THEN [%[3]s][1 + ((hash(%[2]s, %[1]s) %% 1000 + hash(i, %[1]s) %% 1001 %% 2) %% %[4]d)::INT]::%[5]s END AS %[6]s`,
			salt, run, strings.Join(c.values, ", "), len(c.values), c.sqlType, c.name))
	}
	return fmt.Sprintf("CREATE TABLE %s AS SELECT %s FROM range(4400) r(i)", name, strings.Join(selected, ", "))
}
