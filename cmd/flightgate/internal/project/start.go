package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flightgate/internal/config"
	"flightgate/jdbc/mysql"
	"flightgate/jdbc/postgres"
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

// startOf describes a server with these settings.
func startOf(file config.File) (start Start, err error) {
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

// placeOf keeps what chooses a source's data, wherever that is given. It leaves out
// the rest, such as a user or a TLS mode, which changes while the data stays.
func placeOf(source config.Source) (string, error) {
	if resolve := databasePlaces[source.Kind]; resolve != nil {
		place, err := resolve(source.Location)
		if err != nil {
			return "", fmt.Errorf("source %s: %w", source.Name, err)
		}
		return place, nil
	}
	scheme, rest, isURL := strings.Cut(source.Location, "://")
	if !isURL {
		return filepath.Abs(source.Location)
	}
	rest, _, _ = strings.Cut(rest, "?")
	if at := strings.LastIndex(rest, "@"); at >= 0 && source.Kind != config.Files {
		rest = rest[at+1:]
	}
	scheme, _, _ = strings.Cut(scheme, "+") // nor does the transport
	place := scheme + "://" + strings.TrimRight(rest, "/")
	if endpoint := cmp.Or(source.S3.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")); scheme == "s3" && endpoint != "" {
		place += " at " + strings.TrimRight(endpoint, "/")
	}
	return place, nil
}

var databasePlaces = map[config.Kind]func(url string) (string, error){config.Postgres: postgres.Place, config.MySQL: mysql.Place}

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

// matchScore says how surely a folder's earlier starts were this project's, and is
// zero if they were another's. The same configuration file counts most, then
// the same sources, then the same directory with sources added or removed.
func (s Start) matchScore(earlier []Start) (best int) {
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
		case clashing > 0, missing == nil: // without that file's roles, its streams would run unrestricted
			return 0
		case shared == len(s.Sources) && shared == len(other.Sources):
			best = bySources
		case shared == min(len(s.Sources), len(other.Sources)) && samePlace(s.Dir, other.Dir):
			best = max(best, shared)
		}
	}
	return best
}
