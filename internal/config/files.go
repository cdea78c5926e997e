package config

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"flightgate/pushdown"
)

const maxCacheMiB = 1 << 20

func (s *Source) setRefresh(value string) (err error) {
	if s.Refresh, err = time.ParseDuration(value); err != nil || s.Refresh < 0 {
		return errors.New("must be a duration such as 30s or 5m, or 0")
	}
	if s.Refresh == 0 {
		s.Refresh = -1
	}
	return nil
}

// readFileTable keeps a file table's options as text, for their source to judge.
func (s *Source) readFileTable(named entry) error {
	keys, err := mappingOf(named.value, "a table's options")
	if err != nil {
		return err
	}
	options := map[string]string{}
	for _, each := range keys {
		if options[each.key.Value], err = each.asOption(); err != nil {
			return err
		}
	}
	if s.FileTables == nil {
		s.FileTables = map[string]map[string]string{}
	}
	s.FileTables[named.key.Value] = options
	return nil
}

// asOption spells a value as SQL would give it: a schema as a list of columns,
// and any other list or map as JSON.
func (e entry) asOption() (value string, err error) {
	switch e.value.Kind {
	case yaml.SequenceNode:
		return e.asList()
	case yaml.MappingNode:
		return e.asMap()
	}
	err = e.apply(text(&value))
	return value, err
}

func (e entry) asList() (string, error) {
	items := make([]string, len(e.value.Content))
	for i, item := range e.value.Content {
		label := &yaml.Node{Value: "an item of " + e.key.Value, Line: item.Line}
		if err := (entry{key: label, value: item}).apply(text(&items[i])); err != nil {
			return "", err
		}
	}
	if e.isSchema() {
		return strings.Join(items, ", "), nil
	}
	encoded, err := json.Marshal(items)
	return string(encoded), err
}

func (e entry) asMap() (string, error) {
	members, err := mappingOf(e.value, e.key.Value)
	if err != nil {
		return "", err
	}
	pairs, columns := map[string]string{}, make([]string, len(members))
	for i, member := range members {
		var value string
		if err := member.apply(text(&value)); err != nil {
			return "", err
		}
		pairs[member.key.Value], columns[i] = value, pushdown.QuoteName(member.key.Value)+" "+value
	}
	if e.isSchema() {
		return strings.Join(columns, ", "), nil
	}
	encoded, err := json.Marshal(pairs)
	return string(encoded), err
}

func (e entry) isSchema() bool { return strings.EqualFold(e.key.Value, "schema") }
