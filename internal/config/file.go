package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"flightgate/internal/auth"
	"flightgate/internal/limits"
)

const maxFileBytes = 1 << 20

// File is a configuration file's content.
type File struct {
	Server Server
	// Sources are in the file's order.
	Sources []Source
	Roles   map[string][]auth.Grant
	Login   Login
	Limits  limits.Limits
	// Path is where it was read, and Digest tells whether it has been edited.
	Path, Digest string
	ending       ending
}

// Load reads a configuration file, and the files of secrets that it names.
func Load(path string) (File, error) {
	content, err := readSmallFile(path)
	if err != nil {
		return File{}, fmt.Errorf("cannot read the configuration: %w", err)
	}
	file, err := parseFile(content, filepath.Dir(path))
	if err != nil {
		return File{}, fmt.Errorf("%s, %w", path, err)
	}
	file.Path, file.Digest = path, fmt.Sprintf("%x", sha256.Sum256(content))
	return file, nil
}

// readSmallFile gives UTF-8 for a file with a byte order mark, as Windows writes them.
func readSmallFile(path string) ([]byte, error) {
	content, err := readHead(path, maxFileBytes+1)
	if len(content) > maxFileBytes {
		return nil, errors.New("the file is larger than 1 MiB")
	}
	if err != nil {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return content, err
}

func parseFile(content []byte, dir string) (file File, err error) {
	if !utf8.Valid(content) {
		return file, errors.New("its text is not UTF-8; save it as UTF-8")
	}
	root, err := parseYAML(content)
	if err != nil {
		return file, err
	}
	r := &reader{dir: dir}
	top := r.keys(entry{value: root}, "the file")
	// The version comes first, as it explains any key that is unknown.
	r.set(top.find("version"), checkVersion)
	r.apply(top, nil, "version", "server", "sources", "roles", "limits", "users", "oidc", "tls")
	file = File{ending: endingOf(content, root), Server: r.server(top), Roles: r.roles(top)}
	file.Login, file.Limits = r.login(top, file.Roles), r.limits(top)
	for _, each := range r.section(top, "sources") {
		file.Sources = append(file.Sources, r.source(each))
	}
	return file, r.err
}

func checkVersion(version string) error {
	if version != "1" {
		return errors.New("must be 1, the only one that this Flightgate reads")
	}
	return nil
}

func (r *reader) source(named entry) (source Source) {
	name := named.key.Value
	if !IsWord(name, "_-") {
		r.fail(named.key, `a source's name may hold only letters, digits, "_" and "-"`)
	}
	locate := func(location string) (err error) {
		if source, err = Locate(location, r.dir); err != nil {
			return fmt.Errorf("is not usable: %w", err)
		}
		source.Name = name
		return nil
	}
	if named.value.Kind == yaml.ScalarNode { // NAME: URL
		r.set(named, locate)
		return source
	}
	keys := r.keys(named, "the source "+name)
	if !keys.find("url").exists() {
		r.apply(keys, nil, append((&Source{Kind: Postgres}).options(r.dir).names(), "url", "tables")...)
		r.fail(named.key, "the source %s has no url", name)
	}
	r.set(keys.find("url"), locate)
	if file := keys.find("password_file"); file.exists() && keys.find("password").exists() {
		r.fail(file.key, "give password or password_file, not both")
	}
	r.apply(keys, source.options(r.dir), "url", "tables")
	source.implyTLS()
	for _, table := range r.section(keys, "tables") {
		r.table(&source, table)
	}
	return source
}

func (r *reader) table(s *Source, named entry) {
	name, keys := named.key.Value, r.keys(named, "a table's options")
	switch s.Kind {
	case Files: // whose options stay text, for their source to judge
		options := s.FileTables[name]
		for _, each := range keys {
			if _, twice := options[each.key.Value]; twice {
				r.fail(each.key, "%s is also in the url", each.key.Value)
			}
			put(&options, each.key.Value, r.option(each))
		}
		put(&s.FileTables, name, options)
		return
	case Kafka:
		topic := s.Cluster.Topics[name]
		r.apply(keys, options{"format": text(&topic.Format)}, "schema", "types")
		topic.Schema = r.option(keys.find("schema"))
		put(&s.Cluster.Topics, name, topic)
	default:
		var table Table
		r.apply(keys, table.options(s.Kind), "types")
		if err := s.addTable(name, table); err != nil {
			r.fail(named.key, "%w", err)
		}
	}
	if types := keys.find("types"); types.exists() {
		if err := s.setTypes(name, r.option(types)); err != nil {
			r.fail(types.key, "%w", err)
		}
	}
}

// put makes the map at its first entry.
func put[V any](into *map[string]V, key string, value V) {
	if *into == nil {
		*into = map[string]V{}
	}
	(*into)[key] = value
}
