package postgres

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const (
	maxPrecision  = 38
	maxDimensions = 6
)

// attribute is a row of describeColumns. OID, Base and Modifier describe the
// type beneath any domains and array.
type attribute struct {
	Name, Declared, Base, Collation  string
	OID                              uint32
	Modifier                         int32
	Dimensions                       int
	Domain, NotNull, Indexed, Unique bool
	// An Inexact collation holds some different strings equal, and a Bytewise
	// one sorts as "C" does.
	Inexact, Bytewise bool
	// Distinct counts different values, or if negative is their share of the rows.
	Distinct float64
}

// kinds has the types that are read in binary. The rest are read as text.
var kinds = map[uint32]pushdown.Kind{
	pgtype.BoolOID: pushdown.Boolean, pgtype.Int2OID: pushdown.SmallInt, pgtype.Int4OID: pushdown.Integer,
	pgtype.Int8OID: pushdown.BigInt, pgtype.Float4OID: pushdown.Float, pgtype.Float8OID: pushdown.Double,
	pgtype.NumericOID: pushdown.Decimal, pgtype.TextOID: pushdown.Varchar, pgtype.VarcharOID: pushdown.Varchar,
	pgtype.BPCharOID: pushdown.Varchar, pgtype.NameOID: pushdown.Varchar, pgtype.ByteaOID: pushdown.Blob,
	pgtype.UUIDOID: pushdown.UUID, pgtype.JSONOID: pushdown.JSON, pgtype.JSONBOID: pushdown.JSON,
	pgtype.DateOID: pushdown.Date, pgtype.TimeOID: pushdown.Time, pgtype.TimestampOID: pushdown.Timestamp,
	pgtype.TimestamptzOID: pushdown.TimestampTZ, pgtype.IntervalOID: pushdown.Interval,
}

// remoteTypes has the kinds that PostgreSQL compares as DuckDB does, given a
// collation for text.
var remoteTypes = map[pushdown.Kind]string{
	pushdown.Boolean: "bool", pushdown.SmallInt: "int2", pushdown.Integer: "int4", pushdown.BigInt: "int8",
	pushdown.HugeInt: "numeric", pushdown.Decimal: "numeric", pushdown.Float: "float4", pushdown.Double: "float8",
	pushdown.Varchar: "text", pushdown.Blob: "bytea", pushdown.UUID: "uuid", pushdown.Date: "date",
	pushdown.Time: "time", pushdown.Timestamp: "timestamp", pushdown.TimestampTZ: "timestamptz",
}

func (a attribute) scalarType() pushdown.Type {
	switch kind := kinds[a.OID]; kind {
	case pushdown.Other:
		return pushdown.Type{Kind: pushdown.Varchar}
	case pushdown.Decimal:
		return numericType(a.Modifier)
	default:
		return pushdown.Type{Kind: kind}
	}
}

// numericType returns the narrowest decimal that holds every value, or else
// DOUBLE. A scale may be negative or exceed the precision.
func numericType(modifier int32) pushdown.Type {
	if modifier -= 4; modifier >= 0 {
		precision, scale := modifier>>16, modifier<<21>>21
		if precision = max(precision, scale, precision-scale); precision <= maxPrecision {
			return pushdown.Type{Kind: pushdown.Decimal, Precision: precision, Scale: max(scale, 0)}
		}
	}
	return pushdown.Type{Kind: pushdown.Double}
}

// value spells the column as the type that it is read in.
func (a attribute) value() string {
	name, brackets := quoteName(a.Name), ""
	if a.Dimensions > 0 {
		brackets = "[]"
	}
	switch {
	case a.OID == pgtype.InetOID && a.Dimensions == 0:
		return "abbrev(" + name + ")" // a cast would add a netmask
	case kinds[a.OID] == pushdown.Other:
		return name + "::text" + brackets
	case a.Domain:
		return name + "::pg_catalog." + quoteName(a.Base) + brackets
	}
	return name
}

func (d *database) column(a attribute) dialect.Column {
	field := a.scalarType().Field(a.Name)
	for range min(a.Dimensions, maxDimensions) {
		field.Name = "item"
		field = arrow.Field{Name: a.Name, Type: arrow.ListOfField(field), Nullable: true}
	}
	return dialect.Column{
		Field: field, RemoteType: a.Declared, Collation: a.Collation, Indexed: a.Indexed, Unique: a.Unique,
		NotNull: a.NotNull && a.scalarType().Kind != pushdown.Decimal, // NaN is read as NULL
		Select:  a.value(), Term: d.columnTerm(a), Distinct: int64(a.Distinct), Data: a,
		Wide: a.OID == pgtype.NumericOID && pushdown.TypeOf(field).Kind == pushdown.Double,
	}
}

func (d *database) columnTerm(a attribute) dialect.Term {
	value, t := a.value(), a.scalarType()
	switch {
	case a.Dimensions > 0:
		return dialect.Term{SQL: value}
	case t.Kind == pushdown.JSON:
		return dialect.Term{SQL: value + "::text"}
	case t.Kind == pushdown.Varchar:
		return d.textTerm(a)
	case t.Kind == pushdown.Decimal:
		term := dialect.Plain(withoutNaN(value), t)
		term.Loose, term.LooseRange = value, true
		return term
	case a.OID == pgtype.NumericOID:
		return dialect.Plain(numericToDouble(value), t)
	}
	return d.Computed(value, t)
}

// textTerm keeps the column's own collation for equality, as its indexes have it.
func (d *database) textTerm(a attribute) dialect.Term {
	value, t := a.value(), a.scalarType()
	isText := a.OID == pgtype.TextOID || a.OID == pgtype.VarcharOID
	if !isText && kinds[a.OID] != pushdown.Other {
		value += "::text" // which trims char
	}
	term := d.Computed(value, t)
	switch {
	case isText && !a.Inexact:
		term.Equal = value
		if a.Bytewise && term.Ordered != "" {
			term.Ordered = value
		}
	case kinds[a.OID] != pushdown.Other || a.Base == "citext":
		term.Loose = quoteName(a.Name)
	}
	return term
}

func withoutNaN(numeric string) string { return "NULLIF(" + numeric + ", 'NaN')" }

// numericToDouble rounds as the reader does, where a cast alone would fail.
func numericToDouble(numeric string) string {
	return expand("(CASE WHEN abs(@1) >= 1.797693134862315808e308 THEN sign(@1)::float8 * 'Infinity' "+
		"WHEN abs(@1) <= 2.4703282292062327e-324 THEN 0 ELSE @1::float8 END)", numeric)
}
