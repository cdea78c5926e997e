package postgres

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/postgres/internal/encode"
	"flightgate/pushdown"
)

const moneyOID = 790

var clockTypes = []uint32{pgtype.TimeOID, pgtype.TimetzOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.IntervalOID}

// check refuses a value, never NULL, that PostgreSQL would round or cut without a word.
type check func(values arrow.Array, i int) error

// checkElements checks a column's values, or those within its lists.
func checkElements(column arrow.Array, fits check) error {
	if fits == nil {
		return nil
	}
	elements := encode.Elements(column)
	for row := range column.Len() {
		if column.IsNull(row) {
			continue
		}
		_, start, end, err := encode.Shape(column, row)
		for i := start; i < end && err == nil; i++ {
			if elements.IsValid(i) {
				err = fits(elements, i)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fitCheck returns nil if every value of type t is kept, or refused by the server.
func (a attribute) fitCheck(t pushdown.Type, exact bool) check {
	digits := dialect.MicroDigits
	if a.Modifier >= 0 {
		digits = min(digits, int(a.Modifier&0xffff))
	}
	if sqlgen.IsText(t.Kind) && slices.Contains(clockTypes, a.OID) {
		finer := regexp.MustCompile(fmt.Sprintf(`\.\d{%d}0*[1-9]`, digits))
		return textCheck(fmt.Sprintf("%d digits after the second", digits), func(text string) bool { return !finer.MatchString(text) })
	}
	switch a.OID {
	case pgtype.TimeOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		if digits < dialect.MicroDigits || t.Kind == pushdown.TimestampNS || t.Kind == pushdown.TimestampTZNS || t.Kind == pushdown.TimeNS {
			return func(values arrow.Array, i int) error {
				if v := pushdown.ValueAt(t, values, i); v.Infinite() == 0 {
					return dialect.CheckFraction(int64(v.Time().Nanosecond()), digits)
				}
				return nil
			}
		}
	case pgtype.IntervalOID:
		return func(values arrow.Array, i int) error {
			if intervals, ok := values.(*array.MonthDayNanoInterval); ok {
				return a.checkInterval(intervals.Value(i), digits)
			}
			return nil
		}
	case pgtype.NumericOID:
		return a.scaleCheck(t, exact)
	case pgtype.VarcharOID:
		if limit := int(a.Modifier) - 4; limit > 0 { // the server drops any spaces beyond it
			return textCheck(fmt.Sprintf("%d characters", limit), func(text string) bool {
				return !strings.HasSuffix(text, " ") || utf8.RuneCountInString(text) <= limit
			})
		}
	case pgtype.NameOID:
		return textCheck(fmt.Sprintf("%d bytes", maxNameBytes), func(text string) bool { return len(text) <= maxNameBytes })
	case pgtype.QCharOID:
		return textCheck("one byte", func(text string) bool { return len(text) <= 1 || len(text) == len(`\377`) && text[0] == '\\' })
	}
	return nil
}

func textCheck(room string, fits func(string) bool) check {
	return func(values arrow.Array, i int) error {
		if !fits(values.ValueStr(i)) {
			return errors.New("the column keeps only " + room)
		}
		return nil
	}
}

// The fields that an interval column keeps, as bits of its modifier's upper half.
const (
	monthField  = 1 << 1
	dayField    = 1 << 3
	hourField   = 1 << 10
	minuteField = 1 << 11
	secondField = 1 << 12
)

func (a attribute) checkInterval(v arrow.MonthDayNanoInterval, digits int) error {
	var fits bool
	switch fields, clock := a.Modifier>>16, time.Duration(v.Nanoseconds); {
	case fields&secondField != 0:
		return dialect.CheckFraction(v.Nanoseconds, digits)
	case fields&minuteField != 0:
		fits = clock%time.Minute == 0
	case fields&hourField != 0:
		fits = clock%time.Hour == 0
	default:
		fits = clock == 0 && (fields&dayField != 0 || v.Days == 0 && (fields&monthField != 0 || v.Months%12 == 0))
	}
	if !fits {
		return fmt.Errorf("%s has no field for its smaller units; round it first, as with date_trunc", a.Declared)
	}
	return nil
}

// scaleCheck covers the scales that the gateway's own cast knows nothing of. An
// INSERT may round to a number of decimals, as it does in DuckDB.
func (a attribute) scaleCheck(t pushdown.Type, exact bool) check {
	scale := (a.Modifier - 4) << 21 >> 21
	if a.Modifier < 0 || scale >= 0 && (!exact || t.Kind == pushdown.Decimal && t.Scale <= scale) {
		return nil
	}
	unit, _ := new(big.Rat).SetString(fmt.Sprint("1e", -scale))
	return func(values arrow.Array, i int) error {
		text, err := valueText(t, values, i)
		if n, isNumber := new(big.Rat).SetString(text); isNumber && !n.Quo(n, unit).IsInt() {
			return fmt.Errorf("%s would round it; round it first", a.Declared)
		}
		return err
	}
}
