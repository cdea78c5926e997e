package fileformat

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"flightgate/pushdown"
)

var testRoots = roots{"/data/lake", "s3://bucket/lake"}

func TestPathsStayInTheSource(t *testing.T) {
	for given, want := range map[string]string{
		"a/b.csv": "a/b.csv", "./a//b/": "a/b", "a/../b": "b", ".": ".", "/data/lake": ".", "/data/lake/a": "a",
		"file:///data/lake/a": "a", "file:/data/lake/a": "a", "s3a://bucket/lake/a": "a", "/data/x/../lake/a": "a", "..a": "..a",
		"..": "", "a/../../lake/a": "", "/data/lake2/a": "", "/data/lake/../b": "", "/": "", "s3://other/lake/a": "",
		"s3://bucket/lake/../a": "", "http://bucket/lake/a": "",
	} {
		got, err := testRoots.relative(given)
		if got != want || want == "" && pushdown.CodeOf(err) != pushdown.PermissionDenied {
			t.Errorf("%s gave %q, %v; want %q", given, got, err, want)
		}
	}
}

func TestBraces(t *testing.T) {
	l := newLake(t)
	all, err := expandBraces("{a,b{1,2}}/x{,y}{")
	l.must(err)
	l.equal(all, "[a/x{ a/xy{ b1/x{ b1/xy{ b2/x{ b2/xy{]")
	_, err = expandBraces(strings.Repeat("{a,b}", 40))
	l.fails(err, pushdown.ResourceExhausted, "alternatives")
}

func FuzzPaths(f *testing.F) {
	for _, seed := range []string{"t/**/k=*/[!a]?.csv", "/data/lake/{a,..}/{..,b}/c", "file://localhost/data/lake/**", "{/,s3://}bucket/lake/*"} {
		f.Add(seed, "t/k=1/ab.csv")
	}
	f.Fuzz(func(t *testing.T, given, file string) {
		name, err := testRoots.relative(given)
		if err != nil {
			return
		}
		alternatives, _ := expandBraces(name)
		for _, alternative := range append(alternatives, name) {
			if err := checkGlob(alternative, file); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func checkGlob(given, file string) error {
	name, err := testRoots.relative(given)
	if err != nil {
		return nil //nolint:nilerr // a refusal is safe
	}
	pattern, err := parseGlob(name)
	if !filepath.IsLocal(name) || !filepath.IsLocal(pattern.folder) {
		return fmt.Errorf("%q gave %q, which starts at %q", given, name, pattern.folder)
	}
	positions := []int{0}
	for segment := range strings.SplitSeq(file, "/") {
		if err == nil && pattern.segments != nil {
			positions, _ = pattern.step(positions, segment)
		}
	}
	return nil
}
