package inference

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"flightgate/pushdown"
)

var wider = Found("a.csv", pushdown.Type{Kind: pushdown.Decimal, Precision: 38, Scale: 3}.Field(`the "price"`))

func TestFindingsReachOtherProcessesUntilTheyEnd(t *testing.T) {
	dir := t.TempDir()
	here, there := NewFindings(dir), NewFindings(dir)
	if got := there.Of("t"); got != nil {
		t.Fatalf("got %v", got)
	}
	here.Add("t", wider)
	here.Add("t", wider)
	here.Add("u", Found("b.csv"))
	got := there.Of("t")
	if len(got) != 1 || got[0].Fields()[0].Name != `the "price"` || pushdown.TypeName(got[0].Fields()[0]) != "DECIMAL(38,3)" {
		t.Fatalf("got %v", got)
	}
	here.Forget("t", func(f Finding) bool { return f.Origin == "a.csv" })
	if len(there.Of("t")) != 0 || len(there.Of("u")) != 1 {
		t.Errorf("got %v and %v", there.Of("t"), there.Of("u"))
	}
}

func TestFindingsOutliveADamagedOrUnwritableFolder(t *testing.T) {
	dir := t.TempDir()
	NewFindings(dir).Add("t", wider)
	file := filepath.Join(dir, digest("t"), wider.name())
	if err := os.WriteFile(file, []byte(`{"columns": "x INT"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := NewFindings(dir).Of("t"); got != nil {
		t.Errorf("a damaged file gave %v", got)
	}
	for _, findings := range []*Findings{NewFindings(dir), NewFindings(file), NewFindings("")} {
		if findings.Add("t", wider); !slices.Equal(findings.Of("t"), []Finding{wider}) {
			t.Errorf("in %q: got %v", findings.dir(), findings.Of("t"))
		}
	}
}
