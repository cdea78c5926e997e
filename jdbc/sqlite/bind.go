package sqlite

import (
	"database/sql/driver"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"modernc.org/libc"
	"modernc.org/libc/sys/types"
	sqlite3 "modernc.org/sqlite/lib"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

var storedTypes = map[pushdown.Kind]string{
	pushdown.Boolean: "BOOLEAN", pushdown.Float: "DOUBLE", pushdown.Double: "DOUBLE", pushdown.Blob: "BLOB",
	pushdown.Varchar: "TEXT", pushdown.UUID: "TEXT", pushdown.JSON: "TEXT", pushdown.Time: "TEXT", pushdown.TimeNS: "TEXT",
	pushdown.Date: "DATE", pushdown.TimestampTZ: "TIMESTAMPTZ", pushdown.HugeInt: "DECIMAL(38,0)", pushdown.Timestamp: "TIMESTAMP",
	pushdown.TimestampS: "TIMESTAMP", pushdown.TimestampMS: "TIMESTAMP", pushdown.TimestampNS: "TIMESTAMP", pushdown.TimestampTZNS: "TIMESTAMPTZ",
}

func (database) ColumnType(field arrow.Field) string {
	switch t := pushdown.TypeOf(field); {
	case t.Kind == pushdown.Decimal:
		return t.String()
	case t.Kind.IsInteger() && t.Kind != pushdown.HugeInt:
		return "BIGINT"
	default:
		return storedTypes[t.Kind]
	}
}

// binderFor stores values as the reader expects them, or refuses them.
func binderFor(t pushdown.Type, d declaration) sqldb.Binder {
	makesNumbers := d.makesNumbers()
	return func(column arrow.Array, row int) (driver.Value, error) {
		switch c := column.(type) {
		case *array.String:
			if makesNumbers && isDecimal(d.declared) {
				return bindDecimal(c.Value(row))
			}
			if makesNumbers && isRespelt(c.Value(row)) {
				return nil, errors.New("SQLite would turn the text into a number; declare the column as TEXT")
			}
			return c.Value(row), nil
		case *array.Binary:
			return c.Value(row), nil
		}
		return bindValue(pushdown.ValueAt(t, column, row))
	}
}

// isRespelt reports whether text would read back otherwise after being a number.
func isRespelt(text string) bool {
	trimmed := strings.TrimSpace(text)
	f, err := strconv.ParseFloat(trimmed, 64)
	if errors.Is(err, strconv.ErrSyntax) || strings.Trim(trimmed, "0123456789+-.eE") != "" {
		return false
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n, 10) != text
	}
	return strings.ContainsAny(text, "eE") || strconv.FormatFloat(f, 'g', floatDigits, 64) != text
}

func bindValue(v pushdown.Value) (driver.Value, error) {
	switch kind := v.Type.Kind; {
	case kind == pushdown.Decimal || kind == pushdown.HugeInt:
		return bindDecimal(v.Text())
	case kind == pushdown.UBigInt && v.Int() < 0:
		return nil, errors.New("SQLite's integers end at 9223372036854775807")
	case kind == pushdown.Boolean || kind.IsInteger():
		return v.Int(), nil
	case kind.IsFloat() && math.IsNaN(v.Float()):
		return nil, errors.New("SQLite has no NaN")
	case kind.IsFloat():
		return v.Float(), nil
	}
	text, err := sqldb.Moment(v, dialect.MicroDigits)
	if v.Type.Kind.IsZoned() {
		text += "+00:00"
	}
	return text, err
}

func bindDecimal(text string) (driver.Value, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(f, 0) || math.IsNaN(f) || f == 0 && strings.ContainsAny(text, "123456789") {
		return nil, errors.New("it is not a number that SQLite holds")
	}
	if whole, fraction, _ := strings.Cut(text, "."); strings.Trim(fraction, "0") == "" {
		if n, err := strconv.ParseInt(whole, 10, 64); err == nil {
			return n, nil
		}
	}
	given, _ := new(big.Rat).SetString(text)
	if back, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', -1, 64)); given == nil || back.Cmp(given) != 0 {
		return nil, errors.New("SQLite keeps only 15 digits of " + text)
	}
	return f, nil
}

// run binds a row and runs the statement once.
func (r *rows) run(row []driver.Value) error {
	for i, value := range row {
		if err := r.failure(r.bind(int32(i+1), value)); err != nil {
			return err
		}
	}
	defer sqlite3.Xsqlite3_reset(r.tls, r.statement)
	if status := sqlite3.Xsqlite3_step(r.tls, r.statement); status != sqlite3.SQLITE_DONE {
		return r.failure(status)
	}
	return nil
}

func (r *rows) bind(position int32, value driver.Value) int32 {
	switch v := value.(type) {
	case int64:
		return sqlite3.Xsqlite3_bind_int64(r.tls, r.statement, position, v)
	case float64:
		return sqlite3.Xsqlite3_bind_double(r.tls, r.statement, position, v)
	case string:
		return bindBytes(r, position, v, sqlite3.Xsqlite3_bind_text)
	case []byte:
		return bindBytes(r, position, v, sqlite3.Xsqlite3_bind_blob)
	}
	return sqlite3.Xsqlite3_bind_null(r.tls, r.statement, position)
}

func bindBytes[T string | []byte](r *rows, position int32, data T, bind func(*libc.TLS, uintptr, int32, uintptr, int32, uintptr) int32) int32 {
	const transient = ^uintptr(0) // SQLite takes a copy
	// No bytes still need an address, or they would be NULL.
	place := libc.Xmalloc(r.tls, types.Size_t(len(data)+1))
	if place == 0 {
		return sqlite3.SQLITE_NOMEM
	}
	defer libc.Xfree(r.tls, place)
	copy(libc.GoBytes(place, len(data)), data)
	return bind(r.tls, r.statement, position, place, int32(len(data)), transient)
}
