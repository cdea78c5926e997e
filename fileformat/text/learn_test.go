package text

import (
	"errors"
	"strings"
	"testing"

	"flightgate/fileformat/format"
)

// beyond has a sample of one row.
func beyond(tb table) *table { return new(tb.with("sample_size", "1")) }

func TestTablesWidenAfterOneFailure(t *testing.T) {
	for _, c := range []struct {
		table       *table
		named, want string
	}{
		{beyond(csvTable("n\n1\n1.5\n")), `line 3: "1.5" does not fit column "n"`, "n DOUBLE\n1\n1.5"},
		{beyond(csvTable("n\n1\n1.5\n", "n\n2\n0.125\n9007199254740993\n")), `column "n"`, "n DECIMAL(38,3)\n1\n1.5\n2\n0.125\n9007199254740993"},
		{beyond(csvTable("n\n0.5\n12345678901234567.89\n")), `column "n"`, "n DECIMAL(38,2)\n0.5\n12345678901234567.89"},
		{beyond(csvTable("n\n10\n01\n")), `column "n"`, "n VARCHAR\n10\n01"},
		{beyond(csvTable("k,n\nx,\ny,NULL\nz,7\n")), `column "n"`, "k VARCHAR, n BIGINT\nx|∅\ny|∅\nz|7"},
		{beyond(csvTable("k,s\nx,\ny,7\nz,u\nz,v\n")), `column "s"`, "k VARCHAR, s VARCHAR\nx|∅\ny|7\nz|u\nz|v"},
		{beyond(csvTable("d,n\n2024-01-01,1\n2024-01-01 10:00,1\n,0.5\n")), `column "d"`, "d TIMESTAMP, n DOUBLE\n2024-01-01T00:00:00|1\n2024-01-01T10:00:00|1\n∅|0.5"},
		{beyond(csvTable("b\ntrue\nmaybe\n")), `column "b"`, "b VARCHAR\ntrue\nmaybe"},
		{new(csvTable("n\n1\n1.5\n").with("sample_size", "1", "ignore_errors", "true")), `column "n"`, "n DOUBLE\n1\n1.5"},
		{beyond(jsonTable(`{"a":1}{"b":1}{"c":[true],"b":0.5}`)), `column "b"`, "a BIGINT, b DOUBLE, c BOOLEAN[]\n1|∅|∅\n∅|1|∅\n∅|0.5|[true]"},
		{beyond(jsonTable(`{"e":1}{"E":"x","e":2}`)), `column "E"`, "e BIGINT, E_1 VARCHAR\n1|∅\n2|x"},
		{beyond(jsonTable(`{"l":[{"x":1}]}{"l":[{"y":1}]}`)), `column "l[].y"`, `l STRUCT("x" BIGINT, "y" BIGINT)[]` + "\n" + `[{"x":1,"y":null}]` + "\n" + `[{"x":null,"y":1}]`},
		{beyond(jsonTable(`{"l":[],"o":null}{"l":[1],"o":{"x":1}}`)), `column "l[]"`, `l BIGINT[], o STRUCT("x" BIGINT)` + "\n[]|∅\n" + `[1]|{"x":1}`},
		{beyond(jsonTable(`{"a":1}{"a":[1]}`)), `column "a"`, "a JSON\n1\n[1]"},
	} {
		if _, err := c.table.read(t); !errors.As(err, new(format.Unsampled)) || !strings.Contains(err.Error(), c.named) {
			t.Errorf("%q gave %v, want it to outgrow its table with %s", c.table.contents, err, c.named)
		}
		c.table.expect(t, c.want)
		c.table.findings, c.table.options["sample_size"] = nil, "-1"
		c.table.expect(t, c.want)
	}
}

func TestStraysFailOnlyTheirColumn(t *testing.T) {
	for _, tb := range []*table{
		beyond(csvTable("k,v\n1,2\n1,oops\n1,oops\n")),
		beyond(csvTable("k,v\n1,2\n1,A12\n1,0.5\n")),
		beyond(csvTable("k,v\n1,2024-01-01\n1,7\n1,7\n")),
		beyond(csvTable("k,v\n1,2024-01-01 10:00\n1,2024-01-01 10:00+02\n1,\n")),
		beyond(csvTable("k,v\n1,1e+30\n1,0.12345678901234567890123\n1,\n")),
		beyond(jsonTable(`{"k":1,"v":1}{"k":1,"v":"oops"}{"k":1,"v":true}`)),
		new(csvTable("k,v\n1,5\n1,about 7\n1,10\n")),
		new(csvTable("k,v\n1,01/02/2024\n1,\n1,\n")),
	} {
		for range 2 {
			if _, err := tb.read(t); err == nil || errors.As(err, new(format.Unsampled)) || !strings.Contains(err.Error(), "types") {
				t.Errorf("%q gave %v, want an error that names the option types", tb.contents, err)
			}
		}
		if got, err := tb.read(t, "k"); err != nil || !strings.HasSuffix(got, "\n1\n1\n1") {
			t.Errorf("%q gave %q, %v for its other column", tb.contents, got, err)
		}
	}
}

func TestOtherQueriesNoteNewColumns(t *testing.T) {
	tb := beyond(jsonTable(`{"a":1,"o":{"x":1}}{"a":2,"b":"x","o":{"x":2,"y":3}}`))
	if got, err := tb.read(t, "a", "o.x"); err != nil || !strings.HasSuffix(got, "\n1|1\n2|2") {
		t.Errorf("got %q, %v", got, err)
	}
	tb.expect(t, `a BIGINT, o STRUCT("x" BIGINT, "y" BIGINT), b VARCHAR`+"\n"+`1|{"x":1,"y":null}|∅`+"\n"+`2|{"x":2,"y":3}|x`)

	many := csvTable()
	for range 2 * sampleFiles {
		many.contents = append(many.contents, "a\n1\n")
	}
	many.contents[1] = "b,a\n2.5,1\n"
	if _, err := many.read(t, "a"); err != nil || len(many.findings) != 1 {
		t.Errorf("got %v and the findings %q", err, many.findings)
	}
	if got, err := many.read(t); err != nil || !strings.HasPrefix(got, "a BIGINT, b DOUBLE\n1|∅\n1|2.5\n") {
		t.Errorf("got %q, %v", got, err)
	}
}
