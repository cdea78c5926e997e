package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flightgate/internal/config"
	"flightgate/pushdown"
)

// Start is how a server was started, and so all that tells projects apart.
type Start struct {
	// Config is the configuration file's path, if any, and Digest its content's.
	Config string `json:"config,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Dir is that file's folder, or else the working directory.
	Dir string `json:"dir"`
	// Sources has each one's place under its folded name.
	Sources map[string]string `json:"sources"`
}

// StartOf describes a server with these settings.
func StartOf(file config.File) (start Start, err error) {
	start.Sources = map[string]string{}
	for _, source := range file.Sources {
		if start.Sources[pushdown.FoldName(source.Name)], err = placeOf(source); err != nil {
			return start, err
		}
	}
	if info, err := os.Stat(file.Path); err != nil || !info.Mode().IsRegular() { // every pipe has the same name
		start.Dir, err = os.Getwd()
		return start, err
	}
	start.Config, err = filepath.Abs(file.Path)
	start.Dir, start.Digest = filepath.Dir(start.Config), file.Digest
	return start, err
}

// placeOf leaves out a URL's user and parameters, which change while the data stays.
func placeOf(source config.Source) (string, error) {
	scheme, rest, isURL := strings.Cut(source.Location, "://")
	if !isURL {
		return filepath.Abs(source.Location)
	}
	rest, _, _ = strings.Cut(rest, "?")
	if at := strings.LastIndex(rest, "@"); at >= 0 && source.Kind != config.Files {
		rest = rest[at+1:]
	}
	scheme, _, _ = strings.Cut(scheme, "+") // nor does the transport
	return scheme + "://" + strings.TrimRight(rest, "/"), nil
}

func samePlace(a, b string) bool {
	if a == b || !filepath.IsAbs(a) || !filepath.IsAbs(b) {
		return a == b
	}
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second) // which is false for one that is missing
}

// compare counts the names that mean the same data in both starts, and those that mean other data.
func (s Start) compare(other Start) (shared, clashing int) {
	for name, place := range s.Sources {
		if theirs, found := other.Sources[name]; found && samePlace(place, theirs) {
			shared++
		} else if found {
			clashing++
		}
	}
	return shared, clashing
}

// kinship is zero if earlier starts were another project's, and otherwise the
// greater the more surely they were this one's.
func (s Start) kinship(earlier []Start) (best int) {
	const byFile, bySources = 1 << 21, 1 << 20
	ofSameFile := slices.DeleteFunc(slices.Clone(earlier), func(other Start) bool { return s.Config == "" || !samePlace(s.Config, other.Config) })
	for _, other := range ofSameFile {
		shared, clashing := s.compare(other)
		if clashing > 0 && s.Digest == other.Digest { // not by an edit, but by variables or arguments
			return 0
		}
		best = max(best, byFile+shared)
	}
	if best > 0 {
		return best
	}
	for _, other := range earlier {
		shared, clashing := s.compare(other)
		_, missing := os.Stat(other.Config)
		switch {
		case clashing > 0, s.Config != "" && missing == nil:
			return 0
		case missing == nil: // without that file's roles, its streams would run unrestricted
		case shared == len(s.Sources) && shared == len(other.Sources):
			best = bySources
		case shared == min(len(s.Sources), len(other.Sources)) && samePlace(s.Dir, other.Dir):
			best = max(best, shared)
		}
	}
	return best
}
