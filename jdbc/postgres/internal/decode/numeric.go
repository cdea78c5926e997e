package decode

import (
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

// negative is a numeric's sign. Greater ones mark NaN and the infinities.
const negative = 0x4000

// numeric is a number as it travels: groups of four decimal digits, the last
// of which is multiplied by ten to the power exponent.
type numeric struct {
	groups   []byte
	exponent int
	sign     uint16
}

func parseNumeric(value []byte) (n numeric, ok bool) {
	if len(value) < 8 {
		return n, false
	}
	count, weight := int(wire.Uint16(value)), int(int16(wire.Uint16(value[2:])))
	return numeric{value[8:], 4 * (weight + 1 - count), wire.Uint16(value[4:])}, len(value) == 8+2*count
}

var powersOfTen = [19]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

func (c *column) appendDecimal(value []byte) error {
	n, ok := parseNumeric(value)
	switch {
	case !ok:
		return errMalformed
	case n.sign > negative:
		return errNumber
	}
	precision := int(c.scalar.Precision)
	if c.scalar.Kind == pushdown.HugeInt {
		precision = 38
	}
	unscaled, err := n.unscaled(precision, int(c.scalar.Scale))
	if n.sign == negative {
		unscaled = unscaled.Negate()
	}
	out := c.values.bytes[16*c.rows:][:16]
	native.PutUint64(out, unscaled.LowBits())
	native.PutUint64(out[8:], uint64(unscaled.HighBits()))
	c.rows++
	return err
}

// unscaled returns the magnitude times ten to the power scale. It never rounds.
func (n numeric) unscaled(precision, scale int) (decimal128.Num, error) {
	groups, shift := n.groups, n.exponent+scale
	if len(groups) == 0 {
		return decimal128.Num{}, nil
	}
	last, lastDigits := uint32(wire.Uint16(groups[len(groups)-2:])), 4
	groups = groups[:len(groups)-2]
	if shift < 0 {
		if shift < -3 {
			return decimal128.Num{}, errNumber
		}
		divisor := uint32(powersOfTen[-shift])
		kept := last / divisor
		if kept*divisor != last {
			return decimal128.Num{}, errNumber
		}
		last, lastDigits, shift = kept, 4+shift, 0
	}
	digits := 2*len(groups) + lastDigits + shift
	if digits > 18 {
		return n.wide(precision, digits, decimal128.FromU64(uint64(last)), lastDigits, shift)
	}
	var sum uint64
	for ; len(groups) >= 2; groups = groups[2:] {
		sum = sum*10000 + uint64(wire.Uint16(groups))
	}
	sum = (sum*powersOfTen[lastDigits] + uint64(last)) * powersOfTen[shift]
	if precision < digits && sum >= powersOfTen[precision] {
		return decimal128.Num{}, errNumber
	}
	return decimal128.FromU64(sum), nil
}

// wide finishes [numeric.unscaled] in 128 bits.
func (n numeric) wide(precision, digits int, last decimal128.Num, lastDigits, shift int) (sum decimal128.Num, err error) {
	for limit := uint16(1000); limit > 1 && wire.Uint16(n.groups) < limit; limit /= 10 {
		digits-- // a leading zero
	}
	if digits > precision {
		return sum, errNumber
	}
	for groups := n.groups; len(groups) > 2; groups = groups[2:] {
		sum = sum.IncreaseScaleBy(4).Add(decimal128.FromU64(uint64(wire.Uint16(groups))))
	}
	return sum.IncreaseScaleBy(int32(lastDigits)).Add(last).IncreaseScaleBy(int32(shift)), nil
}
