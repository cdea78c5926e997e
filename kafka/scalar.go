package kafka

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"flightgate/pushdown"
)

// A converter reports false for a value that its type cannot hold exactly.
type converter func(pushdown.Type, gjson.Result) (pushdown.Value, bool)

// converters has the scalar types that a schema may name.
var converters = map[pushdown.Kind]converter{
	pushdown.Boolean:     toBoolean,
	pushdown.TinyInt:     toInteger(math.MinInt8, math.MaxInt8),
	pushdown.SmallInt:    toInteger(math.MinInt16, math.MaxInt16),
	pushdown.Integer:     toInteger(math.MinInt32, math.MaxInt32),
	pushdown.BigInt:      toInteger(math.MinInt64, math.MaxInt64),
	pushdown.UTinyInt:    toInteger(0, math.MaxUint8),
	pushdown.USmallInt:   toInteger(0, math.MaxUint16),
	pushdown.UInteger:    toInteger(0, math.MaxUint32),
	pushdown.UBigInt:     toInteger(0, math.MaxUint64),
	pushdown.Float:       toFloat(32),
	pushdown.Double:      toFloat(64),
	pushdown.Decimal:     toDecimal,
	pushdown.Varchar:     toText,
	pushdown.JSON:        toText,
	pushdown.UUID:        toUUID,
	pushdown.Date:        toDate,
	pushdown.Timestamp:   toTimestamp,
	pushdown.TimestampNS: toTimestamp,
	pushdown.TimestampTZ: toTimestamp,
}

var (
	// Its bounds keep the arithmetic cheap.
	numberPattern    = regexp.MustCompile(`^-?\d{1,400}(\.\d{1,400})?([eE][+-]?\d{1,3})?$`)
	timestampLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", time.DateOnly}
)

func scalarAppender(of pushdown.Type, to array.Builder) appender {
	convert := converters[of.Kind]
	return func(value gjson.Result) error {
		converted, fits := convert(of, value)
		if !fits {
			return misfit(value, of.String())
		}
		converted.AppendTo(to)
		return nil
	}
}

// textOf is a string's content, or any other value as it is written.
func textOf(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

func toBoolean(of pushdown.Type, value gjson.Result) (pushdown.Value, bool) {
	return pushdown.IntValue(of, value.Int()), value.IsBool()
}

// scaled returns a number times ten to the scale, if that is whole.
func scaled(text string, scale int32) (*big.Int, bool) {
	if !numberPattern.MatchString(text) {
		return nil, false
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, false
	}
	exact.Mul(exact, new(big.Rat).SetInt(decimal128.GetScaleMultiplier(int(scale)).BigInt()))
	return exact.Num(), exact.IsInt()
}

func toInteger(least int64, most uint64) converter {
	return func(of pushdown.Type, value gjson.Result) (pushdown.Value, bool) {
		n, err := strconv.ParseInt(textOf(value), 10, 64)
		if err != nil {
			wide, isWhole := scaled(textOf(value), 0)
			switch {
			case isWhole && wide.IsUint64():
				return pushdown.WideValue(of, decimal128.FromU64(wide.Uint64())), wide.Uint64() <= most
			case !isWhole || !wide.IsInt64():
				return pushdown.Value{}, false
			}
			n = wide.Int64()
		}
		return pushdown.IntValue(of, n), n >= least && (n < 0 || uint64(n) <= most)
	}
}

// toFloat gives a fraction its nearest float, but refuses to change an integer.
func toFloat(bits int) converter {
	const alwaysExactDigits = 7
	return func(of pushdown.Type, value gjson.Result) (pushdown.Value, bool) {
		text := textOf(value)
		f, err := strconv.ParseFloat(text, bits)
		isInteger := len(text) > alwaysExactDigits && strings.Trim(text, "-0123456789") == ""
		// Some writers print a large float as its shortest digits and then zeros.
		changed := isInteger && strconv.FormatFloat(f, 'f', 0, bits) != text && strconv.FormatFloat(f, 'f', -1, bits) != text
		return pushdown.FloatValue(of, f), err == nil && !changed
	}
}

func toDecimal(of pushdown.Type, value gjson.Result) (pushdown.Value, bool) {
	unscaled, isWhole := scaled(textOf(value), of.Scale)
	if !isWhole || unscaled.BitLen() > 127 {
		return pushdown.Value{}, false
	}
	n := decimal128.FromBigInt(unscaled)
	return pushdown.WideValue(of, n), n.FitsInPrecision(of.Precision)
}

func toText(of pushdown.Type, value gjson.Result) (pushdown.Value, bool) {
	text := value.Raw
	if of.Kind == pushdown.Varchar {
		text = textOf(value)
	}
	return pushdown.BytesValue(of, unsafe.Slice(unsafe.StringData(text), len(text))), true
}

func toUUID(of pushdown.Type, value gjson.Result) (pushdown.Value, bool) {
	id, err := uuid.Parse(value.Str)
	return pushdown.BytesValue(of, []byte(id.String())), err == nil
}

func toDate(of pushdown.Type, value gjson.Result) (pushdown.Value, bool) {
	day, err := time.Parse(time.DateOnly, value.Str)
	return pushdown.IntValue(of, day.Unix()/(24*60*60)), err == nil
}

// toTimestamp reads ISO 8601, as UTC if it names no offset.
func toTimestamp(of pushdown.Type, value gjson.Result) (pushdown.Value, bool) {
	text := strings.Replace(value.Str, " ", "T", 1)
	for _, layout := range timestampLayouts {
		switch at, err := time.Parse(layout, text); {
		case err != nil:
		case of.Kind == pushdown.TimestampNS:
			return pushdown.IntValue(of, at.UnixNano()), time.Unix(0, at.UnixNano()).Equal(at)
		default:
			return pushdown.IntValue(of, at.UnixMicro()), at.Nanosecond()%1000 == 0
		}
	}
	return pushdown.Value{}, false
}
