package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flightgate/pushdown"
)

// lookalikes are text that only the option types keeps from being read as numbers or dates.
var lookalikes = []string{"007", "1.10", "1.1", "1E5", "5", "+5", " 5", "101,102", "NULL", "", "true", "1/2/24", "2024-01-02"}

// edgeValues are texts that DuckDB casts to each type.
var edgeValues = []struct {
	typeName string
	texts    []string
}{
	{"BOOLEAN", []string{"true", "false"}},
	{"BIGINT", []string{"0", "-9223372036854775808", "9007199254740993"}},
	{"UBIGINT", []string{"1", "18446744073709551615"}},
	{"DOUBLE", []string{"0.1", "2", "1e308", "5e-324", "0.30000000000000004", "123456789012345680", "NaN", "-Infinity"}},
	{"FLOAT", []string{"0.1", "3.4028235e38", "16777216"}},
	{"DECIMAL(38,10)", []string{"1.1", "-0.0000000001", "1234567890123456789012345678.0123456789"}},
	{"DECIMAL(9,3)", []string{"1.234", "100", "-0.5"}},
	{"DATE", []string{"2024-02-01", "0001-01-01", "9999-12-31", "infinity"}},
	{"TIME", []string{"00:00:00", "23:59:59.999999"}},
	{"TIMESTAMP", []string{"2024-02-29 00:00:00", "1969-12-31 23:59:59.999999", "-infinity"}},
	{"TIMESTAMP_NS", []string{"2024-02-29 10:00:00", "1969-12-31 23:59:59.999999999"}},
	{"TIMESTAMPTZ", []string{"2024-02-29 10:00:00.000001+05:30", "1883-01-01 00:00:00+00"}},
	{"UUID", []string{"00000000-0000-0000-0000-000000000001", "12345678-1234-1234-1234-1234567890ab"}},
	{"BLOB", []string{"", `\x00\xFF,\x22`, "abc"}},
	{"VARCHAR", []string{"", " ", " a ", "a,b", `say "hi"`, `"`, `\`, `a\"`, "a\nb", "a\r\nb", "a;b", "a\tb", "a|b", "#x", "東京😀", "NULL", "n/a", "\ufeffa"}},
	{"VARCHAR", lookalikes},
	{"BIGINT[]", []string{"[]", "[1, NULL, 9007199254740993]"}},
	{"STRUCT(a INTEGER, b VARCHAR)", []string{"{'a': 1, 'b': 'x, y'}", "{'a': NULL, 'b': NULL}"}},
}

var columnNames = []string{"id", "2024", "a b", "a,b", `q"`, "true", "é", "1.5", "a;b", "NULL"}

// randomRows returns a query, the casts that give its columns their types again, and the types to declare.
func randomRows(random *rand.Rand) (query, casts string, declared []string) {
	var names, typed []string
	rows := make([][]string, 1+random.IntN(5))
	for _, at := range random.Perm(len(columnNames))[:1+random.IntN(4)] {
		name, column := pushdown.QuoteName(columnNames[at]), edgeValues[random.IntN(len(edgeValues))]
		names, typed = append(names, name), append(typed, fmt.Sprintf("CAST(%s AS %s)", name, column.typeName))
		if column.texts[0] == lookalikes[0] {
			declared = append(declared, name+" VARCHAR")
		}
		for row := range rows {
			value := "NULL"
			if random.IntN(4) > 0 {
				value = pushdown.QuoteText(column.texts[random.IntN(len(column.texts))])
			}
			rows[row] = append(rows[row], fmt.Sprintf("CAST(%s AS %s)", value, column.typeName))
		}
	}
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = "(" + strings.Join(row, ", ") + ")"
	}
	return fmt.Sprintf("FROM (VALUES %s) t(%s)", strings.Join(tuples, ", "), strings.Join(names, ", ")), strings.Join(typed, ", "), declared
}

func TestWhatQueryWritesReadsBack(t *testing.T) {
	for seed := range uint64(12) {
		query, casts, declared := randomRows(rand.New(rand.NewPCG(seed, 1)))
		for _, format := range []string{"csv", []string{"json", "jsonl"}[seed%2], "parquet"} {
			dir := t.TempDir()
			path, from := filepath.Join(dir, "saved."+format), "saved"
			flightgate(t, "", "query", "--source", dir, "-o", path, query).prints("")
			var options string
			if declared != nil && format != "parquet" {
				options = ", types = " + pushdown.QuoteText(strings.Join(declared, ", "))
				from = fmt.Sprintf("read_%s('saved.%s'%s)", strings.TrimSuffix(format, "l"), format, options)
			}
			differences := func(from string) outcome {
				return flightgate(t, "", "query", "--source", dir, "-f", "jsonl", fmt.Sprintf(
					"WITH a AS (%s), b AS (SELECT %s FROM %s) (FROM a EXCEPT ALL FROM b) UNION ALL (FROM b EXCEPT ALL FROM a)", query, casts, from))
			}
			back := differences(from)
			if strings.Contains(back.err, "may be names or data") { // as a name such as 2024 over no number is
				back = differences("read_csv('saved.csv', header = true" + options + ")")
			}
			if back.code != 0 || back.out != "" {
				saved, _ := os.ReadFile(path)
				t.Errorf("seed %d, %s: %s\nwas saved as %.400q, and these rows differ:\n%s%s", seed, format, query, saved, back.out, back.err)
			}
		}
	}
}
