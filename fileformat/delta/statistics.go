package delta

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

const (
	// exactDigits is the most that a decimal keeps through a double, which is
	// how some writers print it.
	exactDigits = 15
	// firstSafeYear is where calendars and historic offsets stop mattering.
	firstSafeYear = 1900
)

// statistics is what the log says of one file's rows.
type statistics struct {
	rows   int64
	bounds map[string]pushdown.Bounds
}

func keyOf(column pushdown.Path) string { return strings.Join(column, "\x00") }

type object = map[string]any

// parseStatistics never fails: what is missing or doubtful is not known.
func parseStatistics(encoded string, columns []arrow.Field) *tableformat.Statistics {
	var counted struct{ NumRecords *int64 }
	s := statistics{rows: -1}
	if json.Unmarshal([]byte(encoded), &counted) == nil && counted.NumRecords != nil {
		s.rows = *counted.NumRecords
	}
	bounds := sync.OnceValue(func() map[string]pushdown.Bounds {
		var found struct{ MinValues, MaxValues, NullCount object }
		decoder := json.NewDecoder(strings.NewReader(encoded))
		decoder.UseNumber()
		if s.bounds = map[string]pushdown.Bounds{}; s.rows >= 0 && decoder.Decode(&found) == nil {
			s.add(nil, columns, found.MinValues, found.MaxValues, found.NullCount)
		}
		return s.bounds
	})
	return &tableformat.Statistics{Rows: s.rows, Bounds: func(column pushdown.Path) pushdown.Bounds { return bounds()[keyOf(column)] }}
}

func (s statistics) add(above pushdown.Path, fields []arrow.Field, least, most, nulls object) {
	for _, field := range fields {
		name, as := field.Name, pushdown.TypeOf(field)
		path := append(slices.Clip(above), name)
		if nested, ok := field.Type.(*arrow.StructType); ok {
			inside := func(outer object) object { inner, _ := outer[name].(object); return inner }
			s.add(path, nested.Fields(), inside(least), inside(most), inside(nulls))
		} else if as.Kind.IsOrdered() {
			s.bounds[keyOf(path)] = s.boundsOf(bound(as, least[name], -1), bound(as, most[name], +1), nulls[name])
		}
	}
}

func (s statistics) boundsOf(least, most *pushdown.Value, nulls any) (bounds pushdown.Bounds) {
	if least != nil && most != nil && least.Compare(*most) > 0 {
		return bounds
	}
	bounds.Min, bounds.Max = least, most
	number, _ := nulls.(json.Number)
	if count, err := number.Int64(); err == nil && s.rows > 0 {
		bounds.NoNulls, bounds.AllNull = count == 0, count == s.rows && least == nil && most == nil
	}
	return bounds
}

// bound reads a least value for side -1 or a greatest for +1, and moves it
// outward by as much as its writer may have cut off.
func bound(as pushdown.Type, stored any, side int64) *pushdown.Value {
	var value pushdown.Value
	var ok bool
	switch stored := stored.(type) {
	case json.Number:
		value, ok = numberBound(as, stored)
	case string:
		value, ok = textBound(as, stored, side)
	}
	if !ok {
		return nil
	}
	return &value
}

func numberBound(as pushdown.Type, stored json.Number) (pushdown.Value, bool) {
	if as.Kind.IsInteger() {
		whole, err := strconv.ParseInt(string(stored), 10, 64)
		return pushdown.IntValue(as, whole), err == nil
	}
	number, err := stored.Float64()
	switch as.Kind {
	case pushdown.Float:
		return pushdown.FloatValue(as, float64(float32(number))), err == nil
	case pushdown.Decimal:
		unscaled := math.Round(number * math.Pow10(int(as.Scale)))
		return pushdown.IntValue(as, int64(unscaled)), err == nil && as.Precision <= exactDigits && math.Abs(unscaled) < 1e15
	}
	return pushdown.FloatValue(as, number), err == nil && as.Kind == pushdown.Double
}

func textBound(as pushdown.Type, stored string, side int64) (pushdown.Value, bool) {
	switch as.Kind {
	case pushdown.Varchar:
		// Writers cut long text, perhaps within a character, and may append a
		// mark that is not above everything. No text has the byte 0xFF.
		prefix := []byte(strings.TrimRight(stored, "?\x7f\uFFFD\U0010FFFF"))
		if side > 0 {
			prefix = append(prefix, 0xFF)
		}
		return pushdown.BytesValue(as, prefix), true
	case pushdown.Date:
		day, err := time.Parse(time.DateOnly, stored)
		return pushdown.IntValue(as, day.Unix()/(24*60*60)), err == nil && day.Year() >= firstSafeYear
	case pushdown.Timestamp, pushdown.TimestampTZ:
		stored = strings.Replace(stored, " ", "T", 1)
		if as.Kind == pushdown.Timestamp {
			stored = strings.TrimSuffix(stored, "Z") + "Z"
		}
		moment, err := time.Parse(time.RFC3339, stored)
		const microsPerMilli = 1000 // the log keeps milliseconds
		return pushdown.IntValue(as, moment.UnixMicro()+side*microsPerMilli), err == nil && moment.Year() >= firstSafeYear
	}
	return pushdown.Value{}, false
}
