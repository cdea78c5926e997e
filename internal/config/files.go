package config

import (
	"encoding/json"
	"errors"
	"slices"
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

// option spells a value as SQL would give it: a schema or types as a list of columns,
// and any other list or map as JSON.
func (r *reader) option(e entry) string {
	if !e.exists() || e.value.Kind == yaml.ScalarNode {
		return r.text(e)
	}
	var whole any
	columns, pairs := []string{}, map[string]string{}
	if e.value.Kind == yaml.SequenceNode {
		for _, item := range e.items() {
			item.key.Value = "an item of " + item.key.Value
			columns = append(columns, r.text(item))
		}
		whole = columns
	} else {
		for _, member := range r.keys(e, e.key.Value) {
			name, value := member.key.Value, r.text(member)
			pairs[name], columns = value, append(columns, pushdown.QuoteName(name)+" "+value)
		}
		whole = pairs
	}
	if slices.Contains([]string{"schema", "types", "column_types", "dtypes"}, strings.ToLower(e.key.Value)) {
		return strings.Join(columns, ", ")
	}
	encoded, _ := json.Marshal(whole) // text always encodes
	return string(encoded)
}
