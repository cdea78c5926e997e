package partitioning

import (
	"strings"
	"testing"

	"flightgate/pushdown"
)

func valueOf(rules Rules, file string) string {
	layout, err := Discover(rules, []string{file})
	if err != nil {
		return "error"
	}
	values, err := layout.Values(file)
	if err != nil {
		return "late error"
	}
	texts := make([]string, len(values))
	for i, value := range values {
		if texts[i] = "<null>"; !value.Null {
			texts[i] = value.Text()
		}
	}
	return strings.Join(texts, "|")
}

func TestDeclaredTypes(t *testing.T) {
	of := func(kind pushdown.Kind) pushdown.Type { return pushdown.Type{Kind: kind} }
	money := pushdown.Type{Kind: pushdown.Decimal, Precision: 4, Scale: 2}
	for _, c := range []struct {
		as          pushdown.Type
		text, value string
	}{
		{of(pushdown.Integer), "007", "7"}, {of(pushdown.Varchar), "7", "7"}, {of(pushdown.Integer), "", "<null>"},
		{of(pushdown.Integer), "1.5", "error"}, {of(pushdown.TinyInt), "128", "error"}, {of(pushdown.UInteger), "-1", "error"},
		{of(pushdown.Boolean), "True", "true"}, {of(pushdown.Boolean), "yes", "error"}, {of(pushdown.Blob), "a", "error"},
		{money, "1.5", "1.50"}, {money, "-1E-2", "-0.01"}, {money, "1.005", "error"}, {money, "100", "error"},
		{money, "1e999999999", "error"}, {money, "0x10", "error"},
		{of(pushdown.Timestamp), "2024-01-02T10:30:00", "2024-01-02 10:30:00"},
		{of(pushdown.Timestamp), "2024-01-02T10:30:00+01:00", "error"},
	} {
		if got := valueOf(Rules{Base: ".", Declared: []Column{{"P", c.as}}}, "p="+c.text+"/f"); got != c.value {
			t.Errorf("%q as %s gave %s, want %s", c.text, c.as, got, c.value)
		}
	}
}

func TestRules(t *testing.T) {
	awkward := "a=x%2Fy%3D%2541/b=%5F" + nullMarker[1:] + "/c=" + nullMarker
	for _, c := range []struct {
		rules      Rules
		file, want string
	}{
		{Rules{Base: ".", NullMarker: `\N`}, "a=%5CN/b=" + nullMarker + "/f", "<null>|" + nullMarker},
		{Rules{Base: ".", Off: true}, "a=1/f", ""},
		{Rules{Roots: map[string]string{"t": "", "t/old/x=9": "a=1"}}, "t/old/x=9/b=2/f", "1|2"},
		{Rules{Roots: map[string]string{"x=9/f": awkward}}, "x=9/f", "x/y=%41|" + nullMarker + "|<null>"},
	} {
		if got := valueOf(c.rules, c.file); got != c.want {
			t.Errorf("%s gave %s, want %s", c.file, got, c.want)
		}
	}
}

func FuzzHivePaths(f *testing.F) {
	f.Add("t/a=1/b=%2F/f", "t/a=2024-01-02 10:30:00/b=3.5/f")
	f.Fuzz(func(t *testing.T, first, second string) {
		layout, err := Discover(Rules{Base: "."}, []string{first, second})
		for _, file := range []string{first, second} {
			if _, failed := layout.Values(file); err == nil && failed != nil {
				t.Fatalf("the inferred layout does not hold %q: %v", file, failed)
			}
		}
	})
}
