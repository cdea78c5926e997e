package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"go.yaml.in/yaml/v4"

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

func readSmallFile(path string) ([]byte, error) {
	content, err := readHead(path, maxFileBytes+1)
	if len(content) > maxFileBytes {
		return nil, errors.New("the file is larger than 1 MiB")
	}
	return content, err
}

func parseFile(content []byte, dir string) (file File, err error) {
	root, err := parseYAML(content)
	if err != nil {
		return file, err
	}
	markFolder(root, dir)
	file.ending = endingOf(content, root)
	top, err := mappingOf(root, "the file")
	if err != nil {
		return file, err
	}
	// The version comes first, as it explains any key that is unknown.
	if version, found := top.find("version"); found {
		if err := version.apply(checkVersion); err != nil {
			return file, err
		}
	}
	if err := top.apply(nil, append([]string{"version", "server", "sources", "roles", "limits"}, loginSections...)...); err != nil {
		return file, err
	}
	if file.Server, err = readServer(top, dir); err != nil {
		return file, err
	}
	if file.Roles, err = readRoles(top); err != nil {
		return file, err
	}
	if file.Login, err = readLogin(top, dir, file.Roles); err != nil {
		return file, err
	}
	if file.Limits, err = readLimits(top); err != nil {
		return file, err
	}
	sources, err := top.section("sources")
	for _, each := range sources {
		source, err := readSource(each, dir)
		if err != nil {
			return file, err
		}
		file.Sources = append(file.Sources, source)
	}
	return file, err
}

func checkVersion(version string) error {
	if version != "1" {
		return errors.New("must be 1, the only one that this Flightgate reads")
	}
	return nil
}

func readSource(named entry, dir string) (source Source, err error) {
	name := named.key.Value
	if !IsWord(name, "_-") {
		return source, errorAt(named.key, errors.New(`a source's name may hold only letters, digits, "_" and "-"`))
	}
	locate := func(location string) (err error) {
		if source, err = Locate(location, dir); err != nil {
			return fmt.Errorf("is not usable: %w", err)
		}
		source.Name = name
		return nil
	}
	if named.value.Kind == yaml.ScalarNode { // NAME: URL
		err = named.apply(locate)
		return source, err
	}
	keys, err := mappingOf(named.value, "the source "+name)
	if err != nil {
		return source, err
	}
	url, found := keys.find("url")
	if !found {
		if err := keys.apply(nil, append((&Source{Kind: Postgres}).options(dir).names(), "url", "tables")...); err != nil {
			return source, err
		}
		return source, errorAt(named.key, fmt.Errorf("the source %s has no url", name))
	}
	if err := url.apply(locate); err != nil {
		return source, err
	}
	err = source.readOptions(keys, dir)
	return source, err
}

func (s *Source) readOptions(keys mapping, dir string) error {
	_, hasPassword := keys.find("password")
	if file, found := keys.find("password_file"); found && hasPassword {
		return errorAt(file.key, errors.New("give password or password_file, not both"))
	}
	if err := keys.apply(s.options(dir), "url", "tables"); err != nil {
		return err
	}
	s.implyTLS()
	tables, err := keys.section("tables")
	for _, named := range tables {
		if err := s.readTable(named); err != nil {
			return err
		}
	}
	return err
}

func (s *Source) readTable(named entry) error {
	if s.Kind == Files {
		return s.readFileTable(named)
	}
	if s.Kind == Kafka {
		return s.Cluster.readTopic(named)
	}
	var table Table
	keys, err := mappingOf(named.value, "a table's options")
	if err != nil {
		return err
	}
	if err := keys.apply(table.options(s.Kind)); err != nil {
		return err
	}
	if err := s.addTable(named.key.Value, table); err != nil {
		return errorAt(named.key, err)
	}
	return nil
}
