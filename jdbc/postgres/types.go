package postgres

import (
	"cmp"
	"fmt"
	"slices"

	"flightgate/jdbc/postgres/internal/decode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const (
	maxPrecision  = 38
	maxDimensions = 6
)

// attribute is a column, or a member of a row type. OID, Base and Modifier describe the
// type beneath any domains and array.
type attribute struct {
	// Shown is a Name that DuckDB can tell from the others.
	Name, Shown, Declared, Collation string
	// Base has a dot only if it is Qualified, as a row type's is.
	Base, Qualified string
	// WireOID is the type by which a row names it, or its elements.
	OID, WireOID                              uint32
	Modifier                                  int32
	Dimensions                                int
	Domain, NotNull, Indexed, Unique, Foreign bool
	// An Inexact collation holds some different strings equal, and a Bytewise
	// one sorts as "C" does.
	Inexact, Bytewise bool
	// Distinct counts different values, or if negative is their share of the rows.
	Distinct float64
	// Labels are an enum's, and Members those of a row that is read as a struct.
	Labels  []string
	Members []attribute
	Money   money
	// Sized is the type in which an unsized numeric is read, and AsText says that the user asked for text.
	Sized  pushdown.Type
	AsText bool
}

// money is how the server's locale counts and spells that type.
type money struct {
	Cents int32
	Point string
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

// uncompared are the types that PostgreSQL compares as their text, or not at all.
var uncompared = []string{"char", "xml", "point", "polygon", "jsonpath", "refcursor"}

// canonical are the types whose equal values have equal text.
var canonical = []string{
	"inet", "cidr", "macaddr", "macaddr8", "bit", "varbit", "timetz", "pg_lsn", "tid", "xid", "xid8", "tsvector", "ltree", "hstore",
	"int4range", "int8range", "daterange", "tsrange", "tstzrange",
	"int4multirange", "int8multirange", "datemultirange", "tsmultirange", "tstzmultirange", "regclass", "regtype",
}

func (a attribute) isBinary() bool {
	return !a.AsText && (kinds[a.OID] != pushdown.Other || len(a.Members) > 0)
}

// scalarType is that of the values within any arrays. It is Other for a struct.
func (a attribute) scalarType() pushdown.Type {
	switch kind := kinds[a.OID]; {
	case a.AsText, slices.Contains(uncompared, a.Base):
		return pushdown.Type{Kind: pushdown.Varchar}
	case kind == pushdown.Decimal:
		declared, _ := numericType(a.Modifier)
		return cmp.Or(a.Sized, declared)
	case a.OID == pgtype.JSONBOID:
		return pushdown.OpaqueJSON("jsonb")
	case a.isBinary():
		return pushdown.Type{Kind: kind}
	case a.OID == moneyOID:
		return pushdown.Type{Kind: pushdown.Decimal, Precision: 19, Scale: a.Money.Cents}
	case a.OID == pgtype.OIDOID:
		return pushdown.Type{Kind: pushdown.BigInt}
	case a.Labels != nil:
		return pushdown.EnumOf(a.Labels...)
	}
	return pushdown.OpaqueOf(a.Base, slices.Contains(canonical, a.Base))
}

// numericType returns the narrowest decimal that holds every value, if there is one.
// A scale may be negative or exceed the precision.
func numericType(modifier int32) (_ pushdown.Type, isSized bool) {
	if modifier -= 4; modifier >= 0 {
		precision, scale := modifier>>16, modifier<<21>>21
		if precision = max(precision, scale, precision-scale); precision <= maxPrecision {
			return pushdown.Type{Kind: pushdown.Decimal, Precision: precision, Scale: max(scale, 0)}, true
		}
	}
	return pushdown.Type{Kind: pushdown.Decimal, Precision: maxPrecision}, false
}

func (a attribute) field() arrow.Field {
	name := cmp.Or(a.Shown, a.Name)
	field := a.scalarType().Field(name)
	if len(a.Members) > 0 && !a.AsText {
		members := make([]arrow.Field, len(a.Members))
		for i, member := range a.Members {
			members[i] = member.field()
		}
		field.Type = arrow.StructOf(members...)
	}
	return listOf(field, a.Dimensions)
}

func listOf(field arrow.Field, depth int) arrow.Field {
	for name := field.Name; depth > 0; depth-- {
		field.Name = "item"
		field = arrow.Field{Name: name, Type: arrow.ListOfField(field), Nullable: true}
	}
	return field
}

// elementOf undoes listOf.
func elementOf(field arrow.Field) (element arrow.Field, depth int) {
	for element = field; element.Type.ID() == arrow.LIST; depth++ {
		element = element.Type.(*arrow.ListType).ElemField()
	}
	element.Name = field.Name
	return element, depth
}

// addWireTypes notes the type in whose binary form each of a row's members travels.
func (a attribute) addWireTypes(to map[uint32]uint32) {
	for _, member := range a.Members {
		if to[member.WireOID] = member.OID; member.Labels != nil {
			to[member.WireOID] = pgtype.TextOID
		}
		member.addWireTypes(to)
	}
}

// value spells the column as the type that it is read in.
func (a attribute) value() string {
	name, brackets := pushdown.QuoteName(a.Name), ""
	if a.Dimensions > 0 {
		brackets = "[]"
	}
	switch t := a.scalarType(); {
	case a.OID == moneyOID && !a.AsText, a.OID == pgtype.OIDOID && !a.AsText:
		return name + "::" + remoteTypes[t.Kind] + brackets
	case !a.isBinary() && a.Dimensions == 0:
		return textOf(name, a.Base)
	case a.Base == "inet": // whose cast would add a netmask
		return name + "::text::text[]"
	case !a.isBinary():
		return name + "::text[]"
	case a.Domain:
		return name + "::" + a.Qualified + brackets
	}
	return name
}

func textOf(sql, typeName string) string {
	if typeName == "inet" {
		return "abbrev(" + sql + ")" // a cast would add a netmask
	}
	return sql + "::text"
}

func (d *database) column(a attribute) dialect.Column {
	column := dialect.Column{
		Field: a.field(), Name: a.Name, RemoteType: a.Declared, Indexed: a.Indexed, Unique: a.Unique, NotNull: a.NotNull,
		Select: a.value(), Distinct: int64(a.Distinct), Data: a, Inferred: a.Dimensions > 0 || a.holdsUnsized(),
	}
	if column.Inferred {
		column.Takes = a.takes
	}
	if t := a.scalarType(); t.Kind == pushdown.Decimal && a.OID == pgtype.NumericOID && a.Dimensions == 0 {
		column.Unfit = expand(fmt.Sprintf("NOT (@1 = round(@1, %d) AND abs(@1) < 1e%d)", t.Scale, sqlgen.WholeDigits(t)), column.Select)
		column.UnfitValue = decode.UnfitNumber
	}
	// In a foreign table, COLLATE keeps work on this server only if it differs from the column's.
	if !a.Foreign || a.Collation != "C" {
		column.Term = d.columnTerm(a, column.Unfit)
	}
	return column
}

func (d *database) columnTerm(a attribute, unfit string) sqlgen.Term {
	value, t := a.value(), a.scalarType()
	term := d.Computed(value, t)
	switch {
	case a.Dimensions > 0:
		return sqlgen.Term{SQL: value}
	case t.Kind == pushdown.Other: // to IS NULL, a row of NULLs is NULL
		return sqlgen.Term{}
	case t.Kind == pushdown.JSON:
		return sqlgen.Term{SQL: value + "::text"}
	case t.Kind == pushdown.Varchar:
		return d.textTerm(a)
	case sqlgen.IsServerType(t.Kind):
		term = sqlgen.Term{SQL: value, Ordered: pushdown.QuoteName(a.Name)}
		if a.isBinary() {
			term.SQL += "::text"
		}
		if a.Domain { // over an enum, it has no operators
			term.Ordered += "::" + a.Qualified
		}
		return term
	case unfit != "" && (a.holdsUnsized() || a.Sized != pushdown.Type{}):
		// Comparisons are right at any scale, but a cast would round other digits than DuckDB's.
		term.SQL, term.Unchecked = "(CASE WHEN "+unfit+" THEN (abs("+value+") + 10)::numeric(1) ELSE "+value+" END)", value
	}
	if t.Kind == pushdown.Decimal {
		term.Key = sqlgen.Key{SQL: value, Family: "numeric", IsExact: true}
	}
	return term
}

// textTerm keeps the column's own collation for equality, as its indexes have it.
func (d *database) textTerm(a attribute) sqlgen.Term {
	value, t := a.value(), a.scalarType()
	isText := a.isBinary() && (a.OID == pgtype.TextOID || a.OID == pgtype.VarcharOID)
	if !isText && a.isBinary() {
		value += "::text" // which trims char
	}
	term := d.Computed(value, t)
	switch {
	case isText && !a.Inexact:
		term.Equal = value
		if a.Bytewise && term.Ordered != "" {
			term.Ordered = value
		}
	case a.isBinary() || a.Base == "citext":
		term.Loose = pushdown.QuoteName(a.Name)
	}
	// Two collations in one comparison are an error, unless one is spelt out.
	if term.Equal != "" {
		term.Key = sqlgen.Key{SQL: term.Equal, Family: "text " + a.Collation, IsExact: true}
	} else if term.Loose != "" {
		term.Key = sqlgen.Key{SQL: term.Loose, Family: fmt.Sprint(a.OID, a.Collation)}
	}
	return term
}

// Loss takes numbers that differ only in zeros after the point for the same.
func (*database) Loss(column *dialect.Column) dialect.Loss {
	a := column.Data.(attribute)
	// Only a bpchar with no length is not padded again.
	padded := a.within(pushdown.QuoteName(a.Name), func(a attribute) bool { return a.OID == pgtype.BPCharOID && a.Modifier < 0 })
	if padded == "" {
		return dialect.Loss{}
	}
	return dialect.Loss{Value: "EXISTS (SELECT FROM (" + padded + ") AS padded WHERE octet_length(v) <> octet_length(v::text))"}
}
