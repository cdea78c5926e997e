package sqlite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// declaration is what the file says about a column.
type declaration struct {
	name, declared string
	// collation is that of an index which the column leads.
	collation              string
	notNull, unique, rowID bool
	// stored says that values have been through the column's affinity.
	stored, strict bool
	// filled says that its index showed no empty text, which spares its numbers a test that
	// would keep that index from serving a sort.
	filled bool
	// wideText says that the file holds UTF-16, whose bytes sort differently.
	wideText bool
}

// reading is a column's Data: how it is read, given its declaration.
type reading struct {
	declaration
	// enforced says that every value can be read as the column's type.
	enforced bool
	// isInferred says that the type is that of the values' storage class, rounds that the user
	// asked for DOUBLE, and checksFilled that empty text is a fault.
	isInferred, rounds, checksFilled bool
	// indexed is the stored value in the collation of its index, if it has one.
	indexed string
	// converted says that an index serves its Term only through [syntax.Narrow].
	converted bool
}

// typeOf follows SQLite's rules of affinity, then common names. For any other
// name, and for a decimal with no size, the kind is Other.
func typeOf(declared string) pushdown.Type {
	declared = strings.ToUpper(declared)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
	}
	name, size, _ := strings.Cut(strings.ReplaceAll(declared, " ", ""), "(")
	var kind pushdown.Kind
	switch {
	case has("INTERVAL", "POINT"):
	case has("INT"):
		kind = pushdown.BigInt
	case has("CHAR", "CLOB", "TEXT"):
		kind = pushdown.Varchar
	case has("BLOB"):
		kind = pushdown.Blob
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // as SQLite abbreviates it
		kind = pushdown.Double
	case name == "BOOL", name == "BOOLEAN":
		kind = pushdown.Boolean
	case name == "DATE":
		kind = pushdown.Date
	case name == "TIMESTAMPTZ", name == "TIMESTAMPWITHTIMEZONE":
		kind = pushdown.TimestampTZ
	case name == "DATETIME", name == "TIMESTAMP", name == "TIMESTAMPWITHOUTTIMEZONE":
		kind = pushdown.Timestamp
	case name == "DECIMAL", name == "NUMERIC":
		t := pushdown.Type{Kind: pushdown.Decimal}
		_, _ = fmt.Sscanf(size, "%d,%d", &t.Precision, &t.Scale) // either may be absent
		if t.Precision >= 1 && t.Precision <= 38 && t.Scale >= 0 && t.Scale <= t.Precision {
			return t
		}
	}
	return pushdown.Type{Kind: kind}
}

func isDecimal(declared string) bool {
	upper := strings.ToUpper(declared)
	return strings.Contains(upper, "DECIMAL") || strings.Contains(upper, "NUMERIC")
}

// ownType is Other for a column that is typed by its values. A view says BLOB of an untyped one.
func (d declaration) ownType() pushdown.Type {
	if t := typeOf(d.declared); d.stored || t.Kind != pushdown.Blob {
		return t
	}
	return pushdown.Type{}
}

func (d declaration) column() dialect.Column {
	if t := d.ownType(); t.Kind != pushdown.Other {
		return reading{declaration: d, enforced: d.rowID || d.strict}.column(t)
	}
	return d.inferred(dialect.Seen{})
}

func (r reading) column(t pushdown.Type) dialect.Column {
	name := quoteName(r.name)
	column := dialect.Column{Field: t.Field(r.name), Name: r.name, RemoteType: r.declared, Indexed: r.collation != "", Unique: r.unique, Select: name}
	// Elsewhere, empty text is read as NULL.
	column.NotNull = r.rowID || r.notNull && (r.enforced || sqlgen.IsText(t.Kind))
	column.Unenforced = !r.enforced
	value := r.value(name, t)
	term := sqlgen.Plain(value, t)
	if r.converted = value != name; column.Indexed {
		r.indexed = name + " COLLATE " + r.collation
	}
	switch {
	case t.Kind == pushdown.Opaque:
		column.Select, term.Ordered, r.converted = value, name+" COLLATE BINARY", false
	case t.Kind == pushdown.Varchar && r.converted:
		column.Select, term.Ordered = value, value+" COLLATE BINARY"
	case t.Kind == pushdown.Varchar:
		if term.Ordered += " COLLATE BINARY"; r.isInferred && r.declared != "" {
			term.Equal, term.Ordered = term.Ordered, "+"+term.Ordered // or its affinity would make a number of '7'
		}
	case value == nonEmpty(name):
		term.Loose, term.LooseRange, r.converted = cmp.Or(r.indexed, name), true, false
	}
	if !r.converted && column.Indexed && r.collation != "BINARY" {
		term.Loose = r.indexed
	}
	switch {
	case t.Kind == pushdown.BigInt && r.ownType() == t && r.stored:
		term.Key = sqlgen.Key{SQL: name, Family: "integer", IsExact: value == name}
	case t.Kind == pushdown.Varchar && term.Loose != "":
		term.Key = sqlgen.Key{SQL: term.Loose, Family: r.collation}
	}
	if r.wideText {
		// Nothing may be built on any column, since a CASE can turn it into text.
		term = sqlgen.Term{Loose: cmp.Or(term.Loose, term.Equality()), LooseRange: !sqlgen.IsText(t.Kind)}
	}
	column.Term, column.Data = term, r
	return column
}

// nonEmpty is NULL for the empty text that an import leaves in place of a missing value.
func nonEmpty(name string) string { return "nullif(" + name + ", '')" }

// textOf spells any value as text.
func textOf(sql string) string {
	return fmt.Sprintf(`(CASE typeof(%[1]s) WHEN 'blob' THEN '\x' || hex(%[1]s) WHEN 'real' THEN quote(%[1]s) ELSE CAST(%[1]s AS TEXT) END)`, sql)
}

// value spells a valid stored value in the form that computed values of its
// type have, or returns "".
func (r reading) value(name string, t pushdown.Type) string {
	stored := nonEmpty(name)
	if r.enforced || r.filled || r.isInferred && t.Kind != pushdown.Double {
		stored = name
	}
	switch t.Kind {
	case pushdown.Varchar, pushdown.Opaque:
		if t.Kind == pushdown.Varchar && (r.isInferred || r.ownType() == t) {
			return name
		}
		return textOf(name)
	case pushdown.Blob:
		return name
	case pushdown.Double:
		if !r.stored || r.ownType() != t {
			return "CAST(" + stored + " AS REAL)"
		}
	case pushdown.Decimal:
		switch {
		case t.Scale > 0 && t.Precision > floatDigits, isWide(t): // whose product with a power of ten would not be exact
			return ""
		case t.Scale > 0:
			stored = fmt.Sprintf("round(%s * %d)", stored, powerOfTen(t.Scale))
		}
		return "CAST(" + stored + " AS INTEGER)"
	case pushdown.Boolean:
		return fmt.Sprintf("(CASE WHEN typeof(%[1]s) <> 'text' THEN %[1]s WHEN %[1]s <> '' THEN lower(%[1]s) IN ('%s') END)", name, strings.Join(trueWords, "', '"))
	case pushdown.Date:
		return fmt.Sprintf("(CASE typeof(%[1]s) WHEN 'text' THEN date(%[1]s) ELSE substr(%s, 1, 10) END)", name, countedTime(name))
	case pushdown.Timestamp, pushdown.TimestampTZ:
		// datetime applies any offset, and drops the fraction.
		return fmt.Sprintf("(CASE typeof(%[1]s) WHEN 'text' THEN datetime(%[1]s) || CASE substr(%[1]s, 20, 1) WHEN '.' "+
			"THEN substr(printf('%%.6f', substr(%[1]s, 20, 7)), 2) ELSE '.000000' END ELSE %s END)", name, countedTime(name))
	}
	return stored
}

// countedTime spells the timestamp that a number stands for, as [parseCount] reads it.
func countedTime(name string) string {
	return fmt.Sprintf("strftime('%%Y-%%m-%%d %%H:%%M:%%f000', %[1]s, iif(%[1]s BETWEEN %.1[2]f AND %.1[3]f, 'julianday', 'unixepoch'))", name, firstJulianDay, lastJulianDay)
}

// Loss counts a value of another storage class as lost. A read fails on it, or gives NULL,
// but a DELETE would convert it. Spelling matters, since SQLite compares dates as text.
func (database) Loss(column *dialect.Column) dialect.Loss {
	// These hold for the values that survive, with @ for the column.
	value, spelling := "@ <> ''", ""
	switch r, t := column.Data.(reading), pushdown.TypeOf(column.Field); t.Kind {
	case pushdown.Varchar, pushdown.Opaque:
		value = "typeof(@) = 'text'"
		if r.makesNumbers() { // of their text again
			value += " OR typeof(@) IN ('integer', 'real')"
		}
	case pushdown.Blob:
		value = ""
	case pushdown.Double:
		if value = "@ <> '' AND CAST(@ AS REAL) = @"; r.stored && r.ownType() != t && !r.makesNumbers() {
			spelling = "typeof(@) = 'real'"
		}
	case pushdown.Decimal:
		if value = "typeof(@) IN ('integer', 'real')"; r.value("@", t) != "" {
			value = fmt.Sprintf("typeof(@) = 'integer' OR round(@ * %[1]d) / %[1]d = @ AND typeof(@) = 'real'", powerOfTen(t.Scale))
		}
	case pushdown.Boolean:
		value = "@ IN (0, 1) OR lower(@) IN ('" + strings.Join(slices.Concat(trueWords, falseWords), "', '") + "')"
		spelling = "typeof(@) = 'integer'"
	case pushdown.Date:
		value = "iif(typeof(@) = 'text', strftime('%Y-%m-%d %H:%M:%f', @) = substr(@, 1, 10) || ' 00:00:00.000', " + countedTime("@") + " LIKE '% 00:00:00.000000')"
		spelling = "typeof(@) = 'text' AND length(@) = 10"
	case pushdown.Timestamp, pushdown.TimestampTZ:
		value = "typeof(@) = 'integer' OR typeof(@) = 'text' AND datetime(@) IS NOT NULL AND (@ NOT GLOB '*." +
			strings.Repeat("[0-9]", dialect.MicroDigits+1) + "*' OR ltrim(substr(@, 27), '0') NOT GLOB '[1-9]*')"
		if spelling = "@ = replace(" + r.value("@", t) + ", '.000000', '')"; t.Kind == pushdown.TimestampTZ {
			spelling += " || '+00:00'"
		}
	}
	unless := func(test string) string {
		if test == "" {
			return ""
		}
		return strings.ReplaceAll("(@ IS NOT NULL AND ("+test+") IS NOT 1)", "@", quoteName(column.Name))
	}
	return dialect.Loss{Value: unless(value), Spelling: unless(spelling)}
}

// makesNumbers reports whether the column's affinity turns text that spells a number into one.
func (d declaration) makesNumbers() bool {
	kind := typeOf(d.declared).Kind
	return d.declared != "" && kind != pushdown.Varchar && kind != pushdown.Blob && (!d.strict || !strings.EqualFold(d.declared, "ANY"))
}
