package mysql

import (
	"fmt"
	"strings"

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
	notNull                  bool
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

func typeOf(kind pushdown.Kind) pushdown.Type { return pushdown.Type{Kind: kind} }

func (d declaration) column(tinyintsAreBool bool) dialect.Column {
	term, selected := d.spell(quoteName(d.name), tinyintsAreBool)
	_, mayBeZero := calendarKinds[d.base]
	return dialect.Column{
		Field: term.Type.Field(d.name), RemoteType: d.full, Collation: d.collation,
		NotNull: d.notNull && !mayBeZero, Select: selected, Term: term, Data: d,
		Wide: d.base == "decimal" && d.precision > widestDecimal,
	}
}

// spell returns the column within pushed work, and the expression that reads it.
func (d declaration) spell(name string, tinyintsAreBool bool) (dialect.Term, string) {
	converted := func(format string, kind pushdown.Kind) (dialect.Term, string) {
		sql := fmt.Sprintf(format, name)
		return dialect.Plain(sql, typeOf(kind)), sql
	}
	switch d.base {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		if d.full == "tinyint(1)" && tinyintsAreBool {
			return converted("(%s <> 0)", pushdown.Boolean)
		}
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
		if d.precision > widestDecimal {
			return converted("(%s + 0e0)", pushdown.Double)
		}
		return dialect.Plain(name, pushdown.Type{Kind: pushdown.Decimal, Precision: int32(d.precision), Scale: int32(d.scale)}), name
	case "float":
		return d.float(name, pushdown.Float), name
	case "double":
		return d.float(name, pushdown.Double), name
	case "date", "datetime", "timestamp":
		return calendar(name, calendarKinds[d.base]), name
	case "time":
		return dialect.Term{Type: typeOf(pushdown.Interval), SQL: name}, name
	case "json":
		return dialect.Term{Type: typeOf(pushdown.JSON), SQL: name}, name
	}
	return d.bytes(name)
}

// float keeps the index of a column unless it has fixed decimals, by which the server rounds what it seeks.
func (d declaration) float(name string, kind pushdown.Kind) dialect.Term {
	term := syntax{}.Computed(name, typeOf(kind))
	if !strings.Contains(d.full, "(") {
		term.Loose, term.LooseRange = name, true
	}
	return term
}

// calendar is NULL where the decoder is: for a zero year, month or day, and a day that its month lacks.
func calendar(name string, kind pushdown.Kind) dialect.Term {
	valid := fmt.Sprintf("YEAR(%s) > 0", name)
	if kind != pushdown.TimestampTZ {
		valid += fmt.Sprintf(" AND DAYOFMONTH(%[1]s) BETWEEN 1 AND DAYOFMONTH(LAST_DAY(%[1]s))", name)
	}
	term := dialect.Plain(fmt.Sprintf("IF(%s, %s, NULL)", valid, name), typeOf(kind))
	term.Loose, term.LooseRange = name, true
	return term
}

// bytes spells text and binary columns, and those of a type that is not known.
func (d declaration) bytes(name string) (dialect.Term, string) {
	var term dialect.Term
	switch {
	case d.base == "uuid":
		term = syntax{}.Computed(name, typeOf(pushdown.UUID))
		term.Ordered, term.Loose = asBinary(term.SQL), name
		return term, term.SQL
	case d.base == "inet4" || d.base == "inet6":
		term = syntax{}.Computed(asText(name), typeOf(pushdown.Varchar))
		return term, asText(name)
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
		return dialect.Term{Type: typeOf(pushdown.Blob)}, asBinary(name)
	}
	return term, name
}
