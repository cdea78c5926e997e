package meta

import (
	"cmp"
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/pushdown"
)

// zone is a time zone. Its offsets are in seconds east of UTC.
type zone struct{ *time.Location }

var namedZones sync.Map

func mustLoadZone(name string) zone {
	if known, ok := namedZones.Load(name); ok {
		return known.(zone)
	}
	if offset, ok := parseOffset(name); ok {
		return zone{time.FixedZone(name, int(offset))}
	}
	location, err := time.LoadLocation(name)
	if err != nil || location == time.Local {
		fault.Fail(pushdown.FailedPrecondition,
			"the time zone %.64q is unknown; use a name such as Europe/Paris or an offset such as +01:00", name)
	}
	namedZones.Store(name, zone{location})
	return zone{location}
}

// parseOffset reads Java's forms, such as Z, +8, GMT-0530 and UTC+01:00.
func parseOffset(name string) (seconds int64, ok bool) {
	for _, prefix := range []string{"UTC", "GMT", "UT", "Z"} {
		name = strings.TrimPrefix(name, prefix)
	}
	if name == "" || name[0] != '+' && name[0] != '-' {
		return 0, name == ""
	}
	var digits string
	for part := range strings.SplitSeq(name[1:], ":") {
		digits += strings.Repeat("0", len(part)%2) + part
	}
	n, err := strconv.ParseUint((digits + "000000")[:6], 10, 32)
	if seconds = int64(n/10000*3600 + n/100%100*60 + n%100); name[0] == '-' {
		seconds = -seconds
	}
	return seconds, err == nil && digits != "" && len(digits) <= 6 && n <= 180000
}

func (z zone) offsetAt(second int64) int64 {
	_, offset := time.Unix(second, 0).In(z.Location).Zone()
	return int64(offset)
}

// offsetOfWall gives a wall clock that was skipped or shown twice the offset
// from before the change, as Java does.
func (z zone) offsetOfWall(wall int64) int64 {
	before, after := z.offsetAt(wall-secondsPerDay), z.offsetAt(wall+secondsPerDay)
	if before != after && z.offsetAt(wall-before) != before && z.offsetAt(wall-after) == after {
		return after
	}
	return before
}

// Spark's own table is used, since builds of the zone database differ by up to
// hours on the local mean time of over a hundred zones.
//
//go:embed legacy_zones.txt
var legacyZonesText string

// legacyZone is a zone before 1900.
type legacyZone struct {
	// standard is today's offset, which Java's legacy calendar applies then too.
	standard int64
	// corrections holds one, then pairs of a time and the next.
	corrections []int64
}

var legacyZones = sync.OnceValue(func() map[string]legacyZone {
	zones := map[string]legacyZone{}
	for line := range strings.Lines(legacyZonesText) {
		if line[0] == '#' {
			continue
		}
		fields := strings.Fields(line)
		numbers := make([]int64, len(fields)-1)
		for i := range numbers {
			numbers[i], _ = strconv.ParseInt(fields[i+1], 10, 64) // generated
		}
		for name := range strings.SplitSeq(fields[0], ",") {
			zones[name] = legacyZone{numbers[0], numbers[1:]}
		}
	}
	return zones
})

// javaZoneNames are the short names that Spark accepts as a session's zone.
var javaZoneNames = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
	"ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
	"CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
	"EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "EST": "Etc/GMT+5", "HST": "Etc/GMT+10", //nolint:misspell // Java's name
	"IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia",
	"MST": "Etc/GMT+7", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles",
	"SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}

func mustLoadLegacyZone(name string) legacyZone {
	if known, ok := legacyZones()[cmp.Or(javaZoneNames[name], name)]; ok {
		return known
	}
	if offset, ok := parseOffset(name); ok {
		return legacyZone{offset, []int64{0}}
	}
	fault.Fail(pushdown.Unimplemented, "timestamps before 1900 were written in the time zone %.64q, whose history is unknown; "+
		"rewrite the file with Spark's rebase mode CORRECTED", name)
	return legacyZone{}
}

// shift is the seconds to add to an instant before 1900 so that it shows the
// wall clock that it did in Java's legacy calendar.
func (z legacyZone) shift(second int64) int64 {
	correction := z.corrections[0]
	for rest := z.corrections[1:]; len(rest) > 0 && rest[0] <= second; rest = rest[2:] {
		correction = rest[1]
	}
	return correction + julianShift(floorDiv(second+z.standard, secondsPerDay))*secondsPerDay
}
