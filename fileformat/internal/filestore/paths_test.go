package filestore

import (
	"testing"

	"flightgate/pushdown"
)

var testRoots = Roots{"/data/lake", "s3://bucket/lake"}

func TestPathsStayInTheSource(t *testing.T) {
	for given, want := range map[string]string{
		"a/b.csv": "a/b.csv", "./a//b/": "a/b", "a/../b": "b", ".": ".", "/data/lake": ".", "/data/lake/a": "a",
		"file:///data/lake/a": "a", "file:/data/lake/a": "a", "s3a://bucket/lake/a": "a", "/data/x/../lake/a": "a", "..a": "..a",
		"..": "", "a/../../lake/a": "", "/data/lake2/a": "", "/data/lake/../b": "", "/": "", "s3://other/lake/a": "",
		"s3://bucket/lake/../a": "", "http://bucket/lake/a": "",
	} {
		got, err := testRoots.Relative(given)
		if got != want || want == "" && pushdown.CodeOf(err) != pushdown.PermissionDenied {
			t.Errorf("%s gave %q, %v; want %q", given, got, err, want)
		}
	}
}
