package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/pushdown"
)

// openers has an entry for each URL scheme. A path has the empty one.
var openers = map[string]func(location string, log zerolog.Logger) (pushdown.Source, error){
	"": openFiles,
}

func openFiles(location string, log zerolog.Logger) (pushdown.Source, error) {
	return fileformat.Open(location, fileformat.Options{Log: log})
}

// sourceSpec is a parsed [NAME=]SOURCE.
type sourceSpec struct {
	name, scheme, location string
}

func parseSources(args []string) ([]sourceSpec, error) {
	specs := make([]sourceSpec, len(args))
	for i, arg := range args {
		if specs[i] = parseSource(arg); specs[i].location == "" {
			return nil, fmt.Errorf("the source %q has no path; write SOURCE or NAME=SOURCE", arg)
		}
	}
	return specs, nil
}

// parseSource takes what precedes the first "=" as a name only if it is a plain
// word and the whole is no path: "year=2024" may well be a folder.
func parseSource(arg string) sourceSpec {
	spec := sourceSpec{location: arg}
	if name, location, found := strings.Cut(arg, "="); found && isWord(name, "_-") && !exists(arg) {
		spec.name, spec.location = name, location
	}
	if spec.scheme = schemeOf(spec.location); spec.scheme != "" {
		spec.name = cmp.Or(spec.name, usableName(spec.scheme))
		return spec
	}
	spec.location = expandHome(spec.location)
	spec.name = cmp.Or(spec.name, usableName(baseName(spec.location)))
	return spec
}

func schemeOf(location string) string {
	scheme, rest, found := strings.Cut(location, ":")
	scheme = strings.ToLower(scheme)
	if found && isWord(scheme, "+-.") && (strings.HasPrefix(rest, "//") || scheme == "sqlite") {
		return scheme
	}
	return ""
}

// expandHome does what not every shell does after "NAME=".
func expandHome(path string) string {
	rest, found := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); found && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

func baseName(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	name := filepath.Base(path)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

// usableName makes a catalog name that SQL can spell without quotes.
func usableName(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !isWordRune(r, "_") })
	name := cmp.Or(strings.Join(words, "_"), "data")
	if catalog.IsReserved(name) || unicode.IsDigit([]rune(name)[0]) {
		return "data_" + name
	}
	return name
}

func isWord(text, punctuation string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !isWordRune(r, punctuation) })
}

func isWordRune(r rune, punctuation string) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(punctuation, r)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func openSources(specs []sourceSpec, log zerolog.Logger) ([]catalog.Mount, error) {
	var mounts []catalog.Mount
	for _, spec := range specs {
		source, err := spec.open(log)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("source %s: %w", spec.name, err), closeSources(mounts))
		}
		mounts = append(mounts, catalog.Mount{Name: spec.name, Source: source})
	}
	return mounts, nil
}

func (s sourceSpec) open(log zerolog.Logger) (pushdown.Source, error) {
	open, known := openers[s.scheme]
	if !known {
		// The rest of a URL may hold a password.
		return nil, fmt.Errorf("%s: URLs are not supported; give the path of a folder or a Parquet file", s.scheme)
	}
	return open(s.location, log.With().Str("source", s.name).Logger())
}

func closeSources(mounts []catalog.Mount) (err error) {
	for _, mount := range mounts {
		err = errors.Join(err, mount.Source.Close())
	}
	return err
}
