package text

import (
	"testing"

	"flightgate/pushdown"
)

func fuzzTable(f *testing.F, of func(...string) table, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := new(of(content)).read(t); err != nil && pushdown.CodeOf(err) == pushdown.Internal {
			t.Error(err)
		}
	})
}

func FuzzCSV(f *testing.F) {
	fuzzTable(f, csvTable, "a,b\r\n1,\"x\"\"\ny\"\r\nNULL,\"\"\r\n", "\ufeffa;b\n1,5;31.01.2024\n", "a\tb\n1e3\t2024-01-31 10:00:00.5+01\n")
}

func FuzzJSONFile(f *testing.F) {
	fuzzTable(f, jsonTable, `{"a": 1, "b": [{"c": "\ud83d\ude00"}]}`+"\n"+`{"a": 1.5, "A": null}`, `[{"a": NaN}, {"a": 18446744073709551616}]`)
}
