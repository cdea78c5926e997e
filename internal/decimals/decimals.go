package decimals

import "github.com/apache/arrow-go/v18/arrow/decimal128"

// MaxPrecision is the most digits that a decimal has.
const MaxPrecision = 38

// Parse returns a number such as -12.50, .5 or 1e-3 times ten to the scale. It
// reports false for other text, and for a number that would lose a digit or need
// more than precision of them, which is at most [MaxPrecision].
func Parse[Text string | []byte](text Text, precision, scale int32) (decimal128.Num, bool) {
	negative, text := cutSign(text)
	whole, text := cutDigits(text)
	var fraction Text
	if len(text) > 0 && text[0] == '.' {
		fraction, text = cutDigits(text[1:])
	}
	exponent, ok := parseExponent(text)
	if !ok || len(whole)+len(fraction) == 0 {
		return decimal128.Num{}, false
	}

	// The result is the digits without their outer zeros, and then so many zeros.
	fraction = trimRight(fraction)
	zeros := int(scale) + exponent - len(fraction)
	if len(fraction) == 0 {
		short := trimRight(whole)
		whole, zeros = short, zeros+len(whole)-len(short)
	}
	if whole = trimLeft(whole); len(whole) == 0 {
		fraction = trimLeft(fraction)
	}
	digits := len(whole) + len(fraction)
	if digits == 0 || zeros < 0 || digits+zeros > int(precision) {
		return decimal128.Num{}, digits == 0
	}
	n := appendDigits(appendDigits(decimal128.Num{}, whole), fraction).Mul(decimal128.GetScaleMultiplier(zeros))
	if negative {
		n = n.Negate()
	}
	return n, true
}

func cutSign[Text string | []byte](text Text) (negative bool, rest Text) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits[Text string | []byte](text Text) (digits, rest Text) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// parseExponent takes what follows the digits: nothing, or such as e-12.
func parseExponent[Text string | []byte](text Text) (exponent int, ok bool) {
	if len(text) == 0 || text[0] != 'e' && text[0] != 'E' {
		return 0, len(text) == 0
	}
	const longest = 4
	negative, text := cutSign(text[1:])
	digits, rest := cutDigits(text)
	if exponent = int(value(digits)); negative {
		exponent = -exponent
	}
	return exponent, len(digits) > 0 && len(digits) <= longest && len(rest) == 0
}

func trimLeft[Text string | []byte](digits Text) Text {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

func trimRight[Text string | []byte](digits Text) Text {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}

func appendDigits[Text string | []byte](n decimal128.Num, digits Text) decimal128.Num {
	const int64Digits = 18
	for len(digits) > 0 {
		size := min(len(digits), int64Digits)
		n, digits = n.Mul(decimal128.GetScaleMultiplier(size)).Add(decimal128.FromI64(value(digits[:size]))), digits[size:]
	}
	return n
}

func value[Text string | []byte](digits Text) (n int64) {
	for i := range len(digits) {
		n = n*10 + int64(digits[i]-'0')
	}
	return n
}
