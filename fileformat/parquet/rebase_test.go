package parquet

import (
	"fmt"
	"slices"
	"testing"
	"time"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/pushdown"
)

// fromSpark adds Spark's keys, given as names and values in turn, to a footer.
func fromSpark(t *testing.T, data []byte, keys ...string) *testFile {
	return open(t, patch(t, data, func(stored *pq.FileMetaData, _ *[]byte) {
		for pair := range slices.Chunk(keys, 2) {
			stored.KeyValueMetadata = append(stored.KeyValueMetadata, pq.KeyValue{Key: "org.apache.spark." + pair[0], Value: pair[1]})
		}
	}))
}

func micros(t *testing.T, clock string) int {
	parsed, err := time.Parse(time.DateTime, clock)
	check(t, err)
	return int(parsed.UnixMicro())
}

func TestTheFooterOrElseTheOptionChoosesTheCalendar(t *testing.T) {
	data := write(t, oneColumn(kind(pushdown.Date), -719164, -141704, -141427))
	stored, rebased := []string{"-719164", "-141704", "-141427"}, []string{"-719162", "-141714", "-141427"}
	for _, c := range []struct {
		keys   []string
		option string
		want   []string
	}{
		{nil, "", stored},
		{nil, "corrected", stored},
		{nil, "legacy", rebased},
		{[]string{"legacyDateTime", ""}, "", stored},
		{[]string{"version", "2.4.8"}, "exception", rebased},
		{[]string{"version", "3.0.0"}, "legacy", stored},
		{[]string{"version", "3.5.0", "legacyINT96", ""}, "", stored},
		{[]string{"version", "3.5.0", "legacyDateTime", "false"}, "corrected", rebased},
	} {
		file := fromSpark(t, data, c.keys...)
		file.footer = file.footer.With(meta.Reading{Calendar: meta.Calendar{DatetimeRebase: c.option}})
		expectRows(t, file.where(t), c.want...)
		expectRows(t, summary(file, 0, kind(pushdown.Date)), c.want[0], c.want[2], "3")
	}
	file := open(t, data)
	file.footer = file.footer.With(meta.Reading{Calendar: meta.Calendar{DatetimeRebase: "exception"}})
	expectRows(t, summary(file, 0, kind(pushdown.Date)), "?", "?", "3")
	_, err := file.try(t, everything(file.footer), false)
	expectError(t, err, pushdown.FailedPrecondition, "set the option datetime_rebase")
}

func TestShortcutsFindRebasedValues(t *testing.T) {
	const leapDay = -682946 // 0100-02-29, which only the Julian calendar has
	const hour, day = 3600_000_000, 24 * 3600_000_000
	layout := append(slices.Clone(withBloom), arrowparquet.WithPageIndexEnabled(true),
		arrowparquet.WithDictionaryDefault(false), arrowparquet.WithDataPageSize(1), arrowparquet.WithBatchSize(2))
	for _, c := range []struct {
		as           pushdown.Type
		zone         string
		stored, want []any
	}{
		{kind(pushdown.Date), "UTC", []any{-719164, -719164, leapDay, leapDay + 1, 0, 1}, []any{-719162, -719162, -682944, -682944, 0, 1}},
		{
			kind(pushdown.TimestampTZ), "UTC",
			[]any{leapDay*day + 2*hour, leapDay*day + 23*hour, (leapDay+1)*day + 3*hour},
			[]any{micros(t, "0100-03-01 02:00:00"), micros(t, "0100-03-01 23:00:00"), micros(t, "0100-03-01 03:00:00")},
		},
		{
			kind(pushdown.TimestampTZ), "Europe/Paris", // 0:09:21 ahead then, not an hour
			[]any{micros(t, "1899-12-31 23:59:59"), micros(t, "1900-01-01 00:00:00"), 0, 1},
			[]any{micros(t, "1900-01-01 00:50:38"), micros(t, "1900-01-01 00:00:00"), 0, 1},
		},
	} {
		file := fromSpark(t, write(t, oneColumn(c.as, c.stored...), layout...), "version", "2.4.8", "timeZone", c.zone)
		for _, value := range c.want {
			var want []string
			for _, other := range c.want {
				if other == value {
					want = append(want, fmt.Sprint(value))
				}
			}
			expectRows(t, file.where(t, compare("a", pushdown.Equal, valuesOf(c.as, value)...)), want...)
		}
		if c.as.Kind != pushdown.Date {
			expectRows(t, summary(file, 0, c.as)[:2], "?", "?")
		}
	}
}

func TestAnUnknownZoneMattersOnlyBefore1900(t *testing.T) {
	read := func(clock string) ([]string, error) {
		data := write(t, oneColumn(kind(pushdown.TimestampTZ), micros(t, clock)))
		file := fromSpark(t, data, "version", "2.4.8", "timeZone", "Mars/Olympus")
		return file.try(t, everything(file.footer), false)
	}
	rows, err := read("1970-01-01 00:00:01")
	check(t, err)
	expectRows(t, rows, "1000000")
	_, err = read("1800-01-01 00:00:00")
	expectError(t, err, pushdown.Unimplemented, "Mars/Olympus")
}
