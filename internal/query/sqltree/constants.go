package sqltree

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/internal/decimals"
	"flightgate/pushdown"
)

// Constant is a literal value.
type Constant struct {
	ExprBase
	Kind ConstantKind `key:"literal.kind"`
	Text string       `key:"literal.text"`
}

// ConstantKind says how a constant was written.
type ConstantKind string

// The kinds that the gateway tells apart.
const (
	Null    ConstantKind = "NULL_LITERAL"
	Boolean ConstantKind = "BOOLEAN"
	Integer ConstantKind = "INTEGER"
	Numeric ConstantKind = "NUMERIC"
	String  ConstantKind = "STRING"
	Hex     ConstantKind = "HEX"
)

// ConstantOf returns n if it is a constant or a negated number. For anything else
// the Kind is empty.
func ConstantOf(n Node) Constant {
	switch n := n.(type) {
	case *Constant:
		return *n
	case *Call:
		if n.Function == "-" && len(n.Arguments) == 1 {
			if number, ok := n.Arguments[0].Value.(*Constant); ok && number.IsNumber() {
				return Constant{Kind: number.Kind, Text: "-" + number.Text}
			}
		}
	}
	return Constant{}
}

// Uncast returns what a cast is applied to, and any other node itself.
func Uncast(n Node) Node {
	if cast, ok := n.(*Cast); ok {
		return cast.Value
	}
	return n
}

// IsNumber reports whether the constant is a number without quotes.
func (c Constant) IsNumber() bool { return c.Kind == Integer || c.Kind == Numeric }

// typeSpellings are the parser's names for types that pushdown names otherwise.
var typeSpellings = map[string]pushdown.Kind{
	"TIMESTAMP_US":             pushdown.Timestamp,
	"TIMESTAMP WITH TIME ZONE": pushdown.TimestampTZ,
}

// Scalar returns the type, if it is one that pushdown has.
func (t *Type) Scalar() (pushdown.Type, bool) {
	name := strings.ToUpper(t.Name)
	found := pushdown.Type{Kind: cmp.Or(typeSpellings[name], pushdown.Kind(name))}
	if found.Kind == pushdown.Enum {
		labels := make([]string, len(t.Modifiers))
		for i, label := range t.Modifiers {
			labels[i] = ConstantOf(label).Text
		}
		return pushdown.EnumOf(labels...), len(labels) > 0 && !slices.ContainsFunc(labels, func(label string) bool { return strings.ContainsRune(label, 0) })
	}
	if found.Kind != pushdown.Decimal {
		return found, len(t.Modifiers) == 0 && found.Field("").Type != nil
	}
	if len(t.Modifiers) != 2 {
		return found, false
	}
	precision, _ := strconv.Atoi(ConstantOf(t.Modifiers[0]).Text)
	scale, _ := strconv.Atoi(ConstantOf(t.Modifiers[1]).Text)
	found.Precision, found.Scale = int32(precision), int32(scale)
	return found, precision > 0
}

// As reads a constant as the binder prints one of type t. It reports false for any
// other spelling, and for a value that t cannot hold: the cast is then left for
// DuckDB to do, or to fail at.
func (c Constant) As(t pushdown.Type) (pushdown.Value, bool) {
	switch {
	case c.Kind == Null:
		return pushdown.NullValue(t), true
	case t.Kind == pushdown.Boolean:
		if c.Text == "true" {
			return pushdown.IntValue(t, 1), c.Kind == Boolean
		}
		return pushdown.IntValue(t, 0), c.Kind == Boolean
	case t.Kind.IsInteger() || t.Kind == pushdown.Decimal:
		// With an exponent DuckDB reads a DOUBLE, and rounds. More digits than t has may round too.
		_, fraction, _ := strings.Cut(c.Text, ".")
		unscaled, ok := decimals.Parse(c.Text, decimal128.MaxPrecision, t.Scale)
		return pushdown.WideValue(t, unscaled), ok && c.IsNumber() && t.Holds(unscaled) && len(fraction) <= int(t.Scale) && !strings.ContainsAny(c.Text, "eE")
	case t.Kind.IsFloat():
		bits := 64
		if t.Kind == pushdown.Float {
			bits = 32
		}
		number, err := strconv.ParseFloat(strings.Replace(c.Text, "-nan", "nan", 1), bits)
		return pushdown.FloatValue(t, number), err == nil
	case t.Kind == pushdown.Blob:
		data, err := hex.DecodeString(c.Text)
		return pushdown.BytesValue(t, data), err == nil && c.Kind == Hex
	case c.Kind != String:
		return pushdown.Value{}, false
	case t.Kind == pushdown.Varchar:
		return pushdown.TextValue(c.Text), true
	case t.Kind == pushdown.Enum:
		return pushdown.BytesValue(t, []byte(c.Text)), slices.Contains(t.Labels(), c.Text)
	case t.Kind == pushdown.UUID:
		const canonical = len("00000000-0000-0000-0000-000000000000")
		return pushdown.BytesValue(t, []byte(c.Text)), len(c.Text) == canonical && strings.Trim(c.Text, "0123456789abcdef-") == ""
	}
	return parseCalendar(t, c.Text)
}

// parseCalendar accepts only text that prints back the same.
func parseCalendar(t pushdown.Type, text string) (pushdown.Value, bool) {
	layout, count := time.DateTime, time.Time.UnixMicro
	infinity := int64(math.MaxInt64)
	sinceMidnight := func(at time.Time) time.Duration { return at.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)) }
	switch t.Kind {
	case pushdown.Date:
		layout, infinity = time.DateOnly, math.MaxInt32
		count = func(at time.Time) int64 { return at.Unix() / 86400 }
	case pushdown.Time:
		layout, count = time.TimeOnly, func(at time.Time) int64 { return sinceMidnight(at).Microseconds() }
	case pushdown.TimeNS:
		layout, count = time.TimeOnly, func(at time.Time) int64 { return sinceMidnight(at).Nanoseconds() }
	case pushdown.TimestampS:
		count = time.Time.Unix
	case pushdown.TimestampMS:
		count = time.Time.UnixMilli
	case pushdown.TimestampNS:
		count = time.Time.UnixNano
	case pushdown.TimestampTZ:
		layout += "-07"
	case pushdown.TimestampTZNS:
		layout, count = layout+"-07", time.Time.UnixNano
	case pushdown.Timestamp:
	default:
		return pushdown.Value{}, false
	}
	var value pushdown.Value
	switch at, _ := time.Parse(layout, text); text {
	case "infinity":
		value = pushdown.IntValue(t, infinity)
	case "-infinity":
		value = pushdown.IntValue(t, -infinity)
	default:
		value = pushdown.IntValue(t, count(at))
	}
	return value, value.Text() == text
}
