package source

import (
	"math"
	"strconv"
	"time"

	"flightgate/pushdown"
)

// domain is the values at which a partition column can be cut.
type domain struct {
	least, most int64
	// ofTime converts a bound, and is nil for integers.
	ofTime func(time.Time) int64
}

var domains = map[pushdown.Kind]domain{
	pushdown.TinyInt:     {least: math.MinInt8, most: math.MaxInt8},
	pushdown.SmallInt:    {least: math.MinInt16, most: math.MaxInt16},
	pushdown.Integer:     {least: math.MinInt32, most: math.MaxInt32},
	pushdown.BigInt:      {least: math.MinInt64, most: math.MaxInt64},
	pushdown.UTinyInt:    {most: math.MaxUint8},
	pushdown.USmallInt:   {most: math.MaxUint16},
	pushdown.UInteger:    {most: math.MaxUint32},
	pushdown.UBigInt:     {most: math.MaxInt64},
	pushdown.Date:        calendar(func(t time.Time) int64 { return t.Truncate(24*time.Hour).Unix() / 86400 }),
	pushdown.Timestamp:   calendar(time.Time.UnixMicro),
	pushdown.TimestampTZ: calendar(time.Time.UnixMicro),
}

func calendar(ofTime func(time.Time) int64) domain {
	return domain{ofTime(time.Time{}), ofTime(time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)), ofTime}
}

func (d domain) clamp(n int64) int64 { return min(max(n, d.least), d.most) }

func (d domain) clampValue(v pushdown.Value) int64 {
	if v.Type.Kind == pushdown.UBigInt && v.Int() < 0 {
		return d.most
	}
	return d.clamp(v.Int())
}

var boundLayouts = []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339, time.DateTime + "Z07:00", time.DateTime + "Z07"}

// parse reads the option of that name, and returns nil if it is not set.
func (d domain) parse(name, text string) (*int64, error) {
	if text == "" {
		return nil, nil
	}
	if d.ofTime == nil {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "%s %q is not a 64-bit integer", name, text)
		}
		return &n, nil
	}
	for _, layout := range boundLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return new(d.ofTime(at)), nil
		}
	}
	return nil, pushdown.Errorf(pushdown.InvalidArgument, "%s %q is not a date or timestamp such as 2024-01-31 or 2024-01-31 12:00:00", name, text)
}
