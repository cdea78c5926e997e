package meta

import (
	"math"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// Hive, and Spark before version 3, count days in the Julian calendar before
// October 1582, and know no time zone's history before 1900. Rebasing finds the
// value that shows the same date and wall clock in today's calendar.

const (
	secondsPerDay     = 86400
	firstGregorianDay = -141427     // 1582-10-15
	firstModernSecond = -2208988800 // 1900-01-01 in UTC
)

type rebaseMode int

const (
	corrected rebaseMode = iota
	legacy
	exception
)

var rebaseModes = map[string]rebaseMode{"legacy": legacy, "exception": exception}

// Rebases reports whether a mode of [Calendar] changes or refuses any value.
func Rebases(mode string) bool { return rebaseModes[strings.ToLower(mode)] != corrected }

// rebase is how one column's ancient values are read.
type rebase struct {
	mode rebaseMode
	zone string // the writer's; UTC if empty
}

// isAncient reports whether the calendars may disagree on a stored value.
func (c *Conversion) isAncient(stored int64) bool {
	if c.From.unit == 0 {
		return stored < firstGregorianDay && stored != -math.MaxInt32
	}
	return stored < firstModernSecond*c.perSecond() && stored != -math.MaxInt64
}

func (c *Conversion) perSecond() int64 { return int64(time.Second / c.From.unit) }

// mayBeRebased reports whether a value of the table's type could have been
// stored as another.
func (c *Conversion) mayBeRebased(value pushdown.Value) bool {
	switch {
	case c.rebase.mode == corrected:
		return false
	case c.From.unit == 0:
		return value.Int() < firstGregorianDay
	}
	// A change of offset can carry a value past 1900.
	return value.Int()/c.multiply < (firstModernSecond+2*secondsPerDay)*c.perSecond()
}

// correctTimes writes the values to dst, which may be src, in the stored unit.
func (c *Conversion) correctTimes(dst, src []int64) []int64 {
	copy(dst, src)
	if c.rebase.mode != corrected {
		c.rebaseAll(dst)
	}
	if c.wallZone != "" {
		zone, perSecond := mustLoadZone(c.wallZone), c.perSecond()
		for i, wall := range dst {
			dst[i] -= zone.offsetOfWall(floorDiv(wall, perSecond)) * perSecond
		}
	}
	return dst
}

func (c *Conversion) rebaseAll(values []int64) {
	limit := int64(firstGregorianDay)
	if c.From.unit != 0 {
		limit = firstModernSecond * c.perSecond()
	}
	for i, value := range values {
		switch {
		case value >= limit || !c.isAncient(value):
		case c.rebase.mode == exception:
			c.refuseAncient()
		case c.From.unit == 0:
			values[i] += julianShift(value)
		default:
			values[i] += mustLoadLegacyZone(c.rebase.zone).shift(floorDiv(value, c.perSecond())) * c.perSecond()
		}
	}
}

func (c *Conversion) refuseAncient() {
	what, option := "a timestamp before 1900", "datetime_rebase"
	if c.From.unit == 0 {
		what = "a date before 1582-10-15"
	} else if c.From.Physical == pq.Int96 {
		option = "int96_rebase"
	}
	fault.Fail(pushdown.FailedPrecondition, "%s is ambiguous, as the file does not name its calendar; "+
		"set the option %s to legacy if Hive or Spark 2 wrote it, or else to corrected", what, option)
}

// julianShift is the days to add to a day so that it keeps its Julian date.
// A February 29 that only the Julian calendar has becomes March 1.
func julianShift(day int64) int64 {
	if day >= firstGregorianDay {
		return 0
	}
	const marchOfYearZero, daysInFourYears = -719470, 1461
	year := floorDiv(4*(day-marchOfYearZero)+3, daysInFourYears) // beginning in March
	return 2 - floorDiv(year, 100) + floorDiv(year, 400)
}

func floorDiv(n, divisor int64) int64 { return n/divisor - int64(vector.Bit(n%divisor < 0)) }
