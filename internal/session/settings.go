package session

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"flightgate/catalog"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

const (
	catalogSetting     = "catalog"
	compressionSetting = "compression"
	endpointsSetting   = "endpoints"
	hugeintSetting     = "hugeint"
	leaseSetting       = "lease"
	pushdownSetting    = "pushdown"
	schemaSetting      = "schema"
	timestamptzSetting = "timestamptz"
	timezoneSetting    = "timezone"
	unsignedSetting    = "unsigned"

	auto         = "auto"
	widen        = "widen"
	maxEndpoints = 10_000
)

// Compression says how a result's batches are compressed.
type Compression string

// The values of the setting "compression".
const (
	Uncompressed Compression = "none"
	LZ4          Compression = "lz4"
	Zstandard    Compression = "zstd"
)

var settingNames = []string{
	catalogSetting, compressionSetting, endpointsSetting, hugeintSetting, leaseSetting, pushdownSetting,
	schemaSetting, timestamptzSetting, timezoneSetting, unsignedSetting,
}

// choices lists the values of the settings that have only a few, the default first.
var choices = map[string][]string{
	compressionSetting: {string(Uncompressed), string(LZ4), string(Zstandard)},
	hugeintSetting:     {"int64", "decimal"},
	timestamptzSetting: {"zoned", "plain"},
	unsignedSetting:    {"keep", widen},
}

// IsSetting reports whether a setting has this lower-case name.
func IsSetting(name string) bool { return slices.Contains(settingNames, name) }

// affectedBy lists the settings that change with one, or all for no name.
func affectedBy(name string) []string {
	switch name {
	case "":
		return settingNames
	case catalogSetting, schemaSetting:
		return []string{catalogSetting, schemaSetting}
	}
	return []string{name}
}

// values holds checked settings by name, each in its one spelling.
type values map[string]string

func defaults(endpoints string) values {
	all := values{endpointsSetting: endpoints, leaseSetting: auto, pushdownSetting: "on", timezoneSetting: "UTC"}
	for name, allowed := range choices {
		all[name] = allowed[0]
	}
	return all
}

func placeValues(place catalog.Place) values {
	return values{catalogSetting: place.Catalog, schemaSetting: place.Schema}
}

func (v values) place() catalog.Place {
	return catalog.Place{Catalog: v[catalogSetting], Schema: v[schemaSetting]}
}

func (v values) settings() plan.Settings {
	endpoints := plan.AutoEndpoints
	if v[endpointsSetting] != auto {
		endpoints, _ = strconv.Atoi(v[endpointsSetting]) // checked when set
	}
	lease, _ := time.ParseDuration(v[leaseSetting]) // zero for auto
	return plan.Settings{
		Lease:        lease,
		NoPushdown:   v[pushdownSetting] == "off",
		Trees:        trees[v[pushdownSetting]],
		MaxEndpoints: endpoints,
		Types: result.Types{
			TimeZone: v[timezoneSetting], HugeintAsDecimal: v[hugeintSetting] == "decimal",
			PlainTimestamps: v[timestamptzSetting] == "plain", WidenUnsigned: v[unsignedSetting] == widen,
		},
		Place: v.place(),
	}
}

// check returns what giving a setting this value would change.
func (s *Session) check(ctx context.Context, current values, name, value string) (values, error) {
	var err error
	switch tables := s.queries().Catalog(); name {
	case catalogSetting:
		place, err := tables.Complete(s.Principal(), catalog.Place{Catalog: value})
		return placeValues(place), err
	case schemaSetting:
		place, err := tables.Complete(s.Principal(), catalog.Place{Catalog: current[catalogSetting]})
		if err == nil && value != "" {
			place, err = tables.Use(ctx, s.Principal(), place, place.Catalog, value)
		}
		return placeValues(place), err
	case endpointsSetting:
		value, err = checkEndpoints(value)
	case leaseSetting:
		value, err = checkLease(value)
	case pushdownSetting:
		value, err = checkPushdown(value)
	case timezoneSetting:
		value, err = s.queries().TimeZone(ctx, value)
	default:
		value, err = checkChoice(name, value)
	}
	return values{name: value}, err
}

func checkEndpoints(value string) (string, error) {
	if strings.EqualFold(value, auto) {
		return auto, nil
	}
	if n, err := strconv.Atoi(value); err == nil && 1 <= n && n <= maxEndpoints {
		return strconv.Itoa(n), nil
	}
	return "", badValue(endpointsSetting, value, "auto or a number from 1 to "+strconv.Itoa(maxEndpoints))
}

func checkLease(value string) (string, error) {
	if strings.EqualFold(value, auto) {
		return auto, nil
	}
	if lease, err := time.ParseDuration(value); err == nil && lease >= time.Second {
		return lease.String(), nil
	}
	return "", badValue(leaseSetting, value, "auto or a time of at least a second, such as 90s or 10m")
}

func checkChoice(name, value string) (string, error) {
	allowed, ok := choices[name]
	if !ok {
		return "", unknownSetting(name)
	}
	if lower := strings.ToLower(value); slices.Contains(allowed, lower) {
		return lower, nil
	}
	return "", badValue(name, value, strings.Join(allowed, " or "))
}

// trees has the values of pushdown that leave nothing to cost.
var trees = map[string]plan.Trees{"always": plan.Always, "scans": plan.Never}

func checkPushdown(value string) (string, error) {
	switch strings.ToLower(value) {
	case "on", "true":
		return "on", nil
	case "off", "false":
		return "off", nil
	}
	if _, ok := trees[strings.ToLower(value)]; ok {
		return strings.ToLower(value), nil
	}
	return "", badValue(pushdownSetting, value, "on or off, or always or scans")
}

func badValue(name, value, allowed string) error {
	return pushdown.Errorf(pushdown.InvalidArgument, "the setting %s cannot be %.60q; it takes %s", name, value, allowed)
}

func unknownSetting(name string) error {
	return pushdown.Errorf(pushdown.InvalidArgument,
		"there is no setting %.60q, and the engine's own cannot be changed; the settings are: %s",
		name, strings.Join(settingNames, ", "))
}
