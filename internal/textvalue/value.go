package textvalue

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"

	"flightgate/internal/decimals"
	"flightgate/pushdown"
)

// valueReader gives a value's bits, or false if the text is not exactly a value
// of its type. The same readers choose a column's type and fill it.
type valueReader func(text []byte) (decimal128.Num, bool)

// IsNumber reports whether a kind is an integer, a float or a decimal.
func IsNumber(kind pushdown.Kind) bool {
	return kind.IsInteger() || kind.IsFloat() || kind == pushdown.Decimal
}

func (s spelling) reader(t pushdown.Type) valueReader {
	switch {
	case t.Kind == pushdown.Boolean:
		return s.readBoolean
	case t.Kind.IsFloat():
		return s.floatReader(t.Kind == pushdown.Float)
	case IsNumber(t.Kind):
		return s.exactReader(t)
	}
	return s.timeReader(t)
}

func (s spelling) readBoolean(text []byte) (decimal128.Num, bool) {
	word := strings.ToLower(string(text))
	switch {
	case word == "true", s.lenient && (word == "t" || word == "1" || word == "yes" || word == "y"):
		return decimal128.FromI64(1), true
	case word == "false", s.lenient && (word == "f" || word == "0" || word == "no" || word == "n"):
		return decimal128.Num{}, true
	}
	return decimal128.Num{}, false
}

// shortNumber reads the usual numbers: an optional minus, up to 15 digits with
// no zero in front, and perhaps a decimal mark among them.
func shortNumber[Text string | []byte](text Text, mark byte) (digits int64, scale int, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 15 || text[0] == '0' && len(text) > 1 && text[1] != mark {
		return 0, 0, false
	}
	for i := range len(text) {
		switch b := text[i]; {
		case b-'0' <= 9:
			digits = digits*10 + int64(b-'0')
		case b != mark || scale > 0 || i == 0 || i == len(text)-1:
			return 0, 0, false
		default:
			scale = len(text) - i - 1
		}
	}
	if negative {
		return -digits, scale, digits != 0
	}
	return digits, scale, true
}

func (s spelling) floatReader(single bool) valueReader {
	mark := s.decimalMark()
	return func(text []byte) (decimal128.Num, bool) {
		if digits, scale, ok := shortNumber(text, mark); ok && !single {
			// Both are exact, so the quotient is rounded once.
			return decimal128.FromU64(math.Float64bits(float64(digits) / powersOfTen[scale])), true
		}
		plain, ok := s.plainNumber(string(text))
		if single {
			value, err := strconv.ParseFloat(plain, 32)
			return decimal128.FromU64(uint64(math.Float32bits(float32(value)))), ok && err == nil
		}
		value, err := strconv.ParseFloat(plain, 64)
		if math.IsNaN(value) {
			return decimal128.FromU64(quietNaN), ok
		}
		return decimal128.FromU64(math.Float64bits(value)), ok && err == nil && (s.lenient || !hasDigit(plain) || isDouble(plain, value))
	}
}

// doubleDigits is how many digits any DOUBLE keeps.
const doubleDigits = 15

// isDouble reports whether the nearest DOUBLE prints as the digits of a number. That is in
// its shortest form, or else at length, as programs print 0.10000000000000001.
func isDouble(plain string, nearest float64) bool {
	const manyDecimals, smallestNormal = 10, 0x1p-1022
	var own, printed, other [32]byte
	digits := significant(own[:0], plain)
	switch {
	case math.IsInf(nearest, 0), len(digits) > len(own):
		return false
	case len(digits) == 0, len(digits) <= doubleDigits && math.Abs(nearest) >= smallestNormal:
		return true
	}
	printsAs := func(precision int) bool {
		return bytes.Equal(digits, significant(other[:0], strconv.AppendFloat(printed[:0], nearest, 'e', precision, 64)))
	}
	_, fraction, _ := strings.Cut(plain, ".")
	return printsAs(-1) || (len(fraction) >= manyDecimals || strings.Contains(plain, "e")) && printsAs(len(digits)-1)
}

// significant appends a number's digits, without the zeros around them.
func significant[Text string | []byte](dst []byte, number Text) []byte {
	for i := 0; i < len(number) && number[i] != 'e'; i++ {
		if b := number[i]; b-'1' < 9 || b == '0' && len(dst) > 0 {
			dst = append(dst, b)
		}
	}
	return bytes.TrimRight(dst, "0")
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

const quietNaN = 0x7ff8 << 48

// exactReader is for integers and decimals.
func (s spelling) exactReader(t pushdown.Type) valueReader {
	least, most, bounded := t.Kind.Range()
	if !bounded {
		most = decimal128.GetMaxValue(cmp.Or(t.Precision, decimals.MaxPrecision))
		least = most.Negate()
	}
	mark := s.decimalMark()
	return func(text []byte) (value decimal128.Num, ok bool) {
		digits, scale, ok := shortNumber(text, mark)
		switch missing := t.Scale - int32(scale); {
		case ok && missing == 0:
			value = decimal128.FromI64(digits)
		case ok && missing > 0 && missing < 20:
			value = decimal128.FromI64(digits).Mul(decimal128.GetScaleMultiplier(int(missing)))
		default:
			plain, isNumber := s.plainNumber(string(text))
			value, ok = decimals.Parse(plain, decimals.MaxPrecision, t.Scale)
			ok = ok && isNumber
		}
		return value, ok && !value.Less(least) && !most.Less(value)
	}
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func hasDigit(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return '0' <= r && r <= '9' })
}

// plainNumber respells a number as Go writes it. Unless the type was declared,
// 007 and +44 are not numbers, since they would not print back the same.
func (s spelling) plainNumber(text string) (string, bool) {
	if _, scale, ok := shortNumber(text, '.'); ok && (scale == 0 || s.decimalMark() == '.') {
		return text, true
	}
	sign, text := s.cutSign(strings.ToLower(text))
	switch text {
	case "nan":
		return text, true
	case "inf", "infinity":
		return sign + text, true
	}
	text, exponent, hasExponent := strings.Cut(text, "e")
	whole, fraction, hasFraction := strings.Cut(text, string(rune(s.decimalMark())))
	whole, ok := s.ungrouped(whole, hasFraction)
	if !ok || !allDigits(fraction) || whole+fraction == "" ||
		!s.lenient && (len(whole) > 1 && whole[0] == '0' || sign == "+" && !hasFraction) {
		return "", false
	}
	if hasFraction {
		whole += "." + fraction
	}
	if hasExponent {
		_, err := strconv.ParseInt(exponent, 10, 16)
		whole, ok = whole+"e"+exponent, err == nil
	}
	return sign + whole, ok
}

// cutSign also knows the minus of typographers, and those of accountants on
// amounts with decimals.
func (s spelling) cutSign(text string) (sign, rest string) {
	if rest, ok := strings.CutPrefix(text, "+"); ok {
		return "+", rest
	}
	amount := s.lenient || strings.IndexByte(text, s.decimalMark()) >= 0
	for _, minus := range [][2]string{{"-", ""}, {"−", ""}, {"(", ")"}, {"", "-"}} {
		rest, before := strings.CutPrefix(text, minus[0])
		if rest, after := strings.CutSuffix(rest, minus[1]); before && after && (amount || minus[1] == "") {
			return "-", rest
		}
	}
	return "", text
}

// ungrouped removes the marks between thousands, if they are where they belong.
func (s spelling) ungrouped(whole string, hasFraction bool) (string, bool) {
	if allDigits(whole) || s.convention == 0 {
		return whole, allDigits(whole)
	}
	marks := []string{".", ",", "\u00a0", "\u202f", "'", "’"}
	if hasFraction || s.spaced { // else it may be a telephone number
		marks = append(marks, " ")
	}
	for _, mark := range marks {
		groups := strings.Split(whole, mark)
		if len(groups) == 1 {
			continue
		}
		for i, group := range groups {
			if len(group) != 3 && (i > 0 || len(group) > 3 || group == "") || i == 0 && group[0] == '0' || !allDigits(group) {
				return "", false
			}
		}
		return strings.Join(groups, ""), true
	}
	return "", false
}

// decoders check and convert the types that are held as bytes.
var decoders = map[pushdown.Kind]func([]byte) ([]byte, bool){
	pushdown.JSON: func(text []byte) ([]byte, bool) { return text, json.Valid(text) },
	pushdown.UUID: func(text []byte) ([]byte, bool) {
		id, err := uuid.ParseBytes(text)
		return []byte(id.String()), err == nil
	},
	pushdown.Blob: unescapeBlob,
}

// unescapeBlob reads \xFF, as DuckDB writes it.
func unescapeBlob(text []byte) (value []byte, ok bool) {
	for {
		before, after, found := bytes.Cut(text, []byte(`\x`))
		if value = append(value, before...); !found {
			return value, true
		}
		var err error
		if value, err = hex.AppendDecode(value, after[:min(2, len(after))]); err != nil || len(after) < 2 {
			return nil, false
		}
		text = after[2:]
	}
}
