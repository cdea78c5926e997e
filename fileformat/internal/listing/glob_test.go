package listing

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"flightgate/fileformat/internal/filestore"
	"flightgate/pushdown"
)

var testRoots = filestore.Roots{"/data/lake", "s3://bucket/lake"}

func TestBraces(t *testing.T) {
	all, err := expandBraces("{a,b{1,2}}/x{,y}{")
	if got := fmt.Sprint(all, err); got != "[a/x{ a/xy{ b1/x{ b1/xy{ b2/x{ b2/xy{] <nil>" {
		t.Error(got)
	}
	_, err = expandBraces(strings.Repeat("{a,b}", 40))
	if pushdown.CodeOf(err) != pushdown.ResourceExhausted || !strings.Contains(err.Error(), "alternatives") {
		t.Error(err)
	}
}

func FuzzPaths(f *testing.F) {
	for _, seed := range []string{"t/**/k=*/[!a]?.csv", "/data/lake/{a,..}/{..,b}/c", "file://localhost/data/lake/**", "{/,s3://}bucket/lake/*"} {
		f.Add(seed, "t/k=1/ab.csv")
	}
	f.Fuzz(func(t *testing.T, given, file string) {
		name, err := testRoots.Relative(given)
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
	name, err := testRoots.Relative(given)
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
