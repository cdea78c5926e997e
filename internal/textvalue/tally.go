package textvalue

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"flightgate/internal/decimals"
	"flightgate/pushdown"
)

// tally sums up the scalars of a column. NULL, however it is spelt, leaves no trace.
type tally struct {
	Numbers  int `json:"numbers,omitempty"`
	Moments  int `json:"moments,omitempty"`
	Clocks   int `json:"clocks,omitempty"`
	Booleans int `json:"booleans,omitempty"`
	// Codes mix letters and digits, as 12A does. Words are all other text, and Distinct
	// has the first few of both.
	Codes    int      `json:"codes,omitempty"`
	Words    int      `json:"words,omitempty"`
	Distinct []string `json:"distinct,omitempty"`
	// Whole and Scale are the most digits before and after a decimal mark.
	Whole int32 `json:"whole,omitempty"`
	Scale int32 `json:"scale,omitempty"`
	Signs signs `json:"signs,omitempty"`

	// minors has, by what stands before the point, a bit for each number seen after it.
	minors map[string]uint64
}

// signs is a set of things that some value showed. They are stored, so new ones go last.
type signs uint16

const (
	fractional signs = 1 << iota
	beyondBigInt
	beyondDouble
	// padded is as in 007 or +44, which a number would not print back.
	padded
	// onlyNumber is a value that could be nothing else. 1E5 could be a code, 101,102 a list,
	// and with it 103 too.
	onlyNumber
	likeList
	threeDigits
	// sameNumber is two versions such as 1.1 and 1.10, and noVersion a value such as -1 or 9.99.
	sameNumber
	noVersion

	withClock
	withNanos
	withZone

	widening = fractional | beyondBigInt | beyondDouble | padded | withClock | withNanos
)

// fewWords is how many different words may stand for missing values in one column.
const fewWords = 3

func (t *tally) has(some signs) bool { return t.Signs&some != 0 }

func (t *tally) count() int { return t.Numbers + t.Moments + t.Clocks + t.Booleans + t.Codes + t.Words }

func (t *tally) merge(other tally) {
	t.Numbers, t.Moments, t.Clocks = t.Numbers+other.Numbers, t.Moments+other.Moments, t.Clocks+other.Clocks
	t.Booleans, t.Codes, t.Words = t.Booleans+other.Booleans, t.Codes+other.Codes, t.Words+other.Words
	t.Whole, t.Scale, t.Signs = max(t.Whole, other.Whole), max(t.Scale, other.Scale), t.Signs|other.Signs
	for _, word := range other.Distinct {
		t.noteWord(word)
	}
	for major, minors := range other.minors {
		t.noteMinors(major, minors)
	}
}

// minorLimit is above the last part of a version. Half of all prices have as many cents or more.
const minorLimit = 50

// noteVersion takes a number as it is written, and as plainNumber spells it.
func (t *tally) noteVersion(text, plain string) {
	major, last, hasPoint := strings.Cut(text, ".")
	if !hasPoint {
		last = major
	}
	switch n, err := strconv.ParseUint(last, 10, 8); {
	case err != nil, n >= minorLimit, len(last) > 2, text != plain, text[0] == '-':
		t.Signs |= noVersion
	case hasPoint && last[0] != '0':
		t.noteMinors(major, 1<<n)
	}
}

func (t *tally) noteMinors(major string, minors uint64) {
	const mostMajors = 256
	if t.has(noVersion|sameNumber) || len(t.minors) >= mostMajors && t.minors[major] == 0 {
		return
	} else if t.minors == nil {
		t.minors = map[string]uint64{}
	}
	minors |= t.minors[major]
	t.minors[major] = minors
	for n := 1; 10*n < minorLimit; n++ {
		if both := uint64(1)<<n | 1<<(10*n); minors&both == both {
			t.Signs |= sameNumber
		}
	}
}

func (t *tally) noteWord(word string) {
	const longest = 32
	if len(t.Distinct) <= fewWords {
		if word = strings.ToValidUTF8(word[:min(len(word), longest)], ""); !slices.Contains(t.Distinct, word) {
			t.Distinct = append(t.Distinct, word)
		}
	}
}

func (t *tally) widen(found tally) {
	switch kind := t.typeOf().Kind; {
	case t.count() == 0, kind == pushdown.Boolean:
		t.merge(found)
	case kind != pushdown.Varchar:
		// A type that would lose the values which fit already is no wider.
		before := *t
		t.merge(tally{Whole: found.Whole, Scale: found.Scale, Signs: found.Signs & widening})
		if t.typeOf().Kind == pushdown.Decimal && t.Whole+t.Scale > decimals.MaxPrecision {
			*t = before
		}
	}
}

// typeOf returns the narrowest type that holds each value but the strays.
func (t *tally) typeOf() pushdown.Type {
	typed, kind := max(t.Numbers, t.Moments, t.Clocks, t.Booleans), pushdown.Varchar
	switch {
	case typed == 0 || !t.restAreStrays(typed):
	case typed == t.Numbers:
		return t.numberType()
	case typed == t.Booleans:
		kind = pushdown.Boolean
	case typed == t.Clocks && t.has(withNanos):
		kind = pushdown.TimeNS
	case typed == t.Clocks:
		kind = pushdown.Time
	case t.has(withZone) && t.has(withNanos):
		kind = pushdown.TimestampTZNS
	case t.has(withZone):
		kind = pushdown.TimestampTZ
	case t.has(withNanos):
		kind = pushdown.TimestampNS
	case t.has(withClock):
		kind = pushdown.Timestamp
	default:
		kind = pushdown.Date
	}
	return pushdown.Type{Kind: kind}
}

// restAreStrays tells a column of numbers or dates with some other values from a column of
// text, such as house numbers or tickets, much of which happens to be digits. As text, the
// first would sort wrongly without a word. Typed, the second fails and names the option.
func (t *tally) restAreStrays(typed int) bool {
	rest := t.count() - typed
	switch {
	case rest == 0:
		return true
	case typed == t.Booleans:
		return false
	case typed == t.Numbers && t.Codes > 0:
		return typed >= 10 && rest <= max(1, typed/100)
	}
	return rest < typed && len(t.Distinct) <= fewWords || 5*rest < typed
}

func (t *tally) numberType() pushdown.Type {
	switch isNumber := t.has(onlyNumber) || t.has(threeDigits) && !t.has(likeList); {
	case !isNumber, t.has(padded), t.has(sameNumber) && !t.has(noVersion):
		return pushdown.Type{Kind: pushdown.Varchar}
	case !t.has(fractional | beyondBigInt):
		return pushdown.Type{Kind: pushdown.BigInt}
	case t.has(fractional) && !t.has(beyondDouble):
		return pushdown.Type{Kind: pushdown.Double}
	}
	return pushdown.Type{Kind: pushdown.Decimal, Precision: decimals.MaxPrecision, Scale: min(t.Scale, decimals.MaxPrecision)}
}

// tallier counts values in the spelling of one file.
type tallier struct {
	*tally
	options      *Options
	number, date spelling
	datesFirst   bool // as 20240131 may be one
	// commasList says that the file has decimal points, and commas between its fields.
	commasList bool
}

func (t *tallier) spell(how spelling, isMoments bool) {
	if t.datesFirst = isMoments; isMoments {
		t.date = how
	} else {
		t.number = how
	}
}

func (t *tallier) addAll(values []cell) {
	for _, value := range values {
		switch text := value.text; {
		case !hasDigit(text):
			t.addWord(value)
		case t.datesFirst && t.addMoment(value), t.addNumber(value), t.addMoment(value), t.addClock(text), IsNullWord(text):
		case codePattern.MatchString(text[:min(len(text), longestTyped)]):
			t.Codes++
			t.noteWord(text)
		default:
			t.Words++
			t.noteWord(text)
		}
	}
}

var (
	codePattern = regexp.MustCompile(`^[\pL\d][\pL\d./_-]*$`)
	listPattern = regexp.MustCompile(`^\d{3}(,\d{3})+$`)
)

func (t *tallier) addWord(value cell) {
	_, isBoolean := spelling{}.readBoolean([]byte(value.text))
	_, isNumber := t.number.plainNumber(value.text)
	switch {
	case isBoolean && value.form != quoted:
		t.Booleans++
	case isNumber && value.form == bare:
		t.Numbers, t.Signs = t.Numbers+1, t.Signs|fractional|onlyNumber|noVersion
	case isNumber: // such as Nan, which alone makes no column of numbers
		t.Signs |= fractional | noVersion
	case !IsNullWord(value.text):
		t.Words++
		t.noteWord(value.text)
	}
}

func (t *tallier) addNumber(value cell) bool {
	text, how := value.text, t.number
	plain, ok := how.plainNumber(text)
	if how.lenient = true; !ok {
		if _, ok = how.plainNumber(text); ok && (text[0] == '0' || text[0] == '+') {
			t.Numbers, t.Signs = t.Numbers+1, t.Signs|padded
			return true
		}
		return false
	}
	t.Numbers++
	t.measure(plain)
	isGiven := t.options.Decimal != 0 || t.options.Thousands != 0
	switch hasComma := !isGiven && strings.Contains(text, ","); {
	case value.form == bare:
		t.Signs |= onlyNumber | noVersion
	case value.form == quoted, !allDigits(text) && allDigits(strings.Replace(plain, "e", "", 1)) && strings.EqualFold(text, plain):
	case hasComma && (how.convention == DecimalComma && t.commasList || how.convention != DecimalComma && listPattern.MatchString(text)):
		t.Signs |= likeList
	case len(text) == 3 && allDigits(text):
		t.Signs |= threeDigits
	default:
		t.Signs |= onlyNumber
	}
	if !t.has(noVersion) {
		t.noteVersion(text, plain)
	}
	return true
}

// measure takes a number as plainNumber spells it.
func (t *tally) measure(plain string) {
	mantissa, exponent, hasExponent := strings.Cut(strings.TrimLeft(plain, "+-"), "e")
	whole, fraction, hasFraction := strings.Cut(mantissa, ".")
	var shift int
	if hasExponent {
		shift, _ = strconv.Atoi(exponent)
	}
	const keptZeros = 9 // so that 1.50 has the scale that it shows
	scale := max(len(strings.TrimRight(fraction, "0")), min(len(fraction), keptZeros)) - shift
	t.Whole, t.Scale = max(t.Whole, int32(len(strings.TrimLeft(whole, "0"))+shift)), max(t.Scale, int32(scale))
	if hasFraction || hasExponent {
		t.Signs |= fractional
	} else if _, err := strconv.ParseInt(plain, 10, 64); err != nil {
		t.Signs |= beyondBigInt
	}
	if len(mantissa) > doubleDigits || hasExponent {
		if nearest, _ := strconv.ParseFloat(plain, 64); !isDouble(plain, nearest) {
			t.Signs |= beyondDouble
		}
	}
}

func (t *tallier) addMoment(value cell) bool {
	if value.form == bare {
		return false
	}
	m, ok := t.date.readMoment(value.text)
	if !ok {
		return false
	}
	if t.Moments++; m.hasZone {
		t.Signs |= withZone
	}
	t.addTime(m)
	return true
}

func (t *tallier) addClock(text string) bool {
	m, ok := readTimeOfDay(text)
	if ok = ok && !m.hasZone; ok {
		t.Clocks++
		t.addTime(m)
	}
	return ok
}

func (t *tally) addTime(m moment) {
	if m.hasClock {
		t.Signs |= withClock
	}
	if time.Duration(m.Nanosecond())%time.Microsecond != 0 {
		t.Signs |= withNanos
	}
}
