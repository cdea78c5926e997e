package decode

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

// The values of a numeric's sign.
const (
	negative         = 0x4000
	notANumber       = 0xC000
	positiveInfinity = 0xD000
	negativeInfinity = 0xF000
)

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

// appendDecimal reads NaN, which a DECIMAL cannot hold, as NULL.
func (c *column) appendDecimal(value []byte) error {
	n, ok := parseNumeric(value)
	switch {
	case !ok:
		return errMalformed
	case n.sign == notANumber:
		c.appendNull()
		return nil
	case n.sign > negative:
		return errOverflow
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

// unscaled returns the magnitude times ten to the power scale. It never rounds:
// digits beyond the scale mean that the column is no longer what it was.
func (n numeric) unscaled(precision, scale int) (decimal128.Num, error) {
	groups, shift := n.groups, n.exponent+scale
	if len(groups) == 0 {
		return decimal128.Num{}, nil
	}
	last, lastDigits := uint32(wire.Uint16(groups[len(groups)-2:])), 4
	groups = groups[:len(groups)-2]
	if shift < 0 {
		if shift < -3 {
			return decimal128.Num{}, ErrChanged
		}
		divisor := uint32(powersOfTen[-shift])
		kept := last / divisor
		if kept*divisor != last {
			return decimal128.Num{}, ErrChanged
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
		return decimal128.Num{}, errOverflow
	}
	return decimal128.FromU64(sum), nil
}

// wide finishes [numeric.unscaled] in 128 bits.
func (n numeric) wide(precision, digits int, last decimal128.Num, lastDigits, shift int) (sum decimal128.Num, err error) {
	for limit := uint16(1000); limit > 1 && wire.Uint16(n.groups) < limit; limit /= 10 {
		digits-- // a leading zero
	}
	if digits > precision {
		return sum, errOverflow
	}
	for groups := n.groups; len(groups) > 2; groups = groups[2:] {
		sum = sum.IncreaseScaleBy(4).Add(decimal128.FromU64(uint64(wire.Uint16(groups))))
	}
	return sum.IncreaseScaleBy(int32(lastDigits)).Add(last).IncreaseScaleBy(int32(shift)), nil
}

func putDouble(out, value []byte) error {
	n, ok := parseNumeric(value)
	if !ok {
		return errMalformed
	}
	native.PutUint64(out, math.Float64bits(n.double()))
	return nil
}

// double returns the nearest float, which is infinite for a huge number.
func (n numeric) double() float64 {
	switch n.sign {
	case notANumber:
		return math.NaN()
	case positiveInfinity:
		return math.Inf(1)
	case negativeInfinity:
		return math.Inf(-1)
	}
	text := append(make([]byte, 0, 64), '+', '0')
	if n.sign == negative {
		text[0] = '-'
	}
	for groups := n.groups; len(groups) >= 2; groups = groups[2:] {
		g := wire.Uint16(groups)
		text = append(text, '0'+byte(g/1000%10), '0'+byte(g/100%10), '0'+byte(g/10%10), '0'+byte(g%10))
	}
	text = strconv.AppendInt(append(text, 'e'), int64(n.exponent), 10)
	f, _ := strconv.ParseFloat(string(text), 64) // only the range can be at fault
	return f
}
