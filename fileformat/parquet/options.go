package parquet

import (
	"errors"
	"strings"
	"time"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
)

// The options.
const (
	datetimeRebase = "datetime_rebase"
	int96Rebase    = "int96_rebase"
	int96Timezone  = "int96_timezone"
)

// spellings has the options without case or underscores, and Spark's names for them.
var spellings = map[string]string{
	"datetimerebase": datetimeRebase, "datetimerebasemode": datetimeRebase,
	"int96rebase": int96Rebase, "int96rebasemode": int96Rebase,
	"int96timezone": int96Timezone,
}

func (driver) OptionNames() []string { return []string{datetimeRebase, int96Rebase, int96Timezone} }

func (driver) ParseOption(spelling, value string) (name string, err error) {
	switch name = spellings[strings.ReplaceAll(strings.ToLower(spelling), "_", "")]; name {
	case int96Timezone:
		if _, unknown := time.LoadLocation(value); unknown != nil || value == "" || value == "Local" {
			err = errors.New("must name a time zone, such as America/New_York")
		}
	case datetimeRebase, int96Rebase:
		if !meta.Rebases(value) && !strings.EqualFold(value, "corrected") {
			err = errors.New("must be one of legacy, corrected, exception")
		}
	}
	return name, err
}

func calendarOf(options format.Options) meta.Calendar {
	return meta.Calendar{DatetimeRebase: options[datetimeRebase], Int96Rebase: options[int96Rebase], Int96Zone: options[int96Timezone]}
}
