package sqlite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	// wideText says that the file holds UTF-16, whose bytes sort differently.
	wideText bool
}

type columnTraits struct {
	// enforced says that every value can be read as the column's type.
	enforced bool
	// indexed is the stored value in the collation of its index, if it has one.
	indexed string
	// converted says that Term differs from the stored value.
	converted bool
}

// typeOf follows SQLite's rules of affinity, then common names. For any other
// name the kind is Other.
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
		kind = pushdown.Double
	}
	return pushdown.Type{Kind: kind}
}

func isDecimal(declared string) bool {
	upper := strings.ToUpper(declared)
	return strings.Contains(upper, "DECIMAL") || strings.Contains(upper, "NUMERIC")
}

func (d declaration) column() dialect.Column {
	name, t := quoteName(d.name), typeOf(d.declared)
	column := dialect.Column{
		RemoteType: d.declared, Collation: d.collation, NotNull: d.notNull || d.rowID,
		Indexed: d.collation != "", Unique: d.unique, Select: name,
	}
	traits := columnTraits{enforced: d.rowID || d.strict}
	value := d.value(name, t)
	if t.Kind == pushdown.Other {
		t.Kind, column.Select, traits.enforced = pushdown.Varchar, value, true
	}
	if traits.converted = value != name; column.Indexed {
		traits.indexed = name + " COLLATE " + d.collation
	}
	if value != "" {
		column.Term = dialect.Term{SQL: value, Ordered: value}
		if t.Kind == pushdown.Varchar {
			column.Term.Ordered += " COLLATE BINARY"
		}
		if !traits.converted && column.Indexed && d.collation != "BINARY" {
			column.Term.Loose = traits.indexed
		}
		if d.wideText {
			// Nothing may be built on any column, since a CASE can turn it into text.
			column.Term = dialect.Term{Loose: cmp.Or(column.Term.Loose, column.Term.Ordered), LooseRange: t.Kind != pushdown.Varchar}
		}
	}
	column.Field, column.Data = t.Field(d.name), traits
	return column
}

// value spells a valid stored value in the form that computed values of its
// type have, or returns "".
func (d declaration) value(name string, t pushdown.Type) string {
	switch t.Kind {
	case pushdown.Other:
		return fmt.Sprintf(`(CASE typeof(%[1]s) WHEN 'blob' THEN '\x' || hex(%[1]s) ELSE CAST(%[1]s AS TEXT) END)`, name)
	case pushdown.Double:
		if !d.stored || isDecimal(d.declared) {
			return "CAST(" + name + " AS REAL)"
		}
	case pushdown.Decimal:
		if isWide(t) {
			return ""
		}
		scaled := fmt.Sprintf("%s * %d", name, powerOfTen(t.Scale))
		if t.Precision <= floatDigits {
			return "CAST(round(" + scaled + ") AS INTEGER)"
		}
		return fmt.Sprintf("(CASE typeof(%s) WHEN 'integer' THEN %[2]s ELSE CAST(round(%[2]s) AS INTEGER) END)", name, scaled)
	case pushdown.Date:
		return "substr(" + name + ", 1, 10)"
	case pushdown.Timestamp, pushdown.TimestampTZ:
		// datetime applies any offset, and drops the fraction.
		return fmt.Sprintf("(datetime(%[1]s) || CASE substr(%[1]s, 20, 1) WHEN '.' "+
			"THEN substr(printf('%%.6f', substr(%[1]s, 20, 7)), 2) ELSE '.000000' END)", name)
	}
	return name
}
