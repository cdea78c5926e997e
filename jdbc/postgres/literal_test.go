package postgres

import (
	"math"
	"testing"

	"flightgate/pushdown"
)

func TestLiterals(t *testing.T) {
	d := new(database)
	d.encoding.Store(new("UTF8"))
	of := func(kind pushdown.Kind, n int64) pushdown.Value {
		return pushdown.IntValue(pushdown.Type{Kind: kind}, n)
	}
	text := func(s string) pushdown.Value {
		return pushdown.BytesValue(pushdown.Type{Kind: pushdown.Varchar}, []byte(s))
	}
	for _, c := range []struct {
		value pushdown.Value
		want  string // empty if declined
	}{
		{of(pushdown.Date, -719163), "'0001-12-31 BC'::date"},
		{of(pushdown.Date, -math.MaxInt32), "'-infinity'::date"},
		{of(pushdown.Date, -3_000_000), ""},
		{of(pushdown.TimestampTZ, -1), "'1969-12-31 23:59:59.999999+00'::timestamptz"},
		{of(pushdown.Time, 86_400_000_000), "'24:00:00'::time"},
		{of(pushdown.UBigInt, 1), ""},
		{pushdown.IntValue(pushdown.Type{Kind: pushdown.Decimal, Precision: 5, Scale: 3}, -5), "(-0.005)"},
		{text(`it's \`), `E'it''s \\'`},
		{text("a\x00"), ""},
		{text("\xff"), ""},
	} {
		if got, ok := d.Literal(c.value); ok != (c.want != "") || ok && got != c.want {
			t.Errorf("%v: got %s, %v; want %s", c.value, got, ok, c.want)
		}
	}
}

// COPY in text takes a new table's values in whatever unit the query gave them.
func TestMomentsKeepTheirUnit(t *testing.T) {
	for kind, want := range map[pushdown.Kind]string{
		pushdown.TimestampS: "1970-01-01 00:33:20", pushdown.TimestampMS: "1970-01-01 00:00:02",
		pushdown.TimestampNS: "1970-01-01 00:00:00.000002", pushdown.TimeNS: "00:00:00.000002",
	} {
		if got, _ := moment(pushdown.IntValue(pushdown.Type{Kind: kind}, 2000)); got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
}
