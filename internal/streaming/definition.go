package streaming

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"flightgate/internal/auth"
	"flightgate/internal/query/bind"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// The logs in a stream's folder. The definition is a log of one entry, for the
// sake of its checksum, and its version is that of the whole folder.
const (
	definitionLog = "definition"
	offsetLog     = "offsets"
	commitLog     = "commits"
	sourceLog     = "source"
	healthLog     = "health"
	folderVersion = 1
)

// definition is what CREATE STREAM said.
type definition struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// ID tells the stream from any other that had its name.
	ID    string           `json:"id"`
	Owner auth.Principal   `json:"owner"`
	Query bind.StreamQuery `json:"query"`
	// Into is the sink's full name, and TimeZone the one that its rows are made in.
	Into     []string `json:"into,omitempty"`
	TimeZone string   `json:"timeZone,omitempty"`
	Options  options  `json:"options"`
}

type options struct {
	MaxFiles int64         `json:"maxFiles,omitempty"`
	MaxRows  int64         `json:"maxRows,omitempty"`
	SkipLost bool          `json:"skipLost,omitempty"`
	Repeat   bool          `json:"repeat,omitempty"`
	Interval time.Duration `json:"interval"`
	Once     bool          `json:"once,omitempty"`
}

const (
	defaultInterval = time.Second
	minInterval     = 10 * time.Millisecond
)

func (o options) readLimit() pushdown.ReadLimit {
	return pushdown.ReadLimit{Files: o.MaxFiles, Rows: o.MaxRows}
}

func (d definition) save(dir *state.StreamDir) error { return replace(dir.Log(definitionLog), d) }

func loadDefinition(dir *state.StreamDir) (d definition, err error) {
	entries, err := dir.Log(definitionLog).Entries()
	if err != nil {
		return d, err
	}
	if len(entries) != 1 || auth.DecodeJSON(entries[0], &d) != nil || d.Version != folderVersion {
		return definition{}, pushdown.Errorf(pushdown.DataLoss, "its definition is damaged, or from a newer version of Flightgate")
	}
	return d, nil
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}

// set changes the options that are given, and that can change after creation.
func (d *definition) set(given map[string]string) (err error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch value := given[name]; name {
		case "max_files":
			d.Options.MaxFiles, err = parseCount(name, value)
		case "max_rows":
			d.Options.MaxRows, err = parseCount(name, value)
		case "on_data_loss":
			choice := strings.ToLower(value)
			if d.Options.SkipLost, d.Options.Repeat = choice != "fail", choice == "repeat"; !slices.Contains([]string{"fail", "skip", "repeat"}, choice) {
				err = invalid("the option %s must be 'fail', 'skip' or 'repeat', not %q", name, value)
			}
		case "interval":
			d.Options.Interval, err = parseInterval(value)
		case "trigger":
			if d.Options.Once, err = parseChoice(name, value, "interval", "once"); d.Into == nil {
				err = invalid("the option trigger is for a stream that writes INTO a table")
			}
		case "start", "source":
			err = invalid("the option %s is fixed when a stream is created", name)
		default:
			err = invalid("a stream has no option %q; its options are start, source, max_files, max_rows, on_data_loss, interval and trigger", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func parseCount(name, value string) (int64, error) {
	count, err := strconv.ParseInt(value, 10, 64)
	if err != nil || count < 1 {
		return 0, invalid("the option %s must be a whole number above zero, not %q", name, value)
	}
	return count, nil
}

// parseChoice reports whether the value is the second of two words.
func parseChoice(name, value, usual, other string) (bool, error) {
	if !strings.EqualFold(value, usual) && !strings.EqualFold(value, other) {
		return false, invalid("the option %s must be '%s' or '%s', not %q", name, usual, other, value)
	}
	return strings.EqualFold(value, other), nil
}

// longUnits lets an interval be spelt as in SQL: '5 seconds'.
var longUnits = strings.NewReplacer(" ", "", "milliseconds", "ms", "millisecond", "ms", "seconds", "s", "second", "s",
	"minutes", "m", "minute", "m", "hours", "h", "hour", "h")

func parseInterval(value string) (time.Duration, error) {
	interval, err := time.ParseDuration(longUnits.Replace(strings.ToLower(value)))
	if err != nil || interval < minInterval {
		return 0, invalid("the option interval must be a time of at least %s, such as '500ms' or '5 minutes', not %q", minInterval, value)
	}
	return interval, nil
}
