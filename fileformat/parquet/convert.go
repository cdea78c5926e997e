package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// conversion turns a leaf's stored values into the table's type. Data,
// dictionaries and statistics all pass through it, so they cannot disagree.
type conversion struct {
	from  *leaf
	to    pushdown.Type
	width int
	// multiply and divide change the unit of a time.
	multiply, divide int64
	// rebase and wallZone correct dates and timestamps, where the calendar says so.
	rebase   rebase
	wallZone string
	// apply appends src to dst. It is nil when the bytes are already right.
	apply func(c *conversion, dst, src *vector)
}

// convert returns nil if the leaf cannot be read as type to.
func (f *Footer) convert(from *leaf, to pushdown.Type) *conversion {
	if !from.readsAs(to) {
		return nil
	}
	c := &conversion{from: from, to: to, width: widthOf(to), multiply: 1, divide: 1}
	if from.unit != 0 {
		unit := time.Microsecond
		if to.Kind == pushdown.TimeNS || to.Kind == pushdown.TimestampNS {
			unit = time.Nanosecond
		}
		c.multiply, c.divide = max(int64(from.unit/unit), 1), max(int64(unit/from.unit), 1)
	}
	f.applyCalendar(c)
	switch kind := from.natural.Kind; {
	case kind == pushdown.UUID && from.width > 0:
		c.apply = (*conversion).uuids
	case kind == pushdown.Interval:
		c.apply = (*conversion).intervals
	case from.decimal && from.isBytes():
		c.apply = (*conversion).binaryDecimals
	case kind.IsBytes() && from.width > 0:
		c.apply = (*conversion).fixedBytes
	case kind.IsFloat() && from.width != c.width:
		c.apply = (*conversion).floats
	case c.rebase.mode != corrected || from.width != c.width || c.multiply != c.divide || kind.IsInteger() && to.Kind.IsFloat():
		c.apply = (*conversion).integers
	}
	return c
}

func (c *conversion) isText() bool {
	return c.to.Kind == pushdown.Varchar || c.to.Kind == pushdown.JSON
}

// append adds stored values to dst.
func (c *conversion) append(dst, stored *vector) {
	if c.apply == nil {
		dst.appendRange(stored, 0, stored.n)
		return
	}
	dst.flatten()
	c.apply(c, dst, stored)
}

func (c *conversion) outOfRange() {
	fail(pushdown.OutOfRange, "a stored value does not fit the type %s", c.to)
}

func (c *conversion) integers(dst, src *vector) {
	scratch := borrow(8 * src.n)
	defer giveBack(scratch)
	values := c.loadIntegers(view[int64](scratch), src)
	if c.rebase.mode != corrected || c.wallZone != "" {
		values = c.correctTimes(view[int64](scratch), values)
	}
	if c.multiply != c.divide {
		values = c.changeUnit(view[int64](scratch), values)
	}
	switch out := dst.extend(src.n); {
	case c.to.Kind == pushdown.Double:
		cast(view[float64](out), values)
	case c.to.Kind == pushdown.Float:
		cast(view[float32](out), values)
	case c.width == 16:
		c.widenIntegers(view[decimal128.Num](out), values)
	case c.width == 8:
		copy(view[int64](out), values)
	default:
		c.narrowIntegers(out, values)
	}
}

func (c *conversion) loadIntegers(scratch []int64, src *vector) []int64 {
	switch {
	case c.from.physical == format.Int64:
		return view[int64](src.data)
	case c.from.physical == format.Int96:
		const unixEpochDay, microsPerDay = 2440588, 86400_000_000
		for i := range scratch {
			stored := src.at(i)
			nanos, day := int64(binary.LittleEndian.Uint64(stored)), int32(binary.LittleEndian.Uint32(stored[8:]))
			scratch[i] = (int64(day)-unixEpochDay)*microsPerDay + nanos/1000
		}
	case c.from.unsigned:
		cast(scratch, view[uint32](src.data))
	default:
		cast(scratch, view[int32](src.data))
	}
	return scratch
}

func (c *conversion) changeUnit(dst, src []int64) []int64 {
	largest := math.MaxInt64 / c.multiply
	for i, value := range src {
		switch {
		case value == math.MaxInt64 || value == -math.MaxInt64: // infinite in any unit
		case c.divide > 1:
			value /= c.divide
		case value > largest || value < -largest:
			c.outOfRange()
		default:
			value *= c.multiply
		}
		dst[i] = value
	}
	return dst
}

func (c *conversion) widenIntegers(dst []decimal128.Num, src []int64) {
	signMask := int64(-1)
	if c.from.unsigned {
		signMask = 0
	}
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = decimal128.New(value>>63&signMask, uint64(value))
	}
	c.rescale(dst)
}

func (c *conversion) rescale(values []decimal128.Num) {
	if by := c.to.Scale - c.from.scale; by > 0 {
		for i, value := range values {
			values[i] = value.IncreaseScaleBy(by)
		}
	}
}

func (c *conversion) narrowIntegers(dst []byte, src []int64) {
	lowest := int64(0)
	if !isUnsigned(c.to.Kind) {
		lowest = -1 << (8*c.width - 1)
	}
	for _, value := range src {
		if uint64(value-lowest)>>(8*c.width) != 0 {
			c.outOfRange()
		}
	}
	switch c.width {
	case 1:
		cast(dst, src)
	case 2:
		cast(view[int16](dst), src)
	default:
		cast(view[int32](dst), src)
	}
}

func (c *conversion) floats(dst, src *vector) {
	out := dst.extend(src.n)
	if src.width == 4 {
		cast(view[float64](out), view[float32](src.data))
		return
	}
	for i, bits := range view[uint16](src.data) {
		if value := halfToFloat(bits); c.width == 4 {
			view[float32](out)[i] = value
		} else {
			view[float64](out)[i] = float64(value)
		}
	}
}

func halfToFloat(bits uint16) float32 {
	const exponent, fraction, sign = 0x7c00, 0x03ff, 0x8000
	if bits&exponent != 0 {
		return float16.FromBits(bits).Float32()
	}
	subnormal := float32(bits&fraction) / (1 << 24)
	return math.Float32frombits(math.Float32bits(subnormal) | uint32(bits&sign)<<16)
}

func (c *conversion) binaryDecimals(dst, src *vector) {
	if c.to.Kind == pushdown.Double {
		out := view[float64](dst.extend(src.n))
		for i := range out {
			out[i] = hugeDecimal(src.at(i), c.from.scale)
		}
		return
	}
	out := view[decimal128.Num](dst.extend(src.n))
	for i := range out {
		out[i] = c.bigEndian(src.at(i))
	}
	c.rescale(out)
}

func (c *conversion) bigEndian(stored []byte) decimal128.Num {
	var high int64
	if len(stored) > 0 {
		high = int64(int8(stored[0])) >> 7
	}
	low := uint64(high)
	for _, b := range stored {
		if high>>55 != high>>63 {
			c.outOfRange()
		}
		high, low = high<<8|int64(low>>56), low<<8|uint64(b)
	}
	return decimal128.New(high, low)
}

func hugeDecimal(stored []byte, scale int32) float64 {
	unscaled := new(big.Int).SetBytes(stored)
	if len(stored) > 0 && stored[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	value, _ := unscaled.Float64()
	return value / math.Pow10(int(scale))
}

func (c *conversion) uuids(dst, src *vector) {
	for i := range src.n {
		dst.appendBytes([]byte(uuid.UUID(src.at(i)).String()))
	}
}

func (c *conversion) fixedBytes(dst, src *vector) {
	end := len(dst.data)
	copy(dst.grow(len(src.data)), src.data)
	ends := dst.extendOffsets(src.n)
	for i := range ends {
		ends[i] = int32(end + (i+1)*src.width)
	}
}

func (c *conversion) intervals(dst, src *vector) {
	out, stored := view[arrow.MonthDayNanoInterval](dst.extend(src.n)), view[uint32](src.data)
	for i := range out {
		out[i] = arrow.MonthDayNanoInterval{
			Months: int32(stored[3*i]), Days: int32(stored[3*i+1]),
			Nanoseconds: int64(stored[3*i+2]) * int64(time.Millisecond),
		}
	}
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func cast[To, From number](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = To(value)
	}
}
