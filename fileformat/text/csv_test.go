package text

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"pgregory.net/rapid"

	"flightgate/pushdown"
)

const (
	clean       = "id,name,price,day\n1,Zoë,1234.5,2024-01-15\n2,\"a, b\",-3.75,2024-02-03\n3,Bob,,2023-07-04\n"
	cleanSchema = "id BIGINT, name VARCHAR, price DOUBLE, day DATE"
	cleanRows   = "\n1|Zoë|1234.5|2024-01-15\n2|a, b|-3.75|2024-02-03\n3|Bob|∅|2023-07-04"
	bad         = pushdown.InvalidArgument
)

func respell(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func encode(t *testing.T, to encoding.Encoding, text string) string {
	encoded, err := to.NewEncoder().String(text)
	must(t, err)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	dates := func(a, b, c string) string { return respell("2024-01-15", a, "2024-02-03", b, "2023-07-04", c) }
	semicolons := func(price string) string { return respell(", ", ", ", ",", ";", "1234.5", price, "3.75", "3,75") }
	for name, content := range map[string]string{
		"semicolons":         respell(", ", ", ", ",", ";"),
		"tabs":               respell(`"a, b"`, "a, b", ",", "\t"),
		"sep line":           "sep=|\n" + respell(", ", ", ", ",", "|"),
		"BOM":                "\ufeff" + clean,
		"CRLF":               respell("\n", "\r\n"),
		"CR":                 respell("\n", "\r"),
		"mixed line ends":    respell("15\n", "15\r\n"),
		"no last line end":   strings.TrimSpace(clean),
		"UTF-16":             encode(t, utf16LE, "\ufeff"+clean),
		"UTF-16 with no BOM": encode(t, utf16BE, clean),
		"Windows-1252":       encode(t, charmap.Windows1252, clean),
		"title":              "Sales,,,\n,,,\n" + clean,
		"export notes":       "# Exported: 2024\n# By: us\n" + clean,
		"group names":        "Who,,What,\n" + clean,
		"empty rows":         respell("15\n", "15\n\n  \n") + ",,,\n\n",
		"trailing separator": respell("\n", ",\n"),
		"some trailing":      respell("15\n", "15,\n"),
		"spaces":             respell(", ", ", ", ",", ", "),
		"header spaces":      respell("id,", "id ,"),
		"decimal comma":      semicolons("1234,5"),
		"thousands points":   semicolons("1.234,5"),
		"thousands spaces":   semicolons("1\u00a0234,5"),
		"thousands commas":   respell("1234.5", `"1,234.5"`),
		"accountants":        respell("-3.75", "(3.75)"),
		"exponent":           respell("1234.5", "1.2345E+03"),
		"day first":          dates("15/01/2024", "03/02/2024", "04/07/2023"),
		"month first":        dates("1/15/2024", "2/3/2024", "7/4/2023"),
		"dots":               dates("15.01.2024", "03.02.2024", "04.07.2023"),
		"month names":        dates("15 Jan 2024", "3 FEB 2024", "04 Jul 2023"),
	} {
		t.Run(name, func(t *testing.T) {
			csvTable(content).expect(t, cleanSchema+cleanRows)
			csvTable(clean, content).expect(t, cleanSchema+cleanRows+cleanRows)
		})
	}
}

func TestInference(t *testing.T) {
	for values, want := range map[string]string{
		"01 12":                  "VARCHAR\n01\n12",
		"+4930 +4940":            "VARCHAR\n+4930\n+4940",
		"1 12345678901234567891": "VARCHAR\n1\n12345678901234567891",
		"1.5 9007199254740993":   "VARCHAR\n1.5\n9007199254740993",
		"192.168.100.200":        "VARCHAR\n192.168.100.200",
		"Nan Inf":                "VARCHAR\nNan\nInf",
		"1 2.0 NaN":              "DOUBLE\n1\n2\nNaN",
		"1.234 2.345":            "DOUBLE\n1.234\n2.345",
		"TRUE false":             "BOOLEAN\ntrue\nfalse",
		"-9223372036854775808":   "BIGINT\n-9223372036854775808",
		"2023-02-29":             "VARCHAR\n2023-02-29",
		"2024-02-29 1900-03-01":  "DATE\n2024-02-29\n1900-03-01",
		"10:30 23:59:59.5":       "TIME\n10:30:00.000000\n23:59:59.500000",

		"2024-01-01 2024-01-01T10:00":   "TIMESTAMP\n2024-01-01T00:00:00\n2024-01-01T10:00:00",
		"2024-01-01T10:00:00.123456789": "TIMESTAMP_NS\n2024-01-01T10:00:00.123456789",
		"2024-01-01T00:30:00+01:00":     "TIMESTAMPTZ\n2023-12-31T23:30:00Z",
	} {
		csvTable("c\n"+strings.ReplaceAll(values, " ", "\n")).with("header", "true").expect(t, "c "+want)
	}
}

func TestDoubtNamesTheOptionThatSettlesIt(t *testing.T) {
	for _, c := range []struct{ content, line, option, value, want string }{
		{"d\n01/02/2024\n", "line 2", "dateformat", "%d/%m/%Y", "d DATE\n2024-02-01"},
		{"d\n01/02/2024 3:04 PM\n", "line 2", "dateformat", "MM/dd/yyyy", "d TIMESTAMP\n2024-01-02T15:04:00"},
		{"a;n\nx;7\ny;1.234\n", "line 3", "decimal_separator", ",", "a VARCHAR, n BIGINT\nx|7\ny|1234"},
		{"a,n\nx,\"1,234\"\n", "line 2", "decimal_separator", ",", "a VARCHAR, n DOUBLE\nx|1.234"},
		{"1,5;2,5\n3,5;4,5\n", "line 1", "delim", ";", "column0 DOUBLE, column1 DOUBLE\n1.5|2.5\n3.5|4.5"},
		{"name\nDoe, J\nRoe, K\n", "line 2", "delim", "|", "name VARCHAR\nDoe, J\nRoe, K"},
		{"a,b\n1,\"x\" y\n", "line 2", "quote", "", "a BIGINT, b VARCHAR\n1|\"x\" y"},
		{"a,b\n1,2\n3\n", "line 3", "null_padding", "true", "a BIGINT, b BIGINT\n1|2\n3|∅"},
		{"a,b\n,kg\nx,1\ny,2\n", "line 2", "header_rows", "2", "a VARCHAR, b BIGINT\nx|1\ny|2"},
		{"a,b,c\nx,u,1\ny,v,2\nTotal,,3\n", "line 4", "comment", "Total", "a VARCHAR, b VARCHAR, c BIGINT\nx|u|1\ny|v|2"},
		{encode(t, charmap.Windows1251, "a\nПривет\n"), "line 2", "encoding", "cp1251", "a VARCHAR\nПривет"},
		{encode(t, japanese.ShiftJIS, "a\n東京都\n"), "line 2", "encoding", "shift_jis", "a VARCHAR\n東京都"},
	} {
		csvTable(c.content).refuse(t, bad, `"a.csv"`, c.line, c.option)
		csvTable(c.content).with(c.option, c.value).expect(t, c.want)
	}
}

func TestFilesShareOneSchema(t *testing.T) {
	csvTable("a,b\n1,x\n", "", "a,b\n", "B;c;A\ny;true;2,5\n").expect(t, "a DOUBLE, b VARCHAR, c BOOLEAN\n1|x|∅\n2.5|y|true")
	csvTable("d\n13/01/2024\n", "d\n01/02/2024\n").expect(t, "d DATE\n2024-01-13\n2024-02-01")
	csvTable("d\n13/01/2024\n", "d\n01/13/2024\n", "d\n01/02/2024\n").refuse(t, bad, `"c.csv", line 2`, "dateformat")
	csvTable("a,b\n1,2\n", "x,y\n1,2\n").refuse(t, bad, "b.csv", "a.csv")
	csvTable("a,b\nx,y,z\n1,2\n").with("ignore_errors", "true").expect(t, "a BIGINT, b BIGINT\n1|2")
	csvTable("").expect(t, "column0 VARCHAR")
	csvTable("a,,A\n").expect(t, "a VARCHAR, column1 VARCHAR, A_1 VARCHAR")
	csvTable("1,x\n2,y\n").expect(t, "column0 BIGINT, column1 VARCHAR\n1|x\n2|y")
	csvTable("a,b\n1,\"say \\\"hi\\\"\"\n").expect(t, "a BIGINT, b VARCHAR\n1|say \"hi\"")
	csvTable("a\n1\n\n2\n").expect(t, "a BIGINT\n1\n∅\n2")

	_, layout, err := csvTable("a\n1\n").sniff(t)
	must(t, err)
	if _, err := readRows(t, fileOf("late.csv", "a,b\n1,2\n"), layout, Request{}); err == nil || !strings.Contains(err.Error(), `"late.csv", line 1: column "b"`) {
		t.Errorf("an unknown column gave %v", err)
	}
}

func TestDeclaredColumns(t *testing.T) {
	csvTable("B,x,a\n1.50,?,007\n", "8,2\n").as("a INT, b DECIMAL(4,1)").expect(t, "a INTEGER, b DECIMAL(4,1)\n7|1.5\n8|2")
	csvTable("a,b\nNA,\n").with("nullvalue", "NA").as("a INT, b STRING").expect(t, "a INTEGER, b VARCHAR\n∅|")
	csvTable("1,name\n").as("id INT, name TEXT").expect(t, "id INTEGER, name VARCHAR\n1|name")
	csvTable("a\n20240102\n").with("dateformat", "yyyyMMdd").as("a DATE").expect(t, "a DATE\n2024-01-02")
	for ddl, value := range map[string]string{
		"TINYINT": "128", "UBIGINT": "-1", "DECIMAL(4,1)": "1.55", "DECIMAL(2,1)": "10", "FLOAT": "1e39",
		"TIMESTAMP_S": "2024-01-01 00:00:00.5", "UUID": "abc", "INT[]": "[1.5]", "JSON": "{",
	} {
		csvTable("a\n"+value).as("a "+ddl).refuse(t, bad, "line 2", "does not fit")
	}
}

func TestValuesBeyondTheSample(t *testing.T) {
	row := "1,2024-01-01,2024-01-01 10:00:00,1.5,\"" + strings.Repeat("x", 1000) + "\r\ny\"\r\n"
	rows := sampleFileBytes/len(row) + 10
	for late, words := range map[string]string{
		"1.5,,,,":                         `"1.5" does not fit column "i"`,
		"01,,,,":                          `"01" does not fit column "i"`,
		",2024-01-01 10:00:00,,,":         `column "d"`,
		",,2024-01-01 10:00:00+02,,":      `column "t"`,
		",,2024-01-01 10:00:00.1234567,,": `column "t"`,
		",,,9007199254740993,":            `column "f"`,
		"1,2":                             "2 fields",
		",,,,\"cut":                       "never closed",
		",,,,é\xff":                       "encoding",
	} {
		tb := csvTable("i,d,t,f,s\r\n" + strings.Repeat(row, rows) + late)
		if strings.Contains(late, "é") {
			tb = csvTable(strings.Replace(tb.contents[0], "x", "é", 1))
		}
		tb.refuse(t, bad, fmt.Sprintf(`"a.csv", line %d:`, 2*rows+2), words)
	}
}

func TestDroppedRowsDoNotDependOnColumns(t *testing.T) {
	files, layout, err := csvTable("a,b\n1,2\nxxx\n3,x\n4,5,6\n7,8\n").with("mode", "DROPMALFORMED").as("a INT, b INT").sniff(t)
	must(t, err)
	for columns, want := range map[string][]string{"": {"", ""}, "a": {"1", "7"}, "b a": {"2|1", "8|7"}} {
		if got, err := readRows(t, files[0], layout, Request{Columns: strings.Fields(columns)}); err != nil || !slices.Equal(got, want) {
			t.Errorf("columns %q gave %q, %v", columns, got, err)
		}
	}
}

// The records that are cut here must be those that another writer meant.
func TestAnyTextSurvives(t *testing.T) {
	cell := rapid.StringOfN(rapid.SampledFrom([]rune("a,;\"\n \\é\ufeff")), 0, 6, -1)
	for seed := range 60 {
		width := 1 + seed%3
		var written strings.Builder
		writer, names := csv.NewWriter(&written), []string{"a", "b", "c"}[:width]
		want := strings.Join(names, " VARCHAR, ") + " VARCHAR"
		must(t, writer.Write(names))
		for _, row := range rapid.SliceOfN(rapid.SliceOfN(cell, width, width), 1, 30).Example(seed) {
			must(t, writer.Write(row))
			want += "\n" + strings.Join(row, "|")
		}
		writer.Flush()
		csvTable(written.String()).with("delim", ",", "header", "true", "nullstr", "NULL").expect(t, want)
	}
}
