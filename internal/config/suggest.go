package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

func (o options) names() []string { return slices.Collect(maps.Keys(o)) }

// unknown names a key, unless it is empty, and the known one that it is most like.
func unknown(what, name string, known []string) error {
	slices.Sort(known)
	list := fmt.Sprintf("the %ss here are %s", what, strings.Join(known, ", "))
	if name == "" {
		return fmt.Errorf("unknown %s; quote any value that holds punctuation; %s", what, list)
	}
	distance := func(to string) int { return levenshtein.ComputeDistance(strings.ToLower(name), to) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/2) {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, name, nearest)
	}
	return fmt.Errorf("unknown %s %q; %s", what, name, list)
}
