package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"flightgate/catalog"
	"flightgate/internal/config"
)

// sourceFlags name the sources of a command that needs some.
type sourceFlags struct {
	Sources  []string `arg:"" optional:"" name:"source" sep:"none" help:"[NAME=]SOURCE: a folder, a file, or the URL of a bucket or a database, served as the catalog NAME."`
	Config   string   `placeholder:"FILE" help:"A YAML file of settings. Its sources come first, and flags win over the rest."`
	Writable []string `placeholder:"NAME" sep:"none" help:"Allow writes to this source. Repeat it for each."`
}

// load returns the file, if there is one, with the command line's sources added.
func (f sourceFlags) load() (file config.File, err error) {
	if f.Config != "" {
		if file, err = config.Load(f.Config); err != nil {
			return file, err
		}
	}
	file.Sources, err = f.addSources(file.Sources)
	return file, err
}

func (f sourceFlags) addSources(sources []config.Source) ([]config.Source, error) {
	for i, arg := range f.Sources {
		source, err := parseSource(arg)
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", cmp.Or(source.Name, fmt.Sprint(i+1)), err)
		}
		sources = append(sources, source)
	}
	if len(sources) == 0 {
		return nil, errors.New(`there is no source; give a path or a URL, or --config with a file that has "sources"`)
	}
	for _, name := range f.Writable {
		at := slices.IndexFunc(sources, func(source config.Source) bool { return strings.EqualFold(source.Name, name) })
		if at < 0 {
			return nil, fmt.Errorf("--writable %s: no source has that name; name one with NAME=SOURCE", name)
		}
		sources[at].Writable = true
	}
	return sources, nil
}

// parseSource takes what precedes the first "=" as a name only if it is a plain
// word and the whole is no path: "year=2024" may well be a folder.
func parseSource(arg string) (config.Source, error) {
	name, location, found := strings.Cut(arg, "=")
	if !found || !config.IsWord(name, "_-") || exists(arg) || config.MayHoldPassword(name+"=") {
		name, location = "", arg
	}
	source, err := config.Locate(location, "")
	if source.Name = name; name == "" && err == nil {
		source.Name = usableName(defaultName(source))
	}
	return source, err
}

func defaultName(source config.Source) string {
	if source.Kind == config.Files || source.Kind == config.SQLite {
		return baseName(source.Location)
	}
	return cmp.Or(source.Database, string(source.Kind))
}

func baseName(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	name := filepath.Base(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return name
	}
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// usableName makes a catalog name that SQL can spell without quotes.
func usableName(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !config.IsWord(string(r), "_") })
	name := cmp.Or(strings.Join(words, "_"), "data")
	if catalog.IsReserved(name) || unicode.IsDigit([]rune(name)[0]) {
		return "data_" + name
	}
	return name
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
