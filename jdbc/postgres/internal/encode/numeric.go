package encode

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

const (
	numericBase  = 10000
	negativeSign = 0x4000
)

// appendNumeric writes digits of base 10,000, which are aligned at the point.
func appendNumeric(out []byte, n decimal128.Num, scale int) []byte {
	var sign uint16
	if n.HighBits() < 0 {
		sign, n = negativeSign, n.Negate()
	}
	high, low := uint64(n.HighBits()), n.LowBits()
	var digits [11]uint16 // least first
	count := 0
	if odd := scale % 4; odd != 0 {
		divisor := [4]uint64{1, 10, 100, 1000}[odd]
		var rest uint64
		high, low, rest = divide(high, low, divisor)
		digits[0], count = uint16(rest*(numericBase/divisor)), 1
	}
	for ; high != 0; count++ {
		var rest uint64
		high, low, rest = divide(high, low, numericBase)
		digits[count] = uint16(rest)
	}
	for ; low != 0; count++ {
		digits[count], low = uint16(low%numericBase), low/numericBase
	}
	weight := count - (scale+3)/4 - 1
	out = wire.AppendUint32(out, uint32(8+2*count))
	out = wire.AppendUint64(out, uint64(count)<<48|uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(scale))
	for count--; count >= 0; count-- {
		out = wire.AppendUint16(out, digits[count])
	}
	return out
}

func divide(high, low, divisor uint64) (quotientHigh, quotientLow, rest uint64) {
	if high == 0 {
		return 0, low / divisor, low % divisor
	}
	quotientLow, rest = bits.Div64(high%divisor, low, divisor)
	return high / divisor, quotientLow, rest
}
