package text

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"flightgate/pushdown"
)

const (
	clean       = "id,name,price,day\n1,Zoë,1234.5,2024-01-15\n2,\"a, b\",-3.75,2024-02-03\n3,Bob,,2023-07-04\n"
	cleanSchema = "id BIGINT, name VARCHAR, price DOUBLE, day DATE"
	cleanRows   = "\n1|Zoë|1234.5|2024-01-15\n2|a, b|-3.75|2024-02-03\n3|Bob|∅|2023-07-04"
	bad         = pushdown.InvalidArgument
)

var utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)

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
		"semicolons":          respell(", ", ", ", ",", ";"),
		"tabs":                respell(`"a, b"`, "a, b", ",", "\t"),
		"sep line":            "sep=|\n" + respell(", ", ", ", ",", "|"),
		"BOM":                 "\ufeff" + clean,
		"CRLF":                respell("\n", "\r\n"),
		"CR":                  respell("\n", "\r"),
		"mixed line ends":     respell("15\n", "15\r\n"),
		"no last line end":    strings.TrimSpace(clean),
		"UTF-16":              encode(t, utf16LE, "\ufeff"+clean),
		"title":               "Sales,,,\n,,,\n" + clean,
		"export notes":        "# Exported: 2024\n# By: us\n" + clean,
		"group names":         "Who,,What,\n" + clean,
		"empty rows":          respell("15\n", "15\n\n  \n") + "\n\n",
		"trailing separator":  respell("\n", ",\n"),
		"some trailing":       respell("15\n", "15,\n"),
		"spaces":              respell(", ", ", ", ",", ", "),
		"header spaces":       respell("id,", "id ,"),
		"decimal comma":       semicolons("1234,5"),
		"thousands points":    semicolons("1.234,5"),
		"thousands spaces":    semicolons("1\u00a0234,5"),
		"thousands commas":    respell("1234.5", `"1,234.5"`),
		"accountants":         respell("-3.75", "(3.75)"),
		"exponent":            respell("1234.5", "1.2345E+03"),
		"day first":           dates("15/01/2024", "03/02/2024", "04/07/2023"),
		"month first":         dates("1/15/2024", "2/3/2024", "7/4/2023"),
		"dots":                dates("15.01.2024", "03.02.2024", "04.07.2023"),
		"short years":         dates("1/15/24", "2/3/24", "7/4/23"),
		"short years by name": dates("15-Jan-24", "3-Feb-24", "4-Jul-23"),
		"words for NULL":      respell("Bob,,", "Bob,n/a,"),
		"month names":         dates("15 Jan 2024", "3 FEB 2024", "04 Jul 2023"),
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
		"1 12345678901234567891": "DECIMAL(38,0)\n1\n12345678901234567891",
		"1.5 9007199254740993":   "DECIMAL(38,1)\n1.5\n9007199254740993",
		"12345678901234567.89 1": "DECIMAL(38,2)\n12345678901234567.89\n1",
		"0.30000000000000004 0.10000000000000001 1.000000000000000056e-01": "DOUBLE\n0.30000000000000004\n0.1\n0.1",
		"1.10 1.1 2.0":                   "VARCHAR\n1.10\n1.1\n2.0",
		"1.10 1.1 2.05":                  "VARCHAR\n1.10\n1.1\n2.05",
		"1.2 1.20 2":                     "VARCHAR\n1.2\n1.20\n2",
		"9.5 9.50 10.25 100":             "DOUBLE\n9.5\n9.5\n10.25\n100",
		"1.5 1.50 2.25":                  "DOUBLE\n1.5\n1.5\n2.25",
		"1.1 1.10 9.99":                  "DOUBLE\n1.1\n1.1\n9.99",
		"1.1 1.10 100":                   "DOUBLE\n1.1\n1.1\n100",
		"1.1 2.10":                       "DOUBLE\n1.1\n2.1",
		"1E5 12e3":                       "VARCHAR\n1E5\n12e3",
		"1E5 7":                          "DOUBLE\n100000\n7",
		"1e-05":                          "DOUBLE\n1e-05",
		"103 104":                        "BIGINT\n103\n104",
		`5 NULL 10 n/a \N #N/A`:          "BIGINT\n5\n∅\n10\n∅\n∅\n∅",
		"2024-01-01 NaT nan None":        "DATE\n2024-01-01\n∅\n∅\n∅",
		"NULL NA":                        "VARCHAR\nNULL\nNA",
		"FR NA 1":                        "VARCHAR\nFR\nNA\n1",
		"12 14 12A":                      "VARCHAR\n12\n14\n12A",
		"true false maybe":               "VARCHAR\ntrue\nfalse\nmaybe",
		"10:30:00.123456789":             "TIME_NS\n10:30:00.123456789",
		"2024-01-01T10:00:00.123456789Z": "TIMESTAMPTZ_NS\n2024-01-01T10:00:00.123456789Z",
		"192.168.100.200":                "VARCHAR\n192.168.100.200",
		"Nan Inf":                        "VARCHAR\nNan\nInf",
		"1 2.0 NaN":                      "DOUBLE\n1\n2\nNaN",
		"1.234 2.345":                    "DOUBLE\n1.234\n2.345",
		"TRUE false":                     "BOOLEAN\ntrue\nfalse",
		"-9223372036854775808":           "BIGINT\n-9223372036854775808",
		"2023-02-29":                     "VARCHAR\n2023-02-29",
		"2024-02-29 1900-03-01":          "DATE\n2024-02-29\n1900-03-01",
		"10:30 23:59:59.5":               "TIME\n10:30:00.000000\n23:59:59.500000",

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
		{"d\n31-01-24\n", "line 2", "dateformat", "%d-%m-%y", "d DATE\n2024-01-31"},
		{"n\n5\noops\n10\n", "line 3", "nullstr", `["oops", "?"]`, "n BIGINT\n5\n∅\n10"},
		{"d\n2024-01-01\n2024-02-30\n2024-03-01\n", "line 3", "ignore_errors", "true", "d DATE\n2024-01-01\n2024-03-01"},
		{"c,2022\nFR,7\n", "line 1", "header", "true", "c VARCHAR, 2022 BIGINT\nFR|7"},
		{"c,10,20,30\nFR,7,1,2\n", "line 1", "header", "true", "c VARCHAR, 10 BIGINT, 20 BIGINT, 30 BIGINT\nFR|7|1|2"},
		{"a\tb\nx\t\"big\ny\t5\"\n", "line 2", "quote", "", "a VARCHAR, b VARCHAR\nx|\"big\ny|5\""},
		{"a,b\n1,\"big\n2,5\"\n", "line 2", "quote", `"`, "a BIGINT, b VARCHAR\n1|big\n2,5"},
		{encode(t, charmap.Windows1250, "a\nŁódź\n"), "line 2", "encoding", "windows-1250", "a VARCHAR\nŁódź"},
		{encode(t, charmap.Windows1252, "a\nZoë\n"), "line 2", "encoding", "windows-1252", "a VARCHAR\nZoë"},
		{encode(t, utf16LE, "Имя\nx\n"), "line 1", "encoding", "utf-16le", "Имя VARCHAR\nx"},
		{encode(t, charmap.Windows1251, "a\nПривет\n"), "line 2", "encoding", "cp1251", "a VARCHAR\nПривет"},
		{encode(t, japanese.ShiftJIS, "a\n東京都\n"), "line 2", "encoding", "shift_jis", "a VARCHAR\n東京都"},
	} {
		csvTable(c.content).refuse(t, bad, `"a.csv"`, c.line, c.option)
		csvTable(c.content).with(c.option, c.value).expect(t, c.want)
	}
}

func TestTheAdvisedDateFormatReadsTheColumn(t *testing.T) {
	for value, format := range map[string]string{"1/2/24": "%d/%m/%y", "1/2/2024": "%d/%m/%Y", "01-02-2024": "%d-%m-%Y", "24-02-01": "%y-%m-%d"} {
		csvTable("d\n"+value+"\n").refuse(t, bad, "'"+format+"'")
		csvTable("d\n"+value+"\n").with("dateformat", format).expect(t, "d DATE\n2024-02-01")
	}
}

func TestADateFormatThatFitsNoDateIsAnError(t *testing.T) {
	csvTable("d\n1/2/24\n3/4/24\n").with("dateformat", "%d/%m/%Y").refuse(t, bad, "line 2", "1/2/24", "dateformat")
	csvTable("d,iso,s\n1/2/2024,2024-03-04,a1\n").with("dateformat", "%d/%m/%Y").expect(t, "d DATE, iso DATE, s VARCHAR\n2024-02-01|2024-03-04|a1")
}

func TestFilesShareOneSchema(t *testing.T) {
	csvTable("v\n1.1\n1.2\n", "v\n1.10\n").expect(t, "v VARCHAR\n1.1\n1.2\n1.10")
	csvTable("v\n1.1\n", "v\n1.10\n", "v\n2.75\n").expect(t, "v DOUBLE\n1.1\n1.1\n2.75")
	csvTable("a,b\n1,x\n", "", "a,b\n", "B;c;A\ny;true;2,5\n").expect(t, "a DOUBLE, b VARCHAR, c BOOLEAN\n1|x|∅\n2.5|y|true")
	csvTable("d\n13/01/2024\n", "d\n01/02/2024\n").expect(t, "d DATE\n2024-01-13\n2024-02-01")
	csvTable("d\n13/01/2024\n", "d\n01/13/2024\n", "d\n01/02/2024\n").refuse(t, bad, `"c.csv", line 2`, "dateformat")
	csvTable("a,b\n1,2\n", "x,y\n1,2\n").refuse(t, bad, "b.csv", "a.csv")
	csvTable("a,b\nx,y,z\n1,2\n").with("ignore_errors", "true").expect(t, "a BIGINT, b BIGINT\n1|2")
	csvTable("").expect(t, "column0 VARCHAR")
	csvTable("É,é\n1,2\n").expect(t, "É BIGINT, é_1 BIGINT\n1|2")
	csvTable("a,,A\n").expect(t, "a VARCHAR, column1 VARCHAR, A_1 VARCHAR")
	csvTable("1,x\n2,y\n").expect(t, "column0 BIGINT, column1 VARCHAR\n1|x\n2|y")
	csvTable("a,b\n1,\"say \\\"hi\\\"\"\n").expect(t, "a BIGINT, b VARCHAR\n1|say \"hi\"")
	csvTable("a\n1\n\n2\n").expect(t, "a BIGINT\n1\n∅\n2")
}

func TestHeadersOfNumbers(t *testing.T) {
	csvTable("country,2022,2023\nFR,1,2.5\n").expect(t, "country VARCHAR, 2022 BIGINT, 2023 DOUBLE\nFR|1|2.5")
	csvTable("k,2024-01-31\nFR,1\n").expect(t, "k VARCHAR, 2024-01-31 BIGINT\nFR|1")
	csvTable("\"42\"\n42\n").expect(t, "42 BIGINT\n42")
	csvTable("Ann,30,100\nBob,25,200\n").expect(t, "column0 VARCHAR, column1 BIGINT, column2 BIGINT\nAnn|30|100\nBob|25|200")
	csvTable("1,2,3\n4,5,6\n").expect(t, "column0 BIGINT, column1 BIGINT, column2 BIGINT\n1|2|3\n4|5|6")
	csvTable("1,NULL\n2,5\n").expect(t, "column0 BIGINT, column1 BIGINT\n1|∅\n2|5")
}

func TestListsAreNotNumbers(t *testing.T) {
	csvTable("x,ids\n1.5,\"101,102\"\n2.5,103\n").expect(t, "x DOUBLE, ids VARCHAR\n1.5|101,102\n2.5|103")
	csvTable("x,ids\n1.5,\"1,2\"\n").expect(t, "x DOUBLE, ids VARCHAR\n1.5|1,2")
	csvTable("x,n\n1.5,\"101,102\"\n2.5,\"1,234\"\n").expect(t, "x DOUBLE, n BIGINT\n1.5|101102\n2.5|1234")
	csvTable("x;n\n1,5;101,102\n").expect(t, "x DOUBLE, n DOUBLE\n1.5|101.102")
}

func TestNullAndEmptyText(t *testing.T) {
	const written = "a,b\n,\n1,\"\"\n\"\",\"x\"\"\"\n2,\n,\n"
	csvTable(written).expect(t, "a BIGINT, b VARCHAR\n∅|∅\n1|\n∅|x\"\n2|∅\n∅|∅")
	csvTable(written).with("keep_empty_rows", "false", "nullstr", "").expect(t, "a BIGINT, b VARCHAR\n1|∅\n∅|x\"\n2|∅")
	csvTable("a\n\"\"\n\nx\n").expect(t, "a VARCHAR\n\n∅\nx")
	csvTable("a,b\nx,N/A\nNULL,\ny\n").with("nullstr", `["N/A", "NULL"]`, "null_padding", "true").expect(t, "a VARCHAR, b VARCHAR\nx|∅\n∅|\ny|∅")
}

func TestOptionsApply(t *testing.T) {
	csvTable("1|a\\|b\n2|\\N\n3|c\\\\\n4|d\\\ne\\tf\\|\n").with("delim", "|", "quote", "", "escape", `\`).
		expect(t, "column0 BIGINT, column1 VARCHAR\n1|a|b\n2|∅\n3|c\\\n4|d\ne\tf|")
	csvTable("1,x\n2,y\n").with("names", `["id", "s"]`).expect(t, "id BIGINT, s VARCHAR\n1|x\n2|y")
	csvTable("a,b\n1,x\n").with("names", "id").expect(t, "id BIGINT, b VARCHAR\n1|x")
	csvTable("a,b\nc,d\n").with("names", "x,y").refuse(t, bad, "header")
	csvTable("1\n").with("names", "x,y").refuse(t, bad, "names has 2")
	csvTable("a;b\nc;d\n").with("auto_detect", "false").expect(t, "column0 VARCHAR\na;b\nc;d")
	csvTable("sep=;\na|b\n1|2\n").with("delim", "|").expect(t, "a BIGINT, b BIGINT\n1|2")
	csvTable("a,b,c\n007,12345678901234567.89,1\n").typed("A INT, b DOUBLE").expect(t, "a INTEGER, b DOUBLE, c BIGINT\n7|1.2345678901234568e+16|1")
	csvTable("a\n\xff\n").with("encoding", "utf-8").refuse(t, bad, "windows-1252")
	csvTable("\xff\xfea\x00\n\x00\x00\xd8").refuse(t, bad, "encoding")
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

func TestDroppedRowsDoNotDependOnColumns(t *testing.T) {
	files, layout, err := csvTable("a,b\n1,2\nxxx\n3,x\n4,5,6\n7,8\n").with("mode", "DROPMALFORMED").as("a INT, b INT").sniff(t)
	must(t, err)
	for columns, want := range map[string][]string{"": {"", ""}, "a": {"1", "7"}, "b a": {"2|1", "8|7"}} {
		if got, err := readRows(t, files[0], layout, wanted{Columns: strings.Fields(columns)}); err != nil || !slices.Equal(got, want) {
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
