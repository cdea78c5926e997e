package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

// A column whose declared type says too little, such as a view's sum, is typed by the
// storage classes of its values. These are the bits of [dialect.Seen.Sorts].
const (
	integers     = 1 << iota
	hugeIntegers // which a DOUBLE would round
	reals
	texts
	emptyTexts
	blobs
)

// mixed is the type of a column that holds several classes. SQLite sorts numbers before text, and that before blobs.
var mixed = pushdown.OpaqueOf("mixed", false)

func seenOf(value driver.Value) dialect.Seen {
	switch v := value.(type) {
	case int64:
		seen := dialect.Seen{Sorts: integers, Whole: int32(len(strings.TrimLeft(strconv.FormatInt(v, 10), "-0")))}
		if _, isExact := asFloat(v); !isExact {
			seen.Sorts = hugeIntegers
		}
		return seen
	case float64:
		if math.IsInf(v, 0) {
			return dialect.Seen{Sorts: reals, Whole: math.MaxInt16}
		}
		whole, fraction, _ := strings.Cut(strings.TrimLeft(strconv.FormatFloat(v, 'f', -1, 64), "-0"), ".")
		return dialect.Seen{Sorts: reals, Whole: int32(len(whole)), Scale: int32(len(fraction))}
	case string:
		if v == "" {
			return dialect.Seen{Sorts: emptyTexts}
		}
		return dialect.Seen{Sorts: texts}
	case []byte:
		return dialect.Seen{Sorts: blobs}
	}
	return dialect.Seen{}
}

func (c *conn) Survey(ctx context.Context, columns []*dialect.Column, from string) (seen []dialect.Seen, count int, err error) {
	seen, names := make([]dialect.Seen, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		names[i] = quoteName(column.Name)
	}
	err = c.transaction(ctx, func() error {
		rows, err := c.query("SELECT " + strings.Join(names, ", ") + " FROM " + from)
		if err != nil {
			return err
		}
		return errors.Join(sqldb.Each(rows, func(row []driver.Value) error {
			for i, value := range row {
				seen[i] = seen[i].And(seenOf(value))
			}
			count++
			return nil
		}), rows.Close())
	})
	return seen, count, err
}

// Infer always finds a type, as the last resort holds anything.
func (database) Infer(column dialect.Column, seen dialect.Seen) (dialect.Column, bool) {
	return column.Data.(reading).inferred(seen), true
}

func (d declaration) inferred(seen dialect.Seen) dialect.Column {
	only := func(sorts int32) bool { return seen.Sorts&^sorts == 0 }
	r, t := reading{declaration: d, isInferred: true}, mixed
	switch decimal, holds := seen.Decimal(); {
	case isDecimal(d.declared) && holds && only(integers|hugeIntegers|reals|emptyTexts):
		t, r.isInferred = decimal, false
	case only(texts | emptyTexts):
		t = pushdown.Type{Kind: pushdown.Varchar}
	case only(integers | hugeIntegers):
		t = pushdown.Type{Kind: pushdown.BigInt}
	case only(integers | reals):
		t = pushdown.Type{Kind: pushdown.Double}
	case only(blobs):
		t = pushdown.Type{Kind: pushdown.Blob}
	default:
		r.enforced = true
	}
	column := r.column(t)
	column.Inferred, column.Takes = true, takeAnything
	return column
}

// takeAnything has a value stored in its own class, whatever the column has held so far.
func takeAnything(given arrow.Field) arrow.Field {
	if t := pushdown.TypeOf(given); t.Kind.IsInteger() || t.Kind.IsFloat() || t.Kind == pushdown.Decimal || t.Kind == pushdown.Blob {
		return given
	}
	return pushdown.Type{Kind: pushdown.Varchar}.Field(given.Name)
}

func (database) Retype(column dialect.Column, as arrow.Field) (dialect.Column, bool) {
	d, t := column.Data.(reading).declaration, pushdown.TypeOf(as)
	r := reading{declaration: d, enforced: t.Kind == pushdown.Varchar && d.ownType() != t, rounds: t.Kind == pushdown.Double}
	switch t.Kind {
	case pushdown.Varchar, pushdown.Blob:
	case pushdown.BigInt, pushdown.Double, pushdown.Decimal:
		if !d.stored || !d.makesNumbers() { // and so may hold them as text
			return column, false
		}
	case pushdown.Boolean, pushdown.Date, pushdown.Timestamp, pushdown.TimestampTZ:
		if d.ownType().Kind == pushdown.Varchar {
			return column, false
		}
	default:
		return column, false
	}
	return r.column(t), true
}
