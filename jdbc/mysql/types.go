package mysql

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const (
	// sortableBytes is the longest text that is sorted or grouped remotely: a whole TEXT.
	sortableBytes = 65535
	// widestDecimal is DuckDB's limit on digits.
	widestDecimal = 38
)

// declaration is a row of information_schema.columns.
type declaration struct {
	name, base, full         string // such as "id", "int" and "int(10) unsigned"
	charset, collation       string
	length, precision, scale int64
	notNull, isGenerated     bool
	// as, if set, is the type in which it is read in place of its own.
	as pushdown.Type
}

// integers gives each type's signed and unsigned kind.
var integers = map[string][2]pushdown.Kind{
	"tinyint":   {pushdown.TinyInt, pushdown.UTinyInt},
	"smallint":  {pushdown.SmallInt, pushdown.USmallInt},
	"mediumint": {pushdown.Integer, pushdown.UInteger},
	"int":       {pushdown.Integer, pushdown.UInteger},
	"bigint":    {pushdown.BigInt, pushdown.UBigInt},
}

var calendarKinds = map[string]pushdown.Kind{
	"date": pushdown.Date, "datetime": pushdown.Timestamp, "timestamp": pushdown.TimestampTZ,
}

// jsonType is MySQL's, which compares by value. MariaDB's JSON is text.
var jsonType = pushdown.OpaqueJSON("json")

func typeOf(kind pushdown.Kind) pushdown.Type { return pushdown.Type{Kind: kind} }

func (d declaration) column(tinyintsAreBool bool) dialect.Column {
	name := quoteName(d.name)
	column := dialect.Column{Name: d.name, RemoteType: d.full, NotNull: d.notNull, Data: d, Select: name}
	switch _, isCalendar := calendarKinds[d.base]; {
	case d.as.Kind == pushdown.Varchar:
		column.Term, column.Select = d.text(name)
	case isCalendar:
		column.NotNull = false // a zero date is NULL
		column.Unfit, column.UnfitValue = isInvalidDate(name), invalidDate
		column.Term = calendar(name, calendarKinds[d.base])
	case d.as.Kind == pushdown.Boolean, d.as.Kind == pushdown.Other && d.full == "tinyint(1)" && tinyintsAreBool:
		column.Inferred, column.Takes = true, takeTinyint
		column.Unfit, column.UnfitValue = name+" NOT IN (0, 1)", "a number other than 0 and 1"
		column.Term = sqlgen.Plain(failingIf(column.Unfit, name), typeOf(pushdown.Boolean))
	case d.as.Kind == pushdown.Decimal, d.base == "decimal" && d.precision > widestDecimal:
		t := cmp.Or(d.as, pushdown.Type{Kind: pushdown.Decimal, Precision: widestDecimal})
		rounded := fmt.Sprintf("ROUND(%s, %d)", name, t.Scale)
		column.Inferred, column.Takes = true, dialect.TakeDigits
		column.Unfit = fmt.Sprintf("%s <> %s OR ABS(%[1]s) >= 1%[3]s", name, rounded, strings.Repeat("0", int(sqlgen.WholeDigits(t))))
		column.UnfitValue = "a number of too many digits"
		// Comparisons are right at any scale, but a cast would round other digits than DuckDB's.
		column.Term = sqlgen.Term{Type: t, SQL: failingIf(column.Unfit, rounded), Ordered: name}
	default:
		column.Term, column.Select = d.spell(name)
	}
	column.Field = column.Term.Type.Field(d.name)
	return column
}

// failingIf is a value that overflows where a condition holds, and is NULL where that is.
func failingIf(condition, value string) string {
	return fmt.Sprintf("IF(%d + (%s) > 0, %s, NULL)", int64(math.MaxInt64), condition, value)
}

// text spells a column as the server prints it, but a FLOAT with all its digits.
func (d declaration) text(name string) (sqlgen.Term, string) {
	term, selected := d.spell(name)
	switch {
	case term.Type.Kind == pushdown.Blob: // whose bytes the decoder checks
		return sqlgen.Term{Type: typeOf(pushdown.Varchar)}, selected
	case d.base == "float":
		selected = term.SQL
	case d.base == "year": // as the text '0' stands for 2000
		selected = name
	}
	term = syntax{}.Computed(asText(selected), typeOf(pushdown.Varchar))
	term.Unsortable = d.base == "json" || 4*d.length > sortableBytes
	return term, asText(selected)
}

// spell returns the column within pushed work, and the expression that reads it.
func (d declaration) spell(name string) (sqlgen.Term, string) {
	converted := func(format string, kind pushdown.Kind) (sqlgen.Term, string) {
		sql := fmt.Sprintf(format, name)
		return sqlgen.Plain(sql, typeOf(kind)), sql
	}
	switch d.base {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		if strings.Contains(d.full, "unsigned") {
			return converted("%s", integers[d.base][1])
		}
		return converted("%s", integers[d.base][0])
	case "bit":
		if d.precision == 1 {
			return converted("(CAST(%s AS UNSIGNED) <> 0)", pushdown.Boolean)
		}
		return converted("CAST(%s AS UNSIGNED)", pushdown.UBigInt)
	case "year": // a bare YEAR takes 24 for 2024
		return converted("CAST(%s AS SIGNED)", pushdown.SmallInt)
	case "decimal":
		return sqlgen.Plain(name, pushdown.Type{Kind: pushdown.Decimal, Precision: int32(d.precision), Scale: int32(d.scale)}), name
	case "float":
		return d.float(name, pushdown.Float), name
	case "double":
		return d.float(name, pushdown.Double), name
	case "date", "datetime", "timestamp":
		return calendar(name, calendarKinds[d.base]), name
	case "enum", "set":
		// MySQL sorts these by their labels' positions, and compares them as text.
		return sqlgen.Term{Type: pushdown.OpaqueLabels(d.base), SQL: asText(name), Ordered: name, Equal: asBinary(asText(name))}, name
	case "inet4", "inet6":
		return sqlgen.Term{Type: pushdown.OpaqueOf(d.base, true), SQL: asText(name), Ordered: name}, asText(name)
	case "time":
		return sqlgen.Term{Type: typeOf(pushdown.Interval), SQL: name}, name
	case "json":
		return sqlgen.Term{Type: jsonType, SQL: asText(name), Ordered: name}, name
	}
	return d.bytes(name)
}

// float keeps the index of a column unless it has fixed decimals, by which the server rounds what it seeks.
func (d declaration) float(name string, kind pushdown.Kind) sqlgen.Term {
	term := syntax{}.Computed(name, typeOf(kind))
	if !strings.Contains(d.full, "(") {
		term.Loose, term.LooseRange = name, true
	}
	return term
}

const invalidDate = "a date that no calendar has"

// isInvalidDate holds for a zero year, month or day, and a day that its month lacks, but not for the zero date.
func isInvalidDate(name string) string {
	return fmt.Sprintf("%[1]s + 0 <> 0 AND (YEAR(%[1]s) = 0 OR DAYOFMONTH(%[1]s) NOT BETWEEN 1 AND IFNULL(DAYOFMONTH(LAST_DAY(%[1]s)), 0))", name)
}

// calendar is NULL for the zero date. It fails on an invalid one, of which a function or a
// GROUP BY would make NULL.
func calendar(name string, kind pushdown.Kind) sqlgen.Term {
	sql := fmt.Sprintf("IF(%s + 0 = 0, NULL, %[1]s)", name)
	if kind != pushdown.TimestampTZ {
		sql = failingIf(isInvalidDate(name), sql)
	}
	term := sqlgen.Plain(sql, typeOf(kind))
	term.Loose, term.LooseRange, term.Key = name, true, sqlgen.Key{SQL: name, Family: string(kind)}
	return term
}

// bytes spells text and binary columns, and those of a type that is not known.
func (d declaration) bytes(name string) (sqlgen.Term, string) {
	var term sqlgen.Term
	switch {
	case d.base == "uuid":
		term = syntax{}.Computed(name, typeOf(pushdown.UUID))
		term.Ordered, term.Loose = asBinary(term.SQL), name
		return term, term.SQL
	case d.charset == "utf8mb4":
		term = syntax{}.Computed(name, typeOf(pushdown.Varchar))
		bytesEach := int64(4)
		if strings.HasSuffix(d.base, "text") { // whose length is in bytes
			bytesEach = 1
		}
		term.Unsortable = bytesEach*d.length > sortableBytes
	case d.charset != "" && d.charset != "binary":
		term = syntax{}.Computed(name, typeOf(pushdown.Varchar))
		term.Ordered, term.Unsortable = asBinary(term.SQL), 4*d.length > sortableBytes
	case strings.HasSuffix(d.base, "binary") || strings.HasSuffix(d.base, "blob"):
		term = syntax{}.Computed(name, typeOf(pushdown.Blob))
		term.Loose, term.Unsortable = name, d.length > sortableBytes
	default:
		return sqlgen.Term{Type: typeOf(pushdown.Blob)}, asBinary(name)
	}
	term.Key = sqlgen.Key{SQL: name, Family: "text " + d.collation}
	return term, name
}

func (*server) Loss(column *dialect.Column) dialect.Loss {
	d := column.Data.(declaration)
	name, lost := quoteName(d.name), ""
	switch _, isCalendar := calendarKinds[d.base]; {
	case isCalendar && d.as.Kind == pushdown.Other:
		lost = name + " + 0 = 0"
	case d.base == "bit" && d.as.Kind == pushdown.Varchar: // whose digits would be stored as bytes
		lost = name + " IS NOT NULL"
	case d.base == "json": // which may hold decimals, dates and bytes, though its text cannot
		lost = fmt.Sprintf("CAST(CAST(%[1]s AS CHAR) AS JSON) <> %[1]s", name)
	case d.charset != "" && d.charset != "binary" && d.charset != "utf8mb4":
		lost = fmt.Sprintf("CAST(CONVERT(CONVERT(%[1]s USING utf8mb4) USING %s) AS BINARY) <> CAST(%[1]s AS BINARY)", name, quoteName(d.charset))
	}
	if unnamed := d.unnamedLabel(name); unnamed != "" {
		lost = unnamed + " OR " + cmp.Or(lost, "FALSE")
	}
	return dialect.Loss{Value: lost}
}

// unnamedLabel holds where a value's text does not say what is stored: an ENUM's
// error value, which is shown as empty, or a SET with an empty label.
func (d declaration) unnamedLabel(name string) string {
	switch d.base {
	case "enum":
		return name + " + 0 = 0"
	case "set":
		return fmt.Sprintf("BIT_COUNT(CAST(%[1]s AS UNSIGNED)) <> CHAR_LENGTH(%[1]s) - CHAR_LENGTH(REPLACE(%[1]s, ',', '')) + (CHAR_LENGTH(%[1]s) > 0)", name)
	}
	return ""
}
