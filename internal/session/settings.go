package session

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/query"
	"flightgate/pushdown"
)

const (
	catalogSetting   = "catalog"
	endpointsSetting = "endpoints"
	hugeintSetting   = "hugeint"
	pushdownSetting  = "pushdown"
	schemaSetting    = "schema"
	timezoneSetting  = "timezone"

	auto         = "auto"
	maxEndpoints = 10_000
)

var settingNames = []string{
	catalogSetting, endpointsSetting, hugeintSetting, pushdownSetting, schemaSetting, timezoneSetting,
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
	return values{endpointsSetting: endpoints, hugeintSetting: "int64", pushdownSetting: "on", timezoneSetting: "UTC"}
}

func placeValues(place catalog.Place) values {
	return values{catalogSetting: place.Catalog, schemaSetting: place.Schema}
}

func (v values) place() catalog.Place {
	return catalog.Place{Catalog: v[catalogSetting], Schema: v[schemaSetting]}
}

func (v values) settings() query.Settings {
	endpoints := query.AutoEndpoints
	if v[endpointsSetting] != auto {
		endpoints, _ = strconv.Atoi(v[endpointsSetting]) // checked when set
	}
	return query.Settings{
		NoPushdown:       v[pushdownSetting] == "off",
		MaxEndpoints:     endpoints,
		TimeZone:         v[timezoneSetting],
		HugeintAsDecimal: v[hugeintSetting] == "decimal",
		Place:            v.place(),
	}
}

// check returns what giving a setting this value would change.
func (s *Session) check(ctx context.Context, current values, name, value string) (values, error) {
	var err error
	switch tables := s.manager.catalog; name {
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
	case hugeintSetting:
		value, err = checkHugeint(value)
	case pushdownSetting:
		value, err = checkPushdown(value)
	case timezoneSetting:
		value, err = s.manager.queries.TimeZone(ctx, value)
	default:
		err = unknownSetting(name)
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

func checkHugeint(value string) (string, error) {
	for _, choice := range []string{"int64", "decimal"} {
		if strings.EqualFold(value, choice) {
			return choice, nil
		}
	}
	return "", badValue(hugeintSetting, value, "int64 or decimal")
}

func checkPushdown(value string) (string, error) {
	switch strings.ToLower(value) {
	case "on", "true":
		return "on", nil
	case "off", "false":
		return "off", nil
	}
	return "", badValue(pushdownSetting, value, "on or off")
}

func badValue(name, value, choices string) error {
	return pushdown.Errorf(pushdown.InvalidArgument, "the setting %s cannot be %.60q; it takes %s", name, value, choices)
}

func unknownSetting(name string) error {
	return pushdown.Errorf(pushdown.InvalidArgument,
		"there is no setting %.60q, and the engine's own cannot be changed; the settings are: %s",
		name, strings.Join(settingNames, ", "))
}
