package partitioning

import (
	"slices"
	"strings"
	"testing"
)

func TestInference(t *testing.T) {
	for _, c := range []struct{ folders, kind, values string }{
		{"1|-5", "INTEGER", "1|-5"},
		{"01|12", "INTEGER", "1|12"},
		{"007|7", "VARCHAR", "007|7"},
		{"-0|AA", "VARCHAR", "-0|AA"},
		{"+1", "VARCHAR", "+1"},
		{"1|3000000000", "BIGINT", "1|3000000000"},
		{"1|-12345678901234567890", "DECIMAL(20,0)", "1|-12345678901234567890"},
		{strings.Repeat("9", 39), "VARCHAR", strings.Repeat("9", 39)},
		{"3.14|2.5", "DOUBLE", "3.14|2.5"},
		{"1.10|1.1", "VARCHAR", "1.10|1.1"},
		{"3000000000|1.5", "DOUBLE", "3e+09|1.5"},
		{"9007199254740993|1.5", "DECIMAL(17,1)", "9007199254740993.0|1.5"},
		{"12345678901234567.89|9.5|-3", "DECIMAL(19,2)", "12345678901234567.89|9.50|-3.00"},
		{"12345678901234567.89|9.50", "DECIMAL(19,2)", "12345678901234567.89|9.50"},
		{"12345678901234567.89|1.10|1.1", "VARCHAR", "12345678901234567.89|1.10|1.1"},
		{"1e5|1d|NaN", "VARCHAR", "1e5|1d|NaN"},
		{"true", "VARCHAR", "true"},
		{"2024-02-29|1969-12-31", "DATE", "2024-02-29|1969-12-31"},
		{"2023-02-29", "VARCHAR", "2023-02-29"},
		{"2024-01-01|2024-01-01 10%3A30%3A00", "TIMESTAMP", "2024-01-01 00:00:00|2024-01-01 10:30:00"},
		{"2024-01-01 10:30:00.1234567", "VARCHAR", "2024-01-01 10:30:00.1234567"},
		{"1|" + nullMarker, "INTEGER", "1|<null>"},
		{nullMarker, "VARCHAR", "<null>"},
		{"NULL|", "VARCHAR", "NULL|"},
		{"a%2Fb|%2541|100%|%zz|a+b|a=b|%C3%A9|%E9", "VARCHAR", "a/b|%41|100%|%zz|a+b|a=b|é|é"},
	} {
		var files, values []string
		for folder := range strings.SplitSeq(c.folders, "|") {
			files = append(files, "t/p="+folder+"/f")
		}
		layout, err := Discover(Rules{Base: "t"}, files)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			row, err := layout.Values(file)
			if err != nil {
				t.Fatal(err)
			}
			if row[0].Null {
				values = append(values, "<null>")
			} else {
				values = append(values, row[0].Text())
			}
		}
		if kind, got := layout.Columns[0].Type.String(), strings.Join(values, "|"); kind != c.kind || got != c.values {
			t.Errorf("%s gave %s %s, want %s %s", c.folders, kind, got, c.kind, c.values)
		}
	}
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		base, files, columns string
	}{
		{".", "a=1/b=hello/c=3.14/f", "a INTEGER,b VARCHAR,c DOUBLE"},
		{".", "a=1/f A=2.5/plain/x=y.parquet", "a DOUBLE"},
		{"k=1", "k=1/f k=1/2024/01/f", ""},
		{"t", "t/2024/h=1/f t/2025/h=2/f", "h INTEGER"},
		{"t", "t/a%3Db=1/f", "a=b INTEGER"},
	} {
		layout, err := Discover(Rules{Base: c.base}, strings.Fields(c.files))
		var columns []string
		for _, column := range layout.Columns {
			columns = append(columns, column.Name+" "+column.Type.String())
		}
		if got := strings.Join(columns, ","); err != nil || got != c.columns {
			t.Errorf("%s gave %q, %v; want %q", c.files, got, err, c.columns)
		}
	}
}

func TestBadLayoutsNameTheirPaths(t *testing.T) {
	for _, files := range []string{
		"a=1/f b=1/f", "a=1/f a=2/b=1/f", "a=1/b=1/f b=1/a=1/f", "a=1/f stray", "x/a=1/f y/a=1/f", "=1/f", "a=1/A=2/f",
	} {
		paths := strings.Fields(files)
		_, err := Discover(Rules{Base: "."}, paths)
		if err == nil || slices.ContainsFunc(paths, func(path string) bool { return !strings.Contains(err.Error(), path) }) {
			t.Errorf("%s gave %v", files, err)
		}
	}
}

func TestHidden(t *testing.T) {
	for name, want := range map[string]bool{
		"_SUCCESS": true, ".f.crc": true, "_metadata": true, "f._COPYING_": true, ".k=1": true,
		"_k=1": false, "000000_0": false,
	} {
		if Hidden(name) != want {
			t.Errorf("Hidden(%q) = %v", name, !want)
		}
	}
}
