package sqlite

import (
	"database/sql/driver"
	"math"
	"strings"
	"time"
)

// A number between these is a Julian day, as to SQLite's own modifier 'auto'. They span
// the years 1 to 9999, or as Unix seconds six weeks of 1970.
const firstJulianDay, lastJulianDay = 1721425.5, 5373484.5

// parseTime reads what SQLite's date functions take: a number, or an ISO 8601 date,
// then optionally minutes, seconds, a fraction and an offset.
func parseTime(value driver.Value) (instant time.Time, ok bool) {
	if text, isText := value.(string); !isText {
		instant, ok = parseCount(value)
	} else if hasShape(text, "0000-00-00") {
		month := time.Month(digits(text[5:7]))
		day := time.Date(digits(text[:4]), month, digits(text[8:10]), 0, 0, 0, 0, time.UTC)
		clock, isClock := parseClock(text[10:])
		instant, ok = day.Add(clock), isClock && day.Month() == month && day.Year() >= 1
	}
	return instant, ok && instant.Year() >= 1 && instant.Year() <= 9999
}

// parseCount reads a Julian day or Unix seconds. SQLite computes with milliseconds.
func parseCount(value driver.Value) (time.Time, bool) {
	const julianEpoch = 210866760000000 // in milliseconds
	count, ok := asFloat(value)
	if count >= firstJulianDay && count <= lastJulianDay {
		return time.UnixMilli(int64(float64(count*86400000)+0.5) - julianEpoch).UTC(), ok
	}
	millis := math.Round(count * 1000)
	return time.UnixMilli(int64(millis)).UTC(), ok && math.Abs(count) < 1e12 && millis/1000 == count
}

func parseClock(text string) (clock time.Duration, ok bool) {
	if text == "" {
		return 0, true
	}
	if clock, ok = parseMinutes(text[1:], 23); !ok || text[0] != ' ' && text[0] != 'T' {
		return 0, false
	}
	if text = text[6:]; hasShape(text, ":00") && text[1] < '6' {
		clock, text = clock+time.Duration(digits(text[1:3]))*time.Second, text[3:]
		if hasShape(text, ".0") {
			unit := time.Second
			for text = text[1:]; hasShape(text, "0"); text = text[1:] {
				if unit /= 10; unit >= time.Microsecond {
					clock += unit * time.Duration(text[0]-'0')
				} else if text[0] != '0' {
					return 0, false
				}
			}
		}
	}
	if text = strings.TrimPrefix(text, " "); text == "" || text == "Z" {
		return clock, true
	}
	offset, ok := parseMinutes(text[1:], 14)
	if text[0] == '-' {
		offset = -offset
	}
	return clock - offset, ok && len(text) == 6 && (text[0] == '+' || text[0] == '-')
}

func parseMinutes(text string, lastHour int) (time.Duration, bool) {
	if !hasShape(text, "00:00") {
		return 0, false
	}
	hours, minutes := digits(text[:2]), digits(text[3:5])
	return time.Duration(hours*60+minutes) * time.Minute, hours <= lastHour && minutes < 60
}

// hasShape reports whether text starts like shape, where 0 is any digit.
func hasShape(text, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if text[i] != shape[i] && (shape[i] != '0' || text[i] < '0' || text[i] > '9') {
			return false
		}
	}
	return true
}

func digits(text string) (n int) {
	for i := range len(text) {
		n = n*10 + int(text[i]-'0')
	}
	return n
}
