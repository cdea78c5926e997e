package fileformat

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

var _ pushdown.Definer = (*Source)(nil)

// Define implements [pushdown.Definer]. Definitions share the cache of listings.
func (s *Source) Define(ctx context.Context, definition pushdown.Definition) (pushdown.Table, error) {
	tracker, known := s.set.Trackers.Get(table.Location{Definition: spell(definition)})
	if !known {
		at, err := s.locateDefinition(ctx, definition)
		if err != nil {
			return nil, err
		}
		tracker = s.set.NewTracker(at)
	}
	return s.serve(tracker.Lookup(ctx))
}

// spell uses Go's syntax, which unlike JSON keeps apart paths that are not UTF-8.
func spell(definition pushdown.Definition) string { return fmt.Sprintf("%#v", definition) }

func (s *Source) locateDefinition(ctx context.Context, definition pushdown.Definition) (at table.Location, err error) {
	at = table.Location{Definition: spell(definition), Name: pushdown.TableName{Schema: mainSchema, Table: nameOf(definition)}}
	if at.Options, err = s.optionsOf(definition); err != nil {
		return at, table.Fault(at.Name.Table, err)
	}
	at.Inside = s.lister.Enclosing(ctx)
	return at, nil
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

func (s *Source) optionsOf(definition pushdown.Definition) (*tableformat.Options, error) {
	options, err := parseOptions(definition.Options)
	if err != nil {
		return nil, err
	}
	if definition.Format != "" {
		given := formatName(options)
		if err := setFormat(options, definition.Format); err != nil {
			return nil, invalidOption("the format %.64q is not read: it %w", definition.Format, err)
		}
		if given != "" && given != formatName(options) {
			return nil, invalidOption("the option format = %s contradicts the format %s", given, formatName(options))
		}
	}
	if options.Paths = slices.Concat(definition.Paths, options.Paths); !options.Defines() {
		return nil, invalidOption("there is no path to read; give one in the option path")
	}
	return options, cmp.Or(checkOptions(options), s.checkPaths(options))
}

// checkPaths refuses, before any file is looked at, a path outside the source.
func (s *Source) checkPaths(options *tableformat.Options) error {
	paths := options.Locations()
	for _, given := range append(paths, cmp.Or(options.BasePath, ".")) {
		if _, err := s.store.Relative(given); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) configure() error {
	s.configured = map[string]*tableformat.Options{}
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
			return table.Fault(key, err)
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
		found := tableFor(v.tables, key)
		if passed := tableFor(v.unclaimed, key); found == nil && passed != nil {
			v.skipped = slices.DeleteFunc(v.skipped, func(skip Skipped) bool { return skip.Path == passed.Path })
			v.tables = append(v.tables, *passed)
			found = &v.tables[len(v.tables)-1]
		}
		switch {
		case found != nil && len(options.Paths) > 0:
			*found = table.Location{Name: found.Name, Options: options, Inside: v.inside}
		case found != nil:
			found.Options = options
		case options.Defines():
			v.tables = append(v.tables, table.Location{Name: splitName(key), Options: options, Inside: v.inside})
		default:
			v.skip(key, "has options, but there is no such table; correct its name, or give it a path")
		}
	}
}

// tableFor finds the table that a key of the configuration means.
func tableFor(tables []table.Location, key string) (found *table.Location) {
	for _, name := range []pushdown.TableName{splitName(key), {Schema: mainSchema, Table: key}} {
		for i, at := range tables {
			if at.Name == name {
				return &tables[i]
			}
			if found == nil && lower(at.Name) == lower(name) {
				found = &tables[i]
			}
		}
	}
	return found
}
