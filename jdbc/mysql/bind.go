package mysql

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

var storedTypes = map[pushdown.Kind]string{
	pushdown.Boolean: "TINYINT(1)", pushdown.TinyInt: "TINYINT", pushdown.SmallInt: "SMALLINT", pushdown.Integer: "INT",
	pushdown.BigInt: "BIGINT", pushdown.UTinyInt: "TINYINT UNSIGNED", pushdown.USmallInt: "SMALLINT UNSIGNED",
	pushdown.UInteger: "INT UNSIGNED", pushdown.UBigInt: "BIGINT UNSIGNED", pushdown.HugeInt: "DECIMAL(38,0)",
	pushdown.Float: "FLOAT", pushdown.Double: "DOUBLE", pushdown.Varchar: "LONGTEXT", pushdown.Blob: "LONGBLOB",
	pushdown.UUID: "CHAR(36)", pushdown.JSON: "JSON", pushdown.Date: "DATE", pushdown.TimestampTZ: "TIMESTAMP(6)",
	pushdown.Timestamp: "DATETIME(6)", pushdown.TimestampS: "DATETIME(6)", pushdown.TimestampMS: "DATETIME(6)",
	pushdown.TimestampTZNS: "TIMESTAMP(6)", pushdown.TimestampNS: "DATETIME(6)", pushdown.Time: "TIME(6)", pushdown.TimeNS: "TIME(6)", pushdown.Interval: "TIME(6)",
}

func (*server) ColumnType(field arrow.Field) string {
	t := pushdown.TypeOf(field)
	if t.Kind == pushdown.Decimal && t.Scale <= mostScale {
		return t.String()
	}
	return storedTypes[t.Kind]
}

var errShortYear = errors.New("a YEAR needs four digits")

// binder refuses what even a strict server would change without a word. The
// declaration of a new table's column is empty.
func (d declaration) binder(t pushdown.Type, offset time.Duration) sqldb.Binder {
	digits := dialect.MicroDigits
	if d.full != "" {
		_, size, _ := strings.Cut(d.full, "(")
		digits = int(number(strings.TrimSuffix(size, ")")))
	}
	return func(column arrow.Array, row int) (driver.Value, error) {
		switch c := column.(type) {
		case *array.String:
			if text := c.Value(row); d.base == "year" && (len(text) != 4 || text < "1901" && text != "0000") {
				return nil, errShortYear
			}
			return strings.Clone(c.Value(row)), cmp.Or(d.checkLabels(c.Value(row)), d.checkClock(c.Value(row), digits))
		case *array.Binary:
			if d.base == "binary" && int64(c.ValueLen(row)) < d.length {
				return nil, fmt.Errorf("MySQL would pad it with zeros to %d bytes; pad it first, or use VARBINARY", d.length)
			}
			return string(c.Value(row)), nil
		case *array.Uint64:
			return c.Value(row), nil
		case *array.Decimal128:
			return pushdown.ValueAt(t, c, row).Text(), nil
		case *array.Float32, *array.Float64:
			return d.bindFloat(pushdown.ValueAt(t, c, row))
		case *array.Date32, *array.Time64, *array.Timestamp:
			v := pushdown.ValueAt(t, c, row)
			if t.Kind.IsZoned() && v.Infinite() == 0 {
				v = pushdown.IntValue(t, v.Int()+int64(offset/c.DataType().(*arrow.TimestampType).Unit.Multiplier()))
			}
			return sqldb.Moment(v, digits)
		case *array.MonthDayNanoInterval:
			return bindInterval(c.Value(row), digits)
		}
		n := pushdown.ValueAt(t, column, row).Int()
		if d.base == "year" && n > 0 && n < 100 {
			return nil, errShortYear
		}
		return n, nil
	}
}

// checkClock refuses a time that is given as text with more digits than the column keeps.
func (d declaration) checkClock(text string, digits int) error {
	if _, isCalendar := calendarKinds[d.base]; isCalendar || d.base == "time" {
		if _, fraction, _ := strings.Cut(text, "."); len(strings.TrimRight(fraction, "0")) > digits {
			return fmt.Errorf("the column keeps %d digits after the second", digits)
		}
	}
	return nil
}

// checkLabels refuses what an ENUM or SET would take for another label: its
// position, or a spelling that only the collation holds equal.
func (d declaration) checkLabels(text string) error {
	if d.base != "enum" && (d.base != "set" || text == "") {
		return nil
	}
	labels := []string{text}
	if d.base == "set" {
		labels = strings.Split(text, ",")
	}
	for _, label := range labels {
		// The catalog escapes or cannot show the others.
		isPlain := !strings.ContainsFunc(label, func(r rune) bool { return r < ' ' || r == '\'' || r == '\\' || r >= utf8.RuneError })
		if isPlain && !strings.Contains(d.full, "'"+label+"'") {
			return errors.New("it is not one of the column's labels, as they are spelt there")
		}
	}
	return nil
}

func (d declaration) bindFloat(v pushdown.Value) (driver.Value, error) {
	if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
		return nil, errors.New("MySQL has no NaN or infinity")
	}
	if !strings.Contains(d.full, ",") || d.base == "decimal" {
		return v.Float(), nil
	}
	shortest, _ := strconv.ParseFloat(v.Text(), 64)
	text := strconv.FormatFloat(shortest, 'f', -1, 64)
	if _, fraction, _ := strings.Cut(text, "."); int64(len(fraction)) > d.scale {
		return nil, fmt.Errorf("the column keeps %d decimals; round the value first", d.scale)
	}
	return text, nil
}

func bindInterval(v arrow.MonthDayNanoInterval, digits int) (driver.Value, error) {
	if v.Months != 0 || v.Days != 0 {
		return nil, errors.New("MySQL's TIME has no months or days; give the interval in hours")
	}
	sign, length := "", time.Duration(v.Nanoseconds).Abs()
	if v.Nanoseconds < 0 {
		sign = "-"
	}
	return fmt.Sprintf("%s%d:%02d:%02d.%06d", sign, int64(length/time.Hour), int64(length/time.Minute%60),
		int64(length/time.Second%60), int64(length%time.Second/time.Microsecond)), dialect.CheckFraction(v.Nanoseconds, digits)
}
