package meta

import (
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// Calendar says how to read the dates and timestamps of files that do not say
// so themselves. Its zero value reads them as they are stored.
type Calendar struct {
	// DatetimeRebase is for DATE and TIMESTAMP columns and Int96Rebase for INT96
	// ones. Each is "legacy", "corrected" (or empty) or "exception". Neither
	// applies to a file whose footer names the version of Spark that wrote it.
	DatetimeRebase, Int96Rebase string
	// Int96Zone turns on Impala's conversion: an INT96 value from any writer but
	// parquet-mr is a wall clock in this IANA zone, and is read as that instant
	// in UTC.
	Int96Zone string
}

// origin is what a footer says of how its writer counted time.
type origin struct {
	spark           bool
	datetime, int96 rebaseMode // if spark
	zone            string
	parquetMR       bool
}

func originOf(meta *fileMetadata) origin {
	o := origin{parquetMR: strings.HasPrefix(meta.CreatedBy, "parquet-mr")}
	for _, property := range meta.Properties {
		switch property.Key {
		case "org.apache.spark.version": // compared as text, as Spark does
			o.spark = true
			if property.Value < "3.0.0" {
				o.datetime = legacy
			}
			if property.Value < "3.1.0" {
				o.int96 = legacy
			}
		case "org.apache.spark.legacyDateTime":
			o.datetime = legacy
		case "org.apache.spark.legacyINT96":
			o.int96 = legacy
		case "org.apache.spark.timeZone":
			o.zone = property.Value
		}
	}
	return o
}

// applyCalendar gives c the corrections that its column needs.
func (f *Footer) applyCalendar(c *Conversion) {
	stated, option := f.origin.datetime, f.reading.DatetimeRebase
	switch from := c.From; {
	case from.Physical == pq.Int96:
		stated, option = f.origin.int96, f.reading.Int96Rebase
		if !f.origin.parquetMR {
			c.wallZone = f.reading.Int96Zone
		}
	case from.Natural.Kind == pushdown.Date, from.instant && from.unit > time.Nanosecond:
	default: // no writer of the Julian calendar had wall clocks or nanoseconds
		return
	}
	if c.rebase = (rebase{stated, f.origin.zone}); !f.origin.spark {
		c.rebase.mode = rebaseModes[strings.ToLower(option)]
	}
}
