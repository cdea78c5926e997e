package textvalue

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

// IsMoment reports whether a kind is a date or a timestamp.
func IsMoment(kind pushdown.Kind) bool {
	return kind == pushdown.Date || strings.HasPrefix(string(kind), string(pushdown.Timestamp))
}

// longestTyped is longer than any date and time.
const longestTyped = 80

// moment is a date or a time, and what its text gave of it.
type moment struct {
	time.Time
	hasClock, hasZone bool
}

func (s spelling) timeReader(t pushdown.Type) valueReader {
	unit, endless := 24*time.Hour, int64(math.MaxInt32)
	if timed, ok := t.Field("").Type.(arrow.TemporalWithUnit); ok {
		unit, endless = timed.TimeUnit().Multiplier(), math.MaxInt64
	}
	read, isDate, zoned := s.readMoment, t.Kind == pushdown.Date, t.Kind == pushdown.TimestampTZ || t.Kind == pushdown.TimestampTZNS
	if !IsMoment(t.Kind) {
		read = readTimeOfDay
	}
	return func(text []byte) (decimal128.Num, bool) {
		if isDate && len(text) == len(time.DateOnly) && s.layout == "" {
			if days, ok := isoDays(text); ok {
				return decimal128.FromI64(days), true
			}
		}
		m, ok := read(string(text))
		if !ok && IsMoment(t.Kind) {
			sign, ok := map[string]int64{"infinity": 1, "-infinity": -1}[string(text)]
			return decimal128.FromI64(sign * endless), ok
		}
		count, exact := countOf(m.Time, unit)
		return decimal128.FromI64(count), ok && exact && (m.hasZone == zoned || s.lenient && IsMoment(t.Kind) && !isDate)
	}
}

// countOf counts whole units since 1970.
func countOf(t time.Time, unit time.Duration) (count int64, exact bool) {
	seconds, rest := t.Unix(), time.Duration(t.Nanosecond())
	if unit >= time.Second {
		each := int64(unit / time.Second)
		return seconds / each, rest == 0 && seconds%each == 0
	}
	each := int64(time.Second / unit)
	return seconds*each + int64(rest/unit), rest%unit == 0 && max(seconds, -seconds) < math.MaxInt64/each
}

var daysBeforeMonth = [...]int64{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// isoDays reads YYYY-MM-DD several times faster than time.Parse.
func isoDays[Text string | []byte](text Text) (int64, bool) {
	digit := func(i int) int64 {
		if value := text[i] - '0'; value <= 9 {
			return int64(value)
		}
		return -1 << 20
	}
	year, month, day := digit(0)*1000+digit(1)*100+digit(2)*10+digit(3), digit(5)*10+digit(6), digit(8)*10+digit(9)
	if text[4] != '-' || text[7] != '-' || year < 1 || month < 1 || month > 12 || day < 1 || day > daysBeforeMonth[month]-daysBeforeMonth[month-1] {
		return 0, false // and time.Parse judges 29 February
	}
	leaps := year
	if month <= 2 {
		leaps--
	}
	const daysBefore1970 = 719162
	return (year-1)*365 + leaps/4 - leaps/100 + leaps/400 + daysBeforeMonth[month-1] + day - 1 - daysBefore1970, true
}

// ISODates is the layout that every column of dates may have.
const ISODates = "2006-1-2"

// readMoment reads a date in the column's spelling or the ISO one, and any time
// that follows it.
func (s spelling) readMoment(text string) (moment, bool) {
	if len(text) > longestTyped {
		return moment{}, false
	}
	if s.fullLayout != "" {
		if t, err := time.Parse(s.fullLayout, text); err == nil {
			return moment{t, true, strings.Contains(s.fullLayout, "Z07")}, true
		}
	}
	date, clock := text, ""
	if colon := strings.IndexByte(text, ':'); colon >= 0 {
		cut := strings.LastIndexAny(text[:colon], " T")
		date, clock = strings.TrimRight(text[:max(0, cut)], ", "), text[cut+1:]
	}
	if s.layout != "" && !strings.HasPrefix(s.layout, "2006-2") && len(date) == len(time.DateOnly) && date[4] == '-' {
		s.layout = ""
	}
	layout := s.layout
	if layout == "" {
		layout = ISODates
	}
	if layout == ISODates && (len(date) < len(layout) || date[4] != '-') { // which spares most text a costly error
		return moment{}, false
	}
	day, err := time.Parse(layout, date)
	if err != nil || clock == "" {
		return moment{Time: day}, err == nil
	}
	return readClock(day, clock)
}

func readTimeOfDay(text string) (moment, bool) {
	if len(text) > longestTyped || !strings.Contains(text, ":") {
		return moment{}, false
	}
	return readClock(time.Unix(0, 0).UTC(), text)
}

// readClock adds a time of day, with any offset, to a day.
func readClock(day time.Time, text string) (moment, bool) {
	end := strings.IndexFunc(text, func(r rune) bool { return (r < '0' || r > ':') && r != '.' })
	if end < 0 {
		end = len(text)
	}
	clock, rest, layout := text[:end], strings.ToUpper(strings.TrimSpace(text[end:])), "15:04:05"
	if _, fraction, _ := strings.Cut(clock, "."); len(strings.TrimRight(fraction, "0")) > 9 {
		return moment{}, false
	}
	if strings.Count(clock, ":") == 1 {
		layout = "15:04"
	}
	if strings.HasPrefix(rest, "AM") || strings.HasPrefix(rest, "PM") {
		clock, rest, layout = clock+rest[:2], strings.TrimSpace(rest[2:]), "3"+layout[2:]+"PM"
	}
	if rest == "UTC" || rest == "GMT" {
		rest = "Z"
	}
	if rest != "" {
		clock, layout = clock+rest, layout+map[int]string{1: "Z07", 3: "Z07", 5: "Z0700", 6: "Z07:00", 9: "Z07:00:00"}[len(rest)]
	}
	t, err := time.Parse(layout, clock)
	return moment{day.Add(t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))), true, rest != ""}, err == nil
}

// The parts of DuckDB's formats and of Spark's, the longest first.
var (
	percentParts = strings.Fields("%Y 2006 %y 06 %m 1 %-m 1 %d 2 %-d 2 %b Jan %B January %a Mon %A Monday %j 002 %H 15 %-H 15 %I 3 %-I 3 " +
		"%M 4 %S 5 .%f .999999999 .%g .999999999 .%n .999999999 %p PM %z Z07:00 %T 15:4:5 %F 2006-1-2")
	letterParts = strings.Fields("yyyy 2006 yy 06 MMMM January MMM Jan MM 1 M 1 dd 2 d 2 EEEE Monday EEE Mon HH 15 H 15 hh 3 h 3 mm 4 ss 5 " +
		".SSSSSSSSS .999999999 .SSSSSS .999999999 .SSS .999999999 a PM XXX Z07:00 XX Z0700 X Z07 Z Z0700 'T' T 'Z' Z")
	// Numbers with nothing between them have a fixed width.
	paddedParts = map[string]string{"1": "01", "2": "02", "3": "03", "4": "04", "5": "05"}
)

// TimeLayout turns a format such as %d/%m/%Y or dd/MM/yyyy into Go's.
func TimeLayout(format string) (string, error) {
	known, literals := letterParts, " -/.,:"
	if strings.Contains(format, "%") {
		known, literals = percentParts, literals+"TZ"
	}
	var parts []string
	for format != "" {
		part, size := format[:1], 1
		for i := len(known) - 2; i >= 0; i -= 2 {
			if strings.HasPrefix(format, known[i]) {
				part, size = known[i+1], len(known[i])
			}
		}
		if part == format[:size] && part[0] < 0x80 && !strings.Contains(literals, part) {
			return "", errors.New("give a format such as %d/%m/%Y or dd/MM/yyyy; " + Excerpt(format) + " is not understood")
		}
		parts, format = append(parts, part), format[size:]
	}
	isNumber := func(i int) bool { return i >= 0 && i < len(parts) && allDigits(parts[i]) }
	for i, part := range parts {
		if padded, ok := paddedParts[part]; ok && (isNumber(i-1) || isNumber(i+1)) {
			parts[i] = padded
		}
	}
	return strings.Join(parts, ""), nil
}
