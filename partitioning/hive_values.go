package partitioning

import (
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/internal/decimals"
	"flightgate/pushdown"
)

const (
	secondsPerDay = 24 * 60 * 60
	maxTimeLength = len(time.DateTime + ".000000")
)

var (
	signedBits   = map[pushdown.Kind]int{pushdown.TinyInt: 8, pushdown.SmallInt: 16, pushdown.Integer: 32, pushdown.BigInt: 64}
	unsignedBits = map[pushdown.Kind]int{pushdown.UTinyInt: 8, pushdown.USmallInt: 16, pushdown.UInteger: 32, pushdown.UBigInt: 64}
	floatBits    = map[pushdown.Kind]int{pushdown.Float: 32, pushdown.Double: 64}
)

// Parses reports whether Parse knows a type.
func Parses(as pushdown.Type) bool {
	switch as.Kind {
	case pushdown.Varchar, pushdown.Boolean, pushdown.Decimal, pushdown.Date, pushdown.Timestamp, pushdown.TimestampTZ:
		return true
	}
	return signedBits[as.Kind]+unsignedBits[as.Kind]+floatBits[as.Kind] > 0
}

// Parse reads a partition's value as Hive spells it, in a scalar type. It never rounds.
func Parse(value string, as pushdown.Type) (pushdown.Value, bool) {
	switch kind := as.Kind; {
	case kind == pushdown.Varchar:
		return pushdown.BytesValue(as, []byte(value)), true
	case !Parses(as):
		return pushdown.Value{}, false
	case value == "":
		return pushdown.NullValue(as), true
	case signedBits[kind] > 0:
		number, err := strconv.ParseInt(value, 10, signedBits[kind])
		return pushdown.IntValue(as, number), err == nil
	case unsignedBits[kind] > 0:
		number, err := strconv.ParseUint(value, 10, unsignedBits[kind])
		return pushdown.WideValue(as, decimal128.FromU64(number)), err == nil
	case floatBits[kind] > 0:
		number, err := strconv.ParseFloat(value, floatBits[kind])
		return pushdown.FloatValue(as, number), err == nil
	case kind == pushdown.Boolean && strings.EqualFold(value, "true"):
		return pushdown.IntValue(as, 1), true
	case kind == pushdown.Boolean:
		return pushdown.IntValue(as, 0), strings.EqualFold(value, "false")
	case kind == pushdown.Decimal:
		number, ok := decimals.Parse(value, as.Precision, as.Scale)
		return pushdown.WideValue(as, number), ok
	case kind == pushdown.Date:
		day, ok := parseTime(time.DateOnly, value)
		return pushdown.IntValue(as, day.Unix()/secondsPerDay), ok
	}
	moment, ok := parseMoment(value, as.Kind == pushdown.TimestampTZ)
	return pushdown.IntValue(as, moment.UnixMicro()), ok
}

// parseMoment reads a date or a timestamp, in UTC unless it has a zone.
func parseMoment(value string, zoned bool) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05-07"} { // DuckDB writes +00
		if moment, err := time.Parse(layout, strings.Replace(value, " ", "T", 1)); err == nil {
			return moment, zoned && moment.Nanosecond()%1000 == 0
		}
	}
	if moment, ok := parseTime(time.DateTime, strings.Replace(value, "T", " ", 1)); ok {
		return moment, true
	}
	return parseTime(time.DateOnly, value)
}

// parseTime is strict where time.Parse is not: short fields, a decimal comma,
// digits finer than a microsecond and the year zero.
func parseTime(layout, value string) (time.Time, bool) {
	moment, err := time.Parse(layout, value)
	if err != nil || moment.Year() == 0 || strings.Contains(value, ",") {
		return moment, false
	}
	finer := strings.Trim(value[min(len(value), maxTimeLength):], "0")
	return moment, finer == "" && strings.HasPrefix(value, moment.Format(layout))
}
