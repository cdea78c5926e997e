package meta

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/google/uuid"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// Conversion turns a leaf's stored values into the table's type. Data,
// dictionaries and statistics all pass through it, so they cannot disagree.
type Conversion struct {
	From  *Leaf
	To    pushdown.Type
	Width int
	// multiply and divide change the unit of a time.
	multiply, divide int64
	// rounds lets an integer become the nearest float, and viaText says that values are
	// printed and parsed, which keeps nothing of their order.
	rounds, viaText bool
	// rebase and wallZone correct dates and timestamps, where the calendar says so.
	rebase   rebase
	wallZone string
	// Apply appends src to dst. It is nil when the bytes are already right.
	Apply func(c *Conversion, dst, src *vector.Vector)
}

// Convert returns nil if the leaf cannot be read as type to.
func (f *Footer) Convert(from *Leaf, to pushdown.Type) *Conversion {
	if to == inference.OrderedCategory {
		to = pushdown.Type{Kind: pushdown.Varchar}
	}
	c := &Conversion{From: from, To: to, Width: vector.WidthOf(to), multiply: 1, divide: 1}
	c.rounds = f.reading.Cast != nil && pushdown.FindColumn(f.reading.Cast, from.Column) >= 0
	if !from.readsAs(to) || from.decimal && to.Kind.IsFloat() {
		return f.throughText(c)
	}
	if from.unit != 0 {
		unit := time.Microsecond
		if to.Kind == pushdown.TimeNS || to.Kind == pushdown.TimestampNS || to.Kind == pushdown.TimestampTZNS {
			unit = time.Nanosecond
		}
		c.multiply, c.divide = max(int64(from.unit/unit), 1), max(int64(unit/from.unit), 1)
	}
	f.applyCalendar(c)
	switch kind := from.Natural.Kind; {
	case kind == pushdown.UUID && from.Width > 0:
		c.Apply = (*Conversion).uuids
	case kind == pushdown.Interval && from.IsInteger():
		c.Apply = (*Conversion).durations
	case kind == pushdown.Interval:
		c.Apply = (*Conversion).intervals
	case from.wide:
		c.Apply = (*Conversion).wideDecimals
	case from.decimal && from.IsBytes():
		c.Apply = (*Conversion).binaryDecimals
	case kind.IsBytes() && from.Width > 0:
		c.Apply = (*Conversion).fixedBytes
	case kind.IsFloat() && from.Width != c.Width:
		c.Apply = (*Conversion).floats
	case c.rebase.mode != corrected || from.Width != c.Width || c.multiply != c.divide || kind.IsInteger() && to.Kind.IsFloat():
		c.Apply = (*Conversion).integers
	}
	return c
}

func (c *Conversion) IsText() bool {
	return c.To.Kind == pushdown.Varchar || c.To.Kind == pushdown.JSON
}

// Append adds stored values to dst.
func (c *Conversion) Append(dst, stored *vector.Vector) {
	if c.Apply == nil {
		dst.AppendRange(stored, 0, stored.N)
		return
	}
	dst.Flatten()
	c.Apply(c, dst, stored)
}

// misfit refuses a value that the table's type would change.
func (c *Conversion) misfit(value string) {
	fault.Raise(format.Misfit{Cause: pushdown.Errorf(pushdown.OutOfRange,
		"the value %.100q does not fit %s exactly; give the column another type with the option types, such as VARCHAR", value, c.To)})
}

func (c *Conversion) integers(dst, src *vector.Vector) {
	scratch := vector.Borrow(8 * src.N)
	defer vector.GiveBack(scratch)
	values := c.loadIntegers(vector.View[int64](scratch), src)
	if c.rebase.mode != corrected || c.wallZone != "" {
		values = c.correctTimes(vector.View[int64](scratch), values)
	}
	if c.From.Physical == pq.Int96 {
		c.addNanoseconds(values, src)
	} else if c.multiply != c.divide {
		values = c.changeUnit(vector.View[int64](scratch), values)
	}
	switch out := dst.Extend(src.N); {
	case c.To.Kind == pushdown.Double:
		c.integersToDoubles(vector.View[float64](out), values)
	case c.To.Kind == pushdown.Float:
		vector.Cast(vector.View[float32](out), values)
	case c.Width == 16:
		c.widenIntegers(vector.View[decimal128.Num](out), values)
	case c.Width == 8:
		copy(vector.View[int64](out), values)
	default:
		c.narrowIntegers(out, values)
	}
}

func (c *Conversion) loadIntegers(scratch []int64, src *vector.Vector) []int64 {
	switch {
	case c.From.Physical == pq.Int64:
		return vector.View[int64](src.Data)
	case c.From.Physical == pq.Int96:
		const unixEpochDay, microsPerDay = 2440588, 86400_000_000
		for i := range scratch {
			stored := src.At(i)
			nanos, day := int64(binary.LittleEndian.Uint64(stored)), int32(binary.LittleEndian.Uint32(stored[8:]))
			scratch[i] = (int64(day)-unixEpochDay)*microsPerDay + nanos/1000
		}
	case c.From.unsigned:
		vector.Cast(scratch, vector.View[uint32](src.Data))
	default:
		vector.Cast(scratch, vector.View[int32](src.Data))
	}
	return scratch
}

func (c *Conversion) changeUnit(dst, src []int64) []int64 {
	largest := math.MaxInt64 / c.multiply
	for i, value := range src {
		switch {
		case value == math.MaxInt64 || value == -math.MaxInt64: // infinite in any unit
		case value > largest || value < -largest, c.divide > 1 && value%c.divide != 0:
			c.misfit(c.timeText(value, 0))
		case c.divide > 1:
			value /= c.divide
		default:
			value *= c.multiply
		}
		dst[i] = value
	}
	return dst
}

// finerPart is the nanoseconds of an INT96 value beyond its last whole microsecond.
func finerPart(stored []byte) int64 { return int64(binary.LittleEndian.Uint64(stored)) % 1000 }

// addNanoseconds completes INT96 values, which are loaded as microseconds since those
// reach further.
func (c *Conversion) addNanoseconds(micros []int64, src *vector.Vector) {
	largest := math.MaxInt64 / c.multiply
	for i, value := range micros {
		finer := finerPart(src.At(i))
		switch nanos := value*1000 + finer; {
		case c.multiply == 1 && finer == 0:
		case c.multiply == 1, value > largest, value < -largest, value != 0 && nanos^value < 0:
			c.misfit(c.timeText(value, finer))
		default:
			micros[i] = nanos
		}
	}
}

func (c *Conversion) integersToDoubles(dst []float64, src []int64) {
	const exactBits = 53
	for i, value := range src {
		size := uint64(value)
		if value < 0 && !c.From.unsigned {
			size = -size
		}
		if dst[i] = float64(size); value < 0 && !c.From.unsigned {
			dst[i] = -dst[i]
		}
		if bits.Len64(size)-bits.TrailingZeros64(size) > exactBits && !c.rounds {
			c.misfit(strings.Repeat("-", int(vector.Bit(dst[i] < 0))) + strconv.FormatUint(size, 10))
		}
	}
}

func (c *Conversion) widenIntegers(dst []decimal128.Num, src []int64) {
	signMask := int64(-1)
	if c.From.unsigned {
		signMask = 0
	}
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = decimal128.New(value>>63&signMask, uint64(value))
	}
	c.rescale(dst)
}

func (c *Conversion) rescale(values []decimal128.Num) {
	if by := c.To.Scale - c.From.scale; by > 0 {
		limit := decimal128.GetScaleMultiplier(int(c.To.Precision - by))
		for i, value := range values {
			if !value.Abs().Less(limit) {
				c.misfit(decimalText(value.BigInt(), c.From.scale))
			}
			values[i] = value.IncreaseScaleBy(by)
		}
	}
}

func (c *Conversion) narrowIntegers(dst []byte, src []int64) {
	lowest := int64(0)
	if !vector.IsUnsigned(c.To.Kind) {
		lowest = -1 << (8*c.Width - 1)
	}
	for _, value := range src {
		if uint64(value-lowest)>>(8*c.Width) != 0 {
			c.misfit(strconv.FormatInt(value, 10))
		}
	}
	switch c.Width {
	case 1:
		vector.Cast(dst, src)
	case 2:
		vector.Cast(vector.View[int16](dst), src)
	default:
		vector.Cast(vector.View[int32](dst), src)
	}
}

func (c *Conversion) floats(dst, src *vector.Vector) {
	out := dst.Extend(src.N)
	if src.Width == 4 {
		vector.Cast(vector.View[float64](out), vector.View[float32](src.Data))
		return
	}
	for i, bits := range vector.View[uint16](src.Data) {
		if value := halfToFloat(bits); c.Width == 4 {
			vector.View[float32](out)[i] = value
		} else {
			vector.View[float64](out)[i] = float64(value)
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

func (c *Conversion) binaryDecimals(dst, src *vector.Vector) {
	out := vector.View[decimal128.Num](dst.Extend(src.N))
	for i := range out {
		out[i] = c.bigEndian(src.At(i))
	}
	c.rescale(out)
}

func (c *Conversion) bigEndian(stored []byte) decimal128.Num {
	var high int64
	if len(stored) > 0 {
		high = int64(int8(stored[0])) >> 7
	}
	low := uint64(high)
	for _, b := range stored {
		if high>>55 != high>>63 {
			c.misfit(decimalText(unscaled(stored), c.From.scale))
		}
		high, low = high<<8|int64(low>>56), low<<8|uint64(b)
	}
	return decimal128.New(high, low)
}

func unscaled(stored []byte) *big.Int {
	n := new(big.Int).SetBytes(stored)
	if len(stored) > 0 && stored[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	return n
}

func powerOfTen(exponent int32) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exponent, 0))), nil)
}

func (c *Conversion) wideDecimals(dst, src *vector.Vector) {
	up, down, limit := powerOfTen(c.To.Scale-c.From.scale), powerOfTen(c.From.scale-c.To.Scale), powerOfTen(c.To.Precision)
	var rest big.Int
	for i, out := 0, vector.View[decimal128.Num](dst.Extend(src.N)); i < len(out); i++ {
		n := unscaled(src.At(i))
		if n.QuoRem(n.Mul(n, up), down, &rest); rest.Sign() != 0 || n.CmpAbs(limit) >= 0 {
			c.misfit(decimalText(unscaled(src.At(i)), c.From.scale))
		}
		out[i] = decimal128.FromBigInt(n)
	}
}

// durations refuses nanoseconds, as an INTERVAL is of whole microseconds.
func (c *Conversion) durations(dst, src *vector.Vector) {
	out, unit := vector.View[arrow.MonthDayNanoInterval](dst.Extend(src.N)), int64(c.From.unit)
	for i, count := range c.loadIntegers(make([]int64, src.N), src) {
		switch nanos := count * unit; {
		case unit == 0:
			out[i] = arrow.MonthDayNanoInterval{Months: int32(count)}
		case nanos/unit != count || nanos%1000 != 0:
			c.misfit(c.durationText(count))
		default:
			out[i] = arrow.MonthDayNanoInterval{Nanoseconds: nanos}
		}
	}
}

func (c *Conversion) uuids(dst, src *vector.Vector) {
	for i := range src.N {
		dst.AppendBytes([]byte(uuid.UUID(src.At(i)).String()))
	}
}

func (c *Conversion) fixedBytes(dst, src *vector.Vector) {
	end := len(dst.Data)
	copy(dst.Grow(len(src.Data)), src.Data)
	ends := dst.ExtendOffsets(src.N)
	for i := range ends {
		ends[i] = int32(end + (i+1)*src.Width)
	}
}

func (c *Conversion) intervals(dst, src *vector.Vector) {
	out, stored := vector.View[arrow.MonthDayNanoInterval](dst.Extend(src.N)), vector.View[uint32](src.Data)
	for i := range out {
		out[i] = arrow.MonthDayNanoInterval{
			Months: int32(stored[3*i]), Days: int32(stored[3*i+1]),
			Nanoseconds: int64(stored[3*i+2]) * int64(time.Millisecond),
		}
	}
}
