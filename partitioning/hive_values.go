package partitioning

import (
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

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

// readable reports whether convert knows a type.
func readable(as pushdown.Type) bool {
	switch as.Kind {
	case pushdown.Varchar, pushdown.Boolean, pushdown.Decimal, pushdown.Date, pushdown.Timestamp, pushdown.TimestampTZ:
		return true
	}
	return signedBits[as.Kind]+unsignedBits[as.Kind]+floatBits[as.Kind] > 0
}

// convert reads a folder's text as a type. It never rounds.
func convert(value string, as pushdown.Type) (pushdown.Value, bool) {
	switch kind := as.Kind; {
	case kind == pushdown.Varchar:
		return pushdown.BytesValue(as, []byte(value)), true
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
		return parseDecimal(value, as)
	case kind == pushdown.Date:
		day, ok := parseTime(time.DateOnly, value)
		return pushdown.IntValue(as, day.Unix()/secondsPerDay), ok
	}
	moment, ok := parseMoment(value, as.Kind == pushdown.TimestampTZ)
	return pushdown.IntValue(as, moment.UnixMicro()), ok
}

func parseDecimal(value string, as pushdown.Type) (pushdown.Value, bool) {
	const longestExponent = len("E-38") // Java prints small decimals with one
	if at := strings.IndexAny(value, "eE"); at >= 0 && len(value)-at > longestExponent || strings.Trim(value, "0123456789+-.eE") != "" {
		return pushdown.Value{}, false
	}
	number, ok := new(big.Rat).SetString(value)
	if !ok {
		return pushdown.Value{}, false
	}
	number.Mul(number, new(big.Rat).SetInt(decimal128.GetScaleMultiplier(int(as.Scale)).BigInt()))
	if !number.IsInt() || number.Num().CmpAbs(decimal128.GetScaleMultiplier(int(as.Precision)).BigInt()) >= 0 {
		return pushdown.Value{}, false
	}
	return pushdown.WideValue(as, decimal128.FromBigInt(number.Num())), true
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
