package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// parseYAML returns the root of the only document, which is nil in an empty file.
func parseYAML(content []byte) (*yaml.Node, error) {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	err := decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&next)
	}
	switch {
	case err == nil:
		return nil, errorAt(&next, errors.New("a second document starts; the file may hold only one"))
	case !errors.Is(err, io.EOF):
		return nil, syntaxError(err)
	case len(document.Content) == 0:
		return nil, nil
	}
	return document.Content[0], nil
}

func syntaxError(err error) error {
	line, problem := 1, "this is not valid YAML"
	if failure, ok := errors.AsType[*yaml.LoadError](err); ok {
		line = max(failure.Mark.Line, 1)
		// Later stages quote the text, which may be a password that starts with "*".
		if slices.Contains([]yaml.Stage{yaml.ReaderStage, yaml.ScannerStage, yaml.ParserStage}, failure.Stage) {
			problem = failure.Message
		}
	}
	return fmt.Errorf("line %d: %s; check the indentation, and quote any value that holds punctuation", line, problem)
}

func errorAt(node *yaml.Node, err error) error { return fmt.Errorf("line %d: %w", node.Line, err) }

type entry struct {
	key, value *yaml.Node
	inBraces   bool
}

// mapping keeps the file's order.
type mapping []entry

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

func mappingOf(node *yaml.Node, what string) (entries mapping, err error) {
	if isNull(node) {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, errorAt(node, fmt.Errorf(`%s must have the form "key: value"`, what))
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if line, taken := lines[key.Value]; taken {
			return nil, errorAt(key, fmt.Errorf("this key is already on line %d", line))
		}
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		entries, lines[key.Value] = append(entries, entry{key, value, node.Style&yaml.FlowStyle != 0}), key.Line
	}
	return entries, nil
}

func (m mapping) find(key string) (entry, bool) {
	for _, each := range m {
		if each.key.Value == key {
			return each, true
		}
	}
	return entry{}, false
}

// section returns the mapping under a key, which may be missing.
func (m mapping) section(key string) (mapping, error) {
	found, _ := m.find(key)
	return mappingOf(found.value, key)
}

// apply sets the options, and refuses any key but theirs and those read elsewhere.
func (m mapping) apply(known options, elsewhere ...string) error {
	for _, each := range m {
		name := each.key.Value
		if set := known[name]; set != nil {
			if err := each.apply(set); err != nil {
				return err
			}
		} else if !slices.Contains(elsewhere, name) {
			if isNull(each.value) && each.inBraces || !IsWord(name, "_-<") {
				name = "" // it may be the end of a password with a comma, between braces
			}
			return errorAt(each.key, unknown("key", name, append(known.names(), elsewhere...)))
		}
	}
	return nil
}

// apply passes on a single value. Variables are expanded only now, after
// parsing, so what they hold is never read as YAML.
func (e entry) apply(set func(string) error) error {
	value, err := expand(e.value.Value, folderOf(e.value))
	switch {
	case isNull(e.value):
		err = errors.New("has no value")
	case e.value.Kind != yaml.ScalarNode || !strings.HasPrefix(e.value.ShortTag(), "!!"):
		err = errors.New("must be a single value; quote one that starts with punctuation")
	case err == nil:
		err = set(value)
	}
	if err != nil {
		return errorAt(e.key, fmt.Errorf("%s %w", e.key.Value, err))
	}
	return nil
}
