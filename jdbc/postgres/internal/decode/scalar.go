package decode

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

var (
	wire   = binary.BigEndian
	native = binary.LittleEndian
)

// PostgreSQL counts time from 2000, and Arrow from 1970.
const (
	epochDays   = 10957
	epochMicros = epochDays * 86400 * 1_000_000
)

// unfit describes a value that its column's type cannot hold.
type unfit string

func (u unfit) Error() string { return string(u) }

// UnfitNumber describes the numerics that a decimal cannot hold.
const UnfitNumber = "NaN, an infinity or a number of too many digits"

const (
	errNumber        = unfit(UnfitNumber)
	errLateTimestamp = unfit("a timestamp beyond the year 294247")
	errLongInterval  = unfit("an interval that is infinite or has over 292 years of hours")
	errDepth         = unfit("an array of another depth")
	errBounds        = unfit("an array that does not start at 1")
)

// append adds one value, for which there is room.
func (c *column) append(value []byte) (err error) {
	if value == nil {
		c.appendNull()
		return nil
	}
	if c.wireSize != 0 && c.wireSize != len(value) {
		return errMalformed
	}
	out, row := c.values.bytes, c.rows
	switch c.format {
	case asBool:
		bitutil.SetBitTo(out, row, value[0] != 0)
	case asWord16:
		native.PutUint16(out[2*row:], wire.Uint16(value))
	case asWord32:
		native.PutUint32(out[4*row:], wire.Uint32(value))
	case asWord64:
		native.PutUint64(out[8*row:], wire.Uint64(value))
	case asDecimal:
		return c.appendDecimal(value)
	case asDate:
		native.PutUint32(out[4*row:], uint32(date(int32(wire.Uint32(value)))))
	case asTimestamp:
		err = putTimestamp(out[8*row:], int64(wire.Uint64(value)))
	case asInterval:
		err = putInterval(out[16*row:], value)
	case asPadded:
		value = bytes.TrimRight(value, " ")
		fallthrough
	case asBytes:
		copy(c.extend(len(value)), value)
	case asJSONB:
		if len(value) == 0 || value[0] != 1 {
			return errMalformed
		}
		copy(c.extend(len(value)-1), value[1:])
	case asUUID:
		putUUID(c.extend(36), value)
	case asList:
		return c.appendArray(value)
	case asStruct:
		err = c.appendMembers(value)
	}
	c.rows++
	return err
}

func date(days int32) int32 {
	switch days {
	case math.MaxInt32:
		return math.MaxInt32
	case math.MinInt32:
		return -math.MaxInt32
	}
	return days + epochDays
}

func putTimestamp(out []byte, micros int64) error {
	switch {
	case micros == math.MaxInt64:
	case micros == math.MinInt64:
		micros = -math.MaxInt64
	case micros >= math.MaxInt64-epochMicros:
		return errLateTimestamp
	default:
		micros += epochMicros
	}
	native.PutUint64(out, uint64(micros))
	return nil
}

func putInterval(out, value []byte) error {
	micros := int64(wire.Uint64(value))
	if micros > math.MaxInt64/1000 || micros < math.MinInt64/1000 {
		return errLongInterval
	}
	native.PutUint32(out, wire.Uint32(value[12:]))
	native.PutUint32(out[4:], wire.Uint32(value[8:]))
	native.PutUint64(out[8:], uint64(micros*1000))
	return nil
}

func putUUID(out, value []byte) {
	hex.Encode(out, value[:4])
	hex.Encode(out[9:], value[4:6])
	hex.Encode(out[14:], value[6:8])
	hex.Encode(out[19:], value[8:10])
	hex.Encode(out[24:], value[10:])
	out[8], out[13], out[18], out[23] = '-', '-', '-', '-'
}
