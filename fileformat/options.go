package fileformat

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/text"
	"flightgate/pushdown"
)

// The formats of a table. The text package names the others.
const (
	formatParquet = "parquet"
	formatDelta   = "delta"
	formatJSON    = "json"
	formatText    = "text"
)

// The values of merge_schema, besides the default.
const (
	mergeAll = "all"
	mergeOff = "off"
)

const (
	maxPaths   = 10_000
	maxBuckets = 100_000
)

// tableOptions is what a user has said about a table. The zero value is the
// defaults.
type tableOptions struct {
	format     string // empty if the data decides
	paths      []string
	basePath   string
	nullMarker string
	// partitions gives the location of each listed partition, by a name such
	// as day=2024-01-02/region=eu.
	partitions   map[string]string
	noPartitions bool
	// wholePath makes columns of the key=value folders above a path, too.
	wholePath   bool
	mergeSchema string
	schema      []arrow.Field
	// bucketBy is spelt as the user wrote it, and is nil if buckets is zero.
	bucketBy []string
	buckets  int
	// The rebase modes are "legacy", "corrected", "exception", or empty.
	datetimeRebase, int96Rebase string
	// int96Timezone is where the wall clocks in Impala's files were read, or nil.
	int96Timezone *time.Location
	text          map[string]string
}

type setter func(o *tableOptions, value string) error

var setters = map[string]setter{
	"format": func(o *tableOptions, v string) (err error) { o.format, err = parseFormat(v); return err },
	"path":   func(o *tableOptions, v string) error { o.paths = append(o.paths, v); return nil },
	"paths": func(o *tableOptions, v string) error {
		paths, err := parseList(v)
		o.paths = append(o.paths, paths...)
		return err
	},
	"base_path":   func(o *tableOptions, v string) error { o.basePath = v; return notEmpty(v) },
	"null_marker": func(o *tableOptions, v string) error { o.nullMarker = v; return notEmpty(v) },
	"partitions": func(o *tableOptions, v string) error {
		if json.Unmarshal([]byte(v), &o.partitions) != nil || len(o.partitions) == 0 {
			return errors.New(`must map partitions to locations, as in {"day=2024-01-02": "archive/january"}`)
		}
		return nil
	},
	"hive_partitioning": func(o *tableOptions, v string) error {
		on, err := parseSwitch(v)
		o.noPartitions, o.wholePath = o.noPartitions || !on, on
		return err
	},
	"union_by_name": func(_ *tableOptions, v string) error {
		if on, _ := parseSwitch(v); !on {
			return errors.New("must be true, as columns are always matched by name; merge_schema = off keeps to the first file's")
		}
		return nil
	},
	"recursive_file_lookup": func(o *tableOptions, v string) error {
		on, err := parseSwitch(v)
		o.noPartitions = o.noPartitions || on
		return err
	},
	"merge_schema": func(o *tableOptions, v string) (err error) { o.mergeSchema, err = parseMerge(v); return err },
	"schema":       func(o *tableOptions, v string) (err error) { o.schema, err = text.ParseColumns(v); return err },
	"bucket_by":    func(o *tableOptions, v string) (err error) { o.bucketBy, err = parseList(v); return err },
	"buckets": func(o *tableOptions, v string) (err error) {
		if o.buckets, err = strconv.Atoi(v); err != nil || o.buckets < 1 || o.buckets > maxBuckets {
			return errors.New("must be a number from 1 to 100000")
		}
		return nil
	},
	"datetime_rebase": func(o *tableOptions, v string) (err error) { o.datetimeRebase, err = parseRebase(v); return err },
	"int96_rebase":    func(o *tableOptions, v string) (err error) { o.int96Rebase, err = parseRebase(v); return err },
	"int96_timezone": func(o *tableOptions, v string) (err error) {
		if o.int96Timezone, err = time.LoadLocation(v); err != nil || v == "" || v == "Local" {
			return errors.New("must name a time zone, such as America/New_York")
		}
		return nil
	},
}

// spellings finds an option by its name without case or underscores, which
// covers most of Spark's names, and by Spark's other names.
var spellings = func() map[string]string {
	all := map[string]string{
		"datetimerebasemode": "datetime_rebase", "int96rebasemode": "int96_rebase", "numbuckets": "buckets",
		"defaultpartitionname": "null_marker", "location": "path",
	}
	for name := range setters {
		all[squeeze(name)] = name
	}
	return all
}()

func squeeze(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "") }

func parseOptions(given map[string]string) (*tableOptions, error) {
	options, seen := &tableOptions{text: map[string]string{}}, map[string]string{}
	for _, spelt := range slices.Sorted(maps.Keys(given)) {
		name, own := spellings[squeeze(spelt)]
		if !own {
			if name = strings.ToLower(spelt); !text.IsOption(name) {
				return nil, unknownOption(spelt)
			}
		}
		if earlier, twice := seen[name]; twice {
			return nil, invalidOption("%q and %q are the same option; give one", earlier, spelt)
		}
		if seen[name] = spelt; !own {
			options.text[name] = given[spelt]
		} else if err := setters[name](options, given[spelt]); err != nil {
			return nil, invalidOption("option %s = %.200q: %w", spelt, given[spelt], err)
		}
	}
	return options, options.check()
}

func (o *tableOptions) check() error {
	switch {
	case (o.buckets == 0) != (len(o.bucketBy) == 0):
		return invalidOption("the options bucket_by and buckets go together; give both")
	case len(o.paths)+len(o.partitions) > maxPaths:
		return pushdown.Errorf(pushdown.ResourceExhausted, "a table may list at most %d paths; use a folder or a glob", maxPaths)
	case o.partitions != nil && o.noPartitions:
		return invalidOption("the option partitions cannot go with hive_partitioning = false")
	}
	return nil
}

// defines reports whether the options say where a table is.
func (o *tableOptions) defines() bool { return len(o.paths)+len(o.partitions) > 0 }

// suit refuses an option that a table of this format would ignore.
func (o *tableOptions) suit(format string) error {
	parquetFiles := format == formatParquet || format == formatDelta
	unsuited := map[string]bool{
		"base_path": o.basePath != "", "null_marker": o.nullMarker != "", "partitions": o.partitions != nil,
		"schema": o.schema != nil, "bucket_by": o.buckets > 0,
	}
	if format != formatDelta {
		unsuited = map[string]bool{}
	}
	for name := range o.text {
		unsuited[name] = parquetFiles
	}
	unsuited["datetime_rebase"] = !parquetFiles && o.datetimeRebase != ""
	unsuited["int96_rebase"] = !parquetFiles && o.int96Rebase != ""
	unsuited["int96_timezone"] = !parquetFiles && o.int96Timezone != nil
	for _, name := range slices.Sorted(maps.Keys(unsuited)) {
		if unsuited[name] {
			return invalidOption("the option %s does not apply to the format %s", name, format)
		}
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
	known := append(slices.Sorted(maps.Keys(setters)), text.OptionNames()...)
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	return invalidOption("there is no table option %.64q; the nearest is %s", name, nearest)
}

func notEmpty(value string) error {
	if value == "" {
		return errors.New("must not be empty")
	}
	return nil
}

func oneOf(value string, allowed ...string) (string, error) {
	if value = strings.ToLower(value); slices.Contains(allowed, value) {
		return value, nil
	}
	return "", errors.New("must be one of " + strings.Join(allowed, ", "))
}

func parseFormat(value string) (string, error) {
	switch strings.ToLower(value) {
	case "jsonl", "ndjson":
		return formatJSON, nil
	case "txt":
		return formatText, nil
	}
	return oneOf(value, formatParquet, formatDelta, "csv", "tsv", formatJSON, formatText)
}

func parseRebase(value string) (string, error) {
	return oneOf(value, "legacy", "corrected", "exception")
}

func parseMerge(value string) (string, error) {
	switch strings.ToLower(value) {
	case "default":
		return "", nil
	case "true":
		return mergeAll, nil
	case "false":
		return mergeOff, nil
	}
	return oneOf(value, "default", mergeAll, mergeOff)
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
		for _, item := range splitOutsideBraces(value) {
			items = append(items, strings.TrimSpace(item))
		}
	}
	if len(items) == 0 || slices.Contains(items, "") {
		return nil, errors.New("must be a list with no empty item")
	}
	return items, nil
}

func splitOutsideBraces(value string) (parts []string) {
	depth, start := 0, 0
	for i := range len(value) {
		switch {
		case value[i] == '{':
			depth++
		case value[i] == '}':
			depth = max(0, depth-1)
		case value[i] == ',' && depth == 0:
			parts, start = append(parts, value[start:i]), i+1
		}
	}
	return append(parts, value[start:])
}
