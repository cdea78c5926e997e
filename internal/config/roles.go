package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"flightgate/internal/auth"
)

var privileges = []auth.Privilege{auth.Read, auth.Write, auth.Admin}

// roles reads the section "roles": for each name, a list of grants.
func (r *reader) roles(top mapping) map[string][]auth.Grant {
	roles := map[string][]auth.Grant{}
	for _, role := range r.section(top, "roles") {
		name := role.key.Value
		if roles[name] = nil; isNull(role.value) {
			continue
		} else if role.value.Kind != yaml.SequenceNode {
			r.fail(role.key, `the role %s must be a list of grants, such as "- read: lake"`, name)
		}
		for _, item := range role.items() {
			roles[name] = append(roles[name], r.grant(item))
		}
	}
	return roles
}

func (r *reader) grant(item entry) (grant auth.Grant) {
	keys, known := r.keys(item, "a grant"), options{"where": expression(&grant.Where)}
	for _, privilege := range privileges {
		known[string(privilege)] = func(name string) (err error) {
			if grant.Privilege != "" {
				return fmt.Errorf("needs a grant of its own, apart from %s", grant.Privilege)
			}
			grant.Privilege = privilege
			grant.On, err = parseGrantName(name)
			return err
		}
	}
	r.apply(keys, known, "mask")
	for _, mask := range r.section(keys, "mask") {
		sql := "NULL" // which YAML reads as no value
		if !isNull(mask.value) {
			r.set(mask, expression(&sql))
		}
		put(&grant.Mask, mask.key.Value, sql)
	}
	switch {
	case grant.Privilege == "":
		r.fail(item.value, "a grant needs read, write or admin, and a name")
	case grant.Privilege != auth.Read && (grant.Where != "" || grant.Mask != nil):
		r.fail(item.value, "where and mask limit only read, not %s", grant.Privilege)
	}
	return grant
}

// expression refuses empty text, such as an empty variable leaves, which would
// otherwise lift the limit.
func expression(into *string) func(string) error {
	return func(sql string) error {
		if *into = sql; strings.TrimSpace(sql) == "" {
			return errors.New("is empty; write a SQL expression")
		}
		return nil
	}
}

// parseGrantName reads up to three dotted parts, each a name, a name in double
// quotes, or * for any.
func parseGrantName(name string) (parts []string, err error) {
	errForm := errors.New(`must be "*", catalog, catalog.schema or catalog.schema.table; put a part that holds a dot in double quotes`)
	start, quoted := 0, false
	for i := 0; i <= len(name); i++ {
		if i < len(name) && (quoted || name[i] != '.') {
			quoted = quoted != (name[i] == '"')
			continue
		}
		part := name[start:i]
		switch start = i + 1; {
		case part == "*":
			part = ""
		case len(part) > 2 && part[0] == '"' && part[len(part)-1] == '"' && !quoted:
			part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		case part == "" || strings.ContainsAny(part, `"*,`) || strings.TrimSpace(part) != part:
			return nil, errForm
		}
		parts = append(parts, part)
	}
	if len(parts) > 3 {
		return nil, errForm
	}
	if len(parts) == 3 && parts[1] != "" && parts[2] == "" {
		return parts, nil // surely a schema, unlike a second of two parts
	}
	for len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	return slices.Clip(parts), nil
}
