package fileformat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

const (
	maxPaths   = 10_000
	maxBuckets = 100_000
)

type setter func(o *tableformat.Options, value string) error

var setters = map[string]setter{
	"format": setFormat,
	"path":   func(o *tableformat.Options, v string) error { o.Paths = append(o.Paths, v); return nil },
	"paths": func(o *tableformat.Options, v string) error {
		paths, err := parseList(v)
		o.Paths = append(o.Paths, paths...)
		return err
	},
	"base_path":   func(o *tableformat.Options, v string) error { o.BasePath = v; return notEmpty(v) },
	"null_marker": func(o *tableformat.Options, v string) error { o.NullMarker = v; return notEmpty(v) },
	"partitions": func(o *tableformat.Options, v string) error {
		if json.Unmarshal([]byte(v), &o.Partitions) != nil || len(o.Partitions) == 0 {
			return errors.New(`must map partitions to locations, as in {"day=2024-01-02": "archive/january"}`)
		}
		return nil
	},
	"hive_partitioning": func(o *tableformat.Options, v string) error {
		on, err := parseSwitch(v)
		o.NoPartitions, o.WholePath = o.NoPartitions || !on, on
		return err
	},
	"union_by_name": func(_ *tableformat.Options, v string) error {
		if on, _ := parseSwitch(v); !on {
			return errors.New("must be true, as columns are always matched by name; merge_schema = off keeps to the first file's")
		}
		return nil
	},
	"recursive_file_lookup": func(o *tableformat.Options, v string) error {
		on, err := parseSwitch(v)
		o.NoPartitions = o.NoPartitions || on
		return err
	},
	"merge_schema": func(o *tableformat.Options, v string) (err error) { o.MergeSchema, err = parseMerge(v); return err },
	"schema": func(o *tableformat.Options, v string) (err error) {
		o.Schema, err = pushdown.ParseColumns(v)
		return err
	},
	"types":     setTypes,
	"bucket_by": func(o *tableformat.Options, v string) (err error) { o.BucketBy, err = parseList(v); return err },
	"buckets": func(o *tableformat.Options, v string) (err error) {
		if o.Buckets, err = strconv.Atoi(v); err != nil || o.Buckets < 1 || o.Buckets > maxBuckets {
			return errors.New("must be a number from 1 to 100000")
		}
		return nil
	},
}

// spellings finds an option by its name without case or underscores, which
// covers most of Spark's names, and by Spark's other names.
var spellings = func() map[string]string {
	all := map[string]string{
		"numbuckets": "buckets", "defaultpartitionname": "null_marker", "location": "path", "columntypes": "types", "dtypes": "types",
	}
	for name := range setters {
		all[squeeze(name)] = name
	}
	return all
}()

func squeeze(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "") }

func parseOptions(given map[string]string) (*tableformat.Options, error) {
	options, seen := &tableformat.Options{FileOptions: format.Options{}}, map[string]string{}
	for _, spelt := range slices.Sorted(maps.Keys(given)) {
		var err error
		name, value := spellings[squeeze(spelt)], given[spelt]
		if name != "" {
			err = setters[name](options, value)
		} else {
			name, err = formats.ParseOption(spelt, value)
			options.FileOptions[name] = value
		}
		switch earlier, twice := seen[name]; {
		case name == "":
			return nil, unknownOption(spelt)
		case twice:
			return nil, invalidOption("%q and %q are the same option; give one", earlier, spelt)
		case err != nil:
			return nil, invalidOption("option %s = %.200q: %w", spelt, value, err)
		}
		seen[name] = spelt
	}
	return options, checkOptions(options)
}

func checkOptions(o *tableformat.Options) error {
	switch {
	case (o.Buckets == 0) != (len(o.BucketBy) == 0):
		return invalidOption("the options bucket_by and buckets go together; give both")
	case len(o.Paths)+len(o.Partitions) > maxPaths:
		return pushdown.Errorf(pushdown.ResourceExhausted, "a table may list at most %d paths; use a folder or a glob", maxPaths)
	case o.Partitions != nil && o.NoPartitions:
		return invalidOption("the option partitions cannot go with hive_partitioning = false")
	}
	return nil
}

func invalidOption(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}

func unknownOption(name string) error {
	wanted := squeeze(name[:min(len(name), 64)])
	if wanted == "filename" || wanted == "filerownumber" {
		return invalidOption("there is no table option %q; select _metadata.file_path or _metadata.row_index", name)
	}
	distance := func(to string) int { return levenshtein.ComputeDistance(wanted, squeeze(to)) }
	known := slices.Sorted(maps.Keys(setters))
	for _, of := range formats.All {
		known = append(known, of.Driver.OptionNames()...)
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	return invalidOption("there is no table option %.64q; the nearest is %s", name, nearest)
}

func notEmpty(value string) error {
	if value == "" {
		return errors.New("must not be empty")
	}
	return nil
}

func setFormat(o *tableformat.Options, name string) error {
	o.FileFormat, o.TableFormat = formats.Named(name), nil
	names := []string{formats.Default.Name}
	for _, of := range tableFormats {
		if of.Loader == nil {
			continue
		}
		if names = append(names, of.Name); strings.EqualFold(name, of.Name) {
			o.TableFormat = of
		}
	}
	if formatName(o) != "" {
		return nil
	}
	for _, of := range formats.All {
		if of != formats.Default {
			names = append(names, of.Name)
		}
	}
	return errors.New("must be one of " + strings.Join(names, ", "))
}

// formatName is empty if the data decides.
func formatName(o *tableformat.Options) string {
	switch {
	case o.FileFormat != nil:
		return o.FileFormat.Name
	case o.TableFormat != nil:
		return o.TableFormat.Name
	}
	return ""
}

func parseMerge(value string) (tableformat.Merge, error) {
	switch strings.ToLower(value) {
	case "default":
		return tableformat.MergeSample, nil
	case "all", "true":
		return tableformat.MergeAll, nil
	case "off", "false":
		return tableformat.MergeOff, nil
	}
	return 0, errors.New("must be one of default, all, off")
}

func parseSwitch(value string) (bool, error) {
	on, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return on, nil
}

// parseList reads a JSON list of strings, or else items between commas. A comma
// within braces belongs to a glob.
func parseList(value string) (items []string, err error) {
	if json.Unmarshal([]byte(value), &items) != nil {
		items = nil
		for _, item := range listing.SplitOutsideBraces(value) {
			items = append(items, strings.TrimSpace(item))
		}
	}
	if len(items) == 0 || slices.Contains(items, "") {
		return nil, errors.New("must be a list with no empty item")
	}
	return items, nil
}

// setTypes reads a list of columns, a JSON object of their types, or a JSON list of the first ones' types.
func setTypes(o *tableformat.Options, value string) (err error) {
	var byName map[string]string
	var columns []string
	switch {
	case json.Unmarshal([]byte(value), &byName) == nil:
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			columns = append(columns, pushdown.QuoteName(name)+" "+byName[name])
		}
	case json.Unmarshal([]byte(value), &columns) == nil:
		for i := range columns {
			columns[i] = fmt.Sprint("column", i, " ", columns[i])
		}
		o.TypesInOrder, err = pushdown.ParseColumns(strings.Join(columns, ", "))
		return err
	default:
		columns = []string{value}
	}
	o.Types, err = pushdown.ParseColumns(strings.Join(columns, ", "))
	return err
}
