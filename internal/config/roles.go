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

// readRoles reads the section "roles": for each name, a list of grants.
func readRoles(top mapping) (map[string][]auth.Grant, error) {
	section, err := top.section("roles")
	if err != nil {
		return nil, err
	}
	roles := map[string][]auth.Grant{}
	for _, role := range section {
		name := role.key.Value
		if roles[name] = nil; !isNull(role.value) && role.value.Kind != yaml.SequenceNode {
			return nil, errorAt(role.key, fmt.Errorf(`the role %s must be a list of grants, such as "- read: lake"`, name))
		}
		for _, item := range role.value.Content {
			if item.Kind == yaml.AliasNode {
				item = item.Alias
			}
			grant, err := readGrant(item)
			if err != nil {
				return nil, err
			}
			roles[name] = append(roles[name], grant)
		}
	}
	return roles, nil
}

func readGrant(node *yaml.Node) (grant auth.Grant, err error) {
	keys, err := mappingOf(node, "a grant")
	if err != nil {
		return grant, err
	}
	known := options{"where": expression(&grant.Where)}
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
	if err := keys.apply(known, "mask"); err != nil {
		return grant, err
	}
	masks, err := keys.section("mask")
	if err != nil {
		return grant, err
	}
	for _, mask := range masks {
		sql := "NULL" // which YAML reads as no value
		if !isNull(mask.value) {
			if err := mask.apply(expression(&sql)); err != nil {
				return grant, err
			}
		}
		if grant.Mask == nil {
			grant.Mask = map[string]string{}
		}
		grant.Mask[mask.key.Value] = sql
	}
	switch {
	case grant.Privilege == "":
		return grant, errorAt(node, errors.New("a grant needs read, write or admin, and a name"))
	case grant.Privilege != auth.Read && (grant.Where != "" || grant.Mask != nil):
		return grant, errorAt(node, fmt.Errorf("where and mask limit only read, not %s", grant.Privilege))
	}
	return grant, nil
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
