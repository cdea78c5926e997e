package meta

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/decimals"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// throughText completes a conversion that the option types asks for, by printing each
// value exactly and parsing it as the table's type. It returns nil for any other.
func (f *Footer) throughText(c *Conversion) *Conversion {
	// A schema that is declared, or in a log, may take a duration for the count that stores it.
	isCount := c.From.Natural.Kind == pushdown.Interval && c.From.IsInteger() && c.To.Kind.IsInteger()
	if !isCount && (!c.rounds || !c.To.Kind.IsBytes() && !c.To.Kind.IsInteger() && !partitioning.Parses(c.To)) {
		return nil
	}
	own := f.With(Reading{Calendar: f.reading.Calendar}).Convert(c.From, c.From.Natural)
	c.viaText, c.Apply = true, func(c *Conversion, dst, src *vector.Vector) {
		for _, text := range own.texts(src, c.To.Kind.IsBytes()) {
			value, ok := parseCast(text, c.To)
			if !ok {
				c.misfit(text)
			}
			vector.AppendValue(dst, value)
		}
	}
	return c
}

func parseCast(text string, to pushdown.Type) (pushdown.Value, bool) {
	switch kind := to.Kind; {
	case kind == pushdown.UUID:
		id, err := uuid.Parse(text)
		return pushdown.BytesValue(to, []byte(id.String())), err == nil
	case kind.IsBytes():
		return pushdown.BytesValue(to, []byte(text)), kind != pushdown.JSON || json.Valid([]byte(text))
	case kind.IsInteger(): // which may be spelt 1.00 or 1e+06
		n, ok := decimals.Parse(text, decimals.MaxPrecision, 0)
		return pushdown.WideValue(to, n), ok && (kind == pushdown.HugeInt || to.Holds(n))
	case kind == pushdown.Date:
		text = strings.TrimSuffix(text, " 00:00:00")
	}
	value, ok := partitioning.Parse(text, to)
	return value, ok && !value.Null
}

// texts prints stored values with every digit. A duration is a bare count unless withUnit is set.
func (c *Conversion) texts(stored *vector.Vector, withUnit bool) []string {
	texts, from := make([]string, stored.N), c.From
	switch kind := from.Natural.Kind; {
	case from.wide:
		for i := range texts {
			texts[i] = decimalText(unscaled(stored.At(i)), from.scale)
		}
	case kind == pushdown.Interval && from.IsBytes():
		for i := range texts {
			parts := vector.View[uint32](stored.At(i))
			texts[i] = fmt.Sprintf("%d months %d days %d milliseconds", parts[0], parts[1], parts[2])
		}
	case kind == pushdown.Interval:
		for i, count := range c.loadIntegers(make([]int64, stored.N), stored) {
			if texts[i] = strconv.FormatInt(count, 10); withUnit {
				texts[i] = c.durationText(count)
			}
		}
	case from.instant:
		loaded := c.correctTimes(make([]int64, stored.N), c.loadIntegers(make([]int64, stored.N), stored))
		for i, value := range loaded {
			var finer int64
			if from.Physical == pq.Int96 {
				finer = finerPart(stored.At(i))
			}
			texts[i] = c.timeText(value, finer)
		}
	default:
		values := vector.Vector{Width: c.Width}
		defer values.Reset()
		c.Append(&values, stored)
		for i := range texts {
			texts[i] = valueText(vector.ValueOf(c.To, values.At(i)))
		}
	}
	return texts
}

// valueText prints a float as DuckDB does.
func valueText(value pushdown.Value) string {
	switch kind := value.Type.Kind; {
	case kind.IsBytes():
		return string(value.Data)
	case !kind.IsFloat():
		return value.Text()
	}
	if size := math.Abs(value.Float()); size != 0 && !(size >= 1e-4 && size < 1e16) {
		return strings.TrimPrefix(strings.ToLower(value.Text()), "+")
	}
	text := strconv.FormatFloat(value.Float(), 'f', -1, 8*vector.WidthOf(value.Type))
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func decimalText(unscaled *big.Int, scale int32) string {
	return new(big.Rat).SetFrac(unscaled, powerOfTen(scale)).FloatString(int(scale))
}

// timeText prints a time in its stored unit, plus some nanoseconds.
func (c *Conversion) timeText(stored, finer int64) string {
	if value := pushdown.IntValue(pushdown.Type{Kind: pushdown.Timestamp}, stored); value.Infinite() != 0 {
		return value.Text()
	}
	moment := time.Unix(stored/c.perSecond(), stored%c.perSecond()*int64(c.From.unit)+finer).UTC()
	if c.From.Natural.Kind.IsZoned() {
		return moment.Format("2006-01-02 15:04:05.999999999-07")
	}
	return moment.Format("2006-01-02 15:04:05.999999999")
}

var unitNames = map[time.Duration]string{
	0: "months", time.Second: "seconds", time.Millisecond: "milliseconds", time.Microsecond: "microseconds", time.Nanosecond: "nanoseconds",
}

func (c *Conversion) durationText(count int64) string {
	return fmt.Sprint(count, " ", unitNames[c.From.unit])
}
