package fileformat

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"flightgate/pushdown"
)

var _ pushdown.Definer = (*Source)(nil)

// Define implements [pushdown.Definer]. Definitions share the cache of listings.
func (s *Source) Define(ctx context.Context, definition pushdown.Definition) (pushdown.Table, error) {
	name := nameOf(definition)
	// Go's syntax, unlike JSON, keeps apart paths that are not UTF-8.
	key := location{definition: fmt.Sprintf("%#v", definition)}
	if known, ok := s.tables.get(key); ok {
		return asTable(s.snapshot(ctx, known))
	}
	options, err := s.optionsOf(definition)
	if err != nil {
		return nil, inTable(name, err)
	}
	at := location{name: pushdown.TableName{Schema: mainSchema, Table: name}, definition: key.definition, inside: s.enclosingFormat(ctx)}
	defined := newTracker(s, at, options)
	defined.key = key
	return asTable(s.snapshot(ctx, defined)) // which is cached once it has loaded
}

func nameOf(definition pushdown.Definition) string {
	name := cmp.Or(definition.Options["path"], definition.Options["paths"], definition.Options["partitions"])
	if len(definition.Paths) > 0 {
		name = definition.Paths[0]
	}
	if name = fmt.Sprintf("%.200s", strings.ToValidUTF8(name, "\uFFFD")); len(definition.Paths) > 1 {
		return fmt.Sprintf("%s and %d more", name, len(definition.Paths)-1)
	}
	return name
}

func (s *Source) optionsOf(definition pushdown.Definition) (*tableOptions, error) {
	options, err := parseOptions(definition.Options)
	if err != nil {
		return nil, err
	}
	if definition.Format != "" {
		format, err := parseFormat(definition.Format)
		if err != nil {
			return nil, invalidOption("the format %.64q is not read: it %w", definition.Format, err)
		}
		if options.format != "" && options.format != format {
			return nil, invalidOption("the option format = %s contradicts the format %s", options.format, format)
		}
		options.format = format
	}
	if options.paths = slices.Concat(definition.Paths, options.paths); !options.defines() {
		return nil, invalidOption("there is no path to read; give one in the option path")
	}
	return options, cmp.Or(options.check(), s.checkPaths(options))
}

// checkPaths refuses, before any file is looked at, a path outside the source.
func (s *Source) checkPaths(options *tableOptions) error {
	paths := slices.AppendSeq(slices.Clone(options.paths), maps.Values(options.partitions))
	for _, given := range append(paths, cmp.Or(options.basePath, ".")) {
		if _, err := s.roots.relative(given); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) configure() error {
	s.configured = map[string]*tableOptions{}
	seen := map[pushdown.TableName]string{}
	for _, key := range slices.Sorted(maps.Keys(s.options.Tables)) {
		options, err := parseOptions(s.options.Tables[key])
		if err == nil {
			err = s.checkPaths(options)
		}
		if other, twice := seen[splitName(key)]; twice {
			err = invalidOption("it also has options as %q", other)
		}
		if err != nil {
			return inTable(key, err)
		}
		s.configured[key], seen[splitName(key)] = options, key
	}
	return nil
}

func splitName(key string) pushdown.TableName {
	if schema, table, ok := strings.Cut(key, "."); ok && !pushdown.SameName(schema, mainSchema) {
		return pushdown.TableName{Schema: schema, Table: table}
	} else if ok {
		key = table
	}
	return pushdown.TableName{Schema: mainSchema, Table: key}
}

// applyOptions gives the tables their options, and adds those that options define.
func (v *survey) applyOptions() {
	for _, key := range slices.Sorted(maps.Keys(v.configured)) {
		options := v.configured[key]
		found := tableFor(v.directory.tables, key)
		if passed := tableFor(v.unclaimed, key); found == nil && passed != nil {
			v.skipped = slices.DeleteFunc(v.skipped, func(skip Skipped) bool { return skip.Path == passed.path })
			v.directory.tables = append(v.directory.tables, *passed)
			found = &v.directory.tables[len(v.directory.tables)-1]
		}
		switch {
		case found != nil && len(options.paths) > 0:
			*found = location{name: found.name, options: options, inside: v.inside}
		case found != nil:
			found.options = options
		case options.defines():
			v.directory.tables = append(v.directory.tables, location{name: splitName(key), options: options, inside: v.inside})
		default:
			v.skip(key, "has options, but there is no such table; correct its name, or give it a path")
		}
	}
}

// tableFor finds the table that a key of the configuration means.
func tableFor(tables []location, key string) (found *location) {
	for _, name := range []pushdown.TableName{splitName(key), {Schema: mainSchema, Table: key}} {
		for i, at := range tables {
			if at.name == name {
				return &tables[i]
			}
			if found == nil && lower(at.name) == lower(name) {
				found = &tables[i]
			}
		}
	}
	return found
}
