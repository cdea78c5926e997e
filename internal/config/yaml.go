package config

import (
	"bytes"
	"cmp"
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
		return nil, fmt.Errorf("line %d: a second document starts; the file may hold only one", next.Line)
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

// reader reads one file. It keeps the first fault, and from then on sets nothing,
// so a section need not check the sections that it reads.
type reader struct {
	// dir is the file's folder, from which relative paths start.
	dir string
	err error
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %w", at.Line, fmt.Errorf(format, args...))
	}
}

// entry is a key and its value. Both are nil for a key that the file lacks.
type entry struct {
	key, value *yaml.Node
	inBraces   bool
}

// mapping keeps the file's order.
type mapping []entry

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

// keys reads the value as a mapping, which an error calls what.
func (r *reader) keys(e entry, what string) (entries mapping) {
	node := e.value
	if isNull(node) || r.err != nil {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.fail(node, `%s must have the form "key: value"`, what)
		return nil
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if line, taken := lines[key.Value]; taken {
			r.fail(key, "this key is already on line %d", line)
		}
		entries, lines[key.Value] = append(entries, entry{key, cmp.Or(value.Alias, value), node.Style&yaml.FlowStyle != 0}), key.Line
	}
	return entries
}

func (m mapping) find(key string) entry {
	for _, each := range m {
		if each.key.Value == key {
			return each
		}
	}
	return entry{}
}

func (e entry) exists() bool { return e.key != nil }

// section returns the mapping under a key, which may be missing.
func (r *reader) section(m mapping, key string) mapping { return r.keys(m.find(key), key) }

// apply sets the options, and refuses any key but theirs and those read elsewhere.
func (r *reader) apply(m mapping, known options, elsewhere ...string) {
	for _, each := range m {
		name := each.key.Value
		if set := known[name]; set != nil {
			r.set(each, set)
		} else if !slices.Contains(elsewhere, name) {
			if isNull(each.value) && each.inBraces || !IsWord(name, "_-<") {
				name = "" // it may be the end of a password with a comma, between braces
			}
			r.fail(each.key, "%w", unknown("key", name, append(known.names(), elsewhere...)))
		}
	}
}

// set passes on a single value, if the key is there. Variables are expanded only
// now, after parsing, so what they hold is never read as YAML.
func (r *reader) set(e entry, set func(string) error) {
	if !e.exists() || r.err != nil {
		return
	}
	value, err := expand(e.value.Value, r.dir)
	switch {
	case isNull(e.value):
		err = errors.New("has no value")
	case e.value.Kind != yaml.ScalarNode || !strings.HasPrefix(e.value.ShortTag(), "!!"):
		err = errors.New("must be a single value; quote one that starts with punctuation")
	case err == nil:
		err = set(value)
	}
	if err != nil {
		r.fail(e.key, "%s %w", e.key.Value, err)
	}
}

func (r *reader) text(e entry) (value string) {
	r.set(e, text(&value))
	return value
}

// items returns each item of a list under the list's key, or else the one value.
func (e entry) items() (items []entry) {
	if !e.exists() {
		return nil
	} else if e.value.Kind != yaml.SequenceNode {
		return []entry{e}
	}
	for _, item := range e.value.Content {
		items = append(items, entry{key: &yaml.Node{Value: e.key.Value, Line: item.Line}, value: cmp.Or(item.Alias, item)})
	}
	return items
}

// oneOrMore reads a list, or a single value that stands for a list of one.
func (r *reader) oneOrMore(list entry) (values []string) {
	for i, item := range list.items() {
		values = append(values, "")
		r.set(item, filled(&values[i]))
	}
	return values
}
